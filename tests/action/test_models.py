"""What the Action says of models that have no price, or that refuse."""

from tests.standins.models import Refusal
from tests.standins.seats import DEFAULTS, Seats


def test_the_cost_of_a_model_with_no_price_is_unknown_until_prices_gives_it(hub):
    job = hub.changed(judge="openai:gpt-9")
    assert (job.outputs["cost"], "`max-cost` cannot limit" in job.log) == ("unknown", True)
    assert "cost unknown" in hub.summary

    assert float(hub.say("/debate", judge="openai:gpt-9", prices="gpt-9=2/10").outputs["cost"]) > 0


def test_the_summary_names_a_model_that_stood_in_after_a_refusal(hub, models):
    models.respond = Seats(ruling=[Refusal(), DEFAULTS["ruling"]])

    assert hub.changed().verdict == "changes_requested"
    assert "`gpt-6.1-terra` stood in" in hub.summary
