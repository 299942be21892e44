"""What a seat is shown, and what its words are allowed to count for."""

import pytest

from tests.standins.models import CutOff, Refusal
from tests.standins.seats import (
    Seats,
    calls_for,
    challenge,
    claim,
    decision,
    findings,
    found_by,
    question,
    quote,
    ruling,
    seat_of,
    speech,
)

REVIEW = ("review", "--base", "main", "--json", "-n", 2)
THE_QUESTION = quote("introduces no security or correctness defect", "topic")
GUARD = quote("name = escape(name)")


@pytest.fixture
def ask(cli, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda topic, *options: cli("ask", topic, "--json", "--no-web", "-n", 2, *options)


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        ([ruling("rejected", citations=[GUARD]), ruling("rejected", citations=[])], 3),
        (ruling("rejected", citations=[quote(), GUARD]), 3),
        ([ruling("rejected", citations=[GUARD]), ruling("rejected")], 0),
        (ruling("confirmed", citations=[quote(), GUARD]), 1),
    ],
)
def test_a_finding_is_not_cleared_by_a_guard_that_the_judge_invented(cli, shop, models, answers, code):
    models.respond = Seats(ruling=answers)

    assert cli(*REVIEW).code == code


@pytest.mark.parametrize(
    "script",
    [
        {"decision": lambda call: decision("pro")(call) | {"citations": [quote(), GUARD]}},
        {"speech": lambda call: speech(citations=[GUARD] if seat_of(call) == "con" else None)},
        {"speech": speech(citations=[]), "decision": lambda call: decision("pro")(call) | {"citations": []}},
        {
            "speech": speech(citations=[THE_QUESTION]),
            "decision": lambda call: decision("pro")(call) | {"citations": [THE_QUESTION]},
        },
    ],
)
def test_a_question_that_gates_does_not_pass_without_real_evidence(cli, shop, models, script):
    models.respond = Seats(**script)

    assert cli(*REVIEW, "-m", "pro-con", "-r", 1).code == 3


@pytest.mark.parametrize(("again", "code"), [([Refusal()], 3), ([CutOff(), findings(claim())], 1)])
def test_a_claim_does_not_lose_its_second_chance_to_a_failed_answer(cli, shop, models, again, code):
    security = Seats(findings=[findings(claim(citations=[GUARD]), claim("Untidy", severity="minor")), *again])
    models.respond = Seats(
        findings=lambda call: security if seat_of(call) == "security" else findings(),
        ruling=lambda call: ruling(severity="minor" if "Untidy" in call.last else "major"),
    )

    assert cli(*REVIEW).code == code


def test_in_a_review_a_proposer_cannot_verify_code_by_saying_it(cli, shop, models):
    models.respond = Seats(
        speech=speech(argument=f"The view does {GUARD['quote']} first."),
        findings=findings(claim()),
        challenge=challenge("refuted", [quote(GUARD["quote"], "proposal")]),
    )

    cli(*REVIEW, "-m", "devils-advocate")

    assert "Verified, proposal" not in calls_for(models, "ruling")[0].text
    assert "words can be quoted" not in calls_for(models, "findings")[0].text


def test_a_proposal_is_cut_for_length_as_evidence_too(ask, models):
    models.respond = Seats(speech=speech(argument="Good. " * 400 + "The-last-word"))

    ask("Move to four-day weeks", "-m", "devils-advocate")

    assert "The-last-word" not in calls_for(models, "findings")[0].text


@pytest.mark.parametrize(
    ("mode", "cited"),
    [("critic", quote("all at once", "plan.md")), ("devils-advocate", quote("said-in-1", "proposal"))],
)
def test_a_hearing_on_a_document_sees_all_of_it(ask, models, tmp_path, mode, cited):
    steps = "".join(f"Step {n}.\n" for n in range(60))
    (tmp_path / "plan.md").write_text(f"Deploy all at once.\n{steps}A flag turns it off.\n")
    models.respond = Seats(findings=findings(claim("No way back", [cited])))

    ask("plan.md", "-m", mode)

    for kind in ("challenge", "ruling"):
        assert "A flag turns it off." in calls_for(models, kind)[0].text


def test_verified_code_is_shown_as_it_is(cli, shop, models):
    shop.commit({"state.rs": "enum State {\n    Verified,\n}\n"})
    models.respond = Seats(findings=found_by("security", claim(citations=[quote("Verified,", "state.rs")])))

    cli(*REVIEW)

    assert "Unchecked" not in calls_for(models, "ruling")[0].text


def test_a_restated_question_can_be_quoted_as_it_was_put_to_the_seats(ask, models):
    restated = "Does the cache cut the median latency?"
    models.respond = Seats(
        question=question("vague", restated), speech=speech(citations=[quote(restated, "topic")])
    )

    ran = ask("Is the cache any good?", "-r", 1)

    assert not any("challenge" in turn for turn in ran.spoken)


def test_a_synthesis_does_not_ask_a_seat_both_to_keep_and_to_leave_its_side(ask, models):
    ask("Is the cache sound?", "-r", 1, "--synthesis")

    last = calls_for(models, "speech")[-1].last
    assert "Stop arguing your side" in last
    assert not any(words in last for words in ("Keep to your side", "Start from this claim"))
