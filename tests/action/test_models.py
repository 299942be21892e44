"""What the Action says of models that have no price."""


def test_the_cost_of_a_model_with_no_price_is_unknown_until_prices_gives_it(hub):
    job = hub.changed(judge="openai:gpt-9")
    assert (job.outputs["cost"], "`max-cost` cannot limit" in job.log) == ("unknown", True)
    assert "cost unknown" in hub.summary

    assert float(hub.say("/debate", judge="openai:gpt-9", prices="gpt-9=2/10").outputs["cost"]) > 0
