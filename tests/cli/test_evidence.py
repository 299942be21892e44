from pr_debate.change import limits


def test_a_busy_machine_gives_the_same_evidence_or_else_a_gap(cli, shop, models, monkeypatch):
    evidence = cli("inspect", "--json").json
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 0)
    assert cli("inspect", "--json").json == evidence

    monkeypatch.setattr(limits, "LITERAL_SEARCH_SECONDS", 0)
    gaps = cli("review", "--json").json["gaps"]
    assert gaps == ["The search for code that the change affects failed. It took too long. Run it anew."]
