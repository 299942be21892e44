"""What small models are asked, and how far they are trusted. The stand-in takes llama.cpp's place."""

import pytest

from pr_debate.models import lineup, local
from tests.standins.seats import SAFE, TITLE, UNSAFE, UNSAFE_LINE, USERS

ACCUSED = [{"path": USERS, "quote": UNSAFE.strip()}]
REASON = "The code puts the name into the query as it came."
CLAIM = {"citations": ACCUSED, "consequence": REASON, "title": TITLE, "severity": "major"}


@pytest.fixture
def review(cli, shop, models, monkeypatch):
    reach = lineup.connect

    def connect(spec, settings, environ, notify):
        served = spec.model_copy(update={"provider": "compatible"})
        return reach(served, settings, environ, notify)

    def run(claims, refuter="yes", judge="yes"):
        said = {"checked": "The query.", "findings": claims, "duplicates": [], "citations": ACCUSED}
        said |= dict.fromkeys(("argument", "explanation", "overview", "mitigation"), REASON)
        said |= {"position": "maintain", "severity": "major", "confidence": 0.9, "key_arguments": []}
        said |= {
            "point": REASON,
            "statement": REASON,
            "movement": "holding",
            "prefers": "pro",
            "choice": "pro",
        }

        def respond(call):
            fields = call.schema["properties"]
            answer = said | {"can_happen": judge if "mitigation" in fields else refuter}
            return {name: answer[name] for name in fields}

        models.respond = respond
        pair = ("--debater", local.DEFAULT_DEBATER, "--judge", local.DEFAULT_JUDGE)
        return cli("review", "-n", 2, "--json", *pair)

    monkeypatch.setattr(local, "find_spec", lambda module: True)
    monkeypatch.setattr(lineup, "connect", connect)
    return run


def test_they_get_no_tools_can_accuse_only_changed_lines_and_never_earn_a_pass(review, models):
    ran = review([])

    assert (ran.code, ran.json["verdict"]) == (4, "needs_human")
    assert "no merge gate" in ran.document("summary.md")
    claim = models.calls[0].schema["properties"]["findings"]["items"]["properties"]
    assert claim["citations"]["items"]["properties"]["quote"]["enum"] == [SAFE.strip(), UNSAFE.strip()]
    assert not any(call.tools for call in models.calls)


@pytest.mark.parametrize(
    ("refuter", "judge", "position", "status", "verdict"),
    [
        ("yes", "no", "stands", "rejected", "needs_human"),
        ("no", "yes", "refuted", "confirmed", "changes_requested"),
    ],
)
def test_their_plain_answers_become_positions_and_rulings(review, refuter, judge, position, status, verdict):
    ran = review([CLAIM], refuter, judge)

    (challenge,) = (turn["answer"] for turn in ran.spoken if turn["answer"]["kind"] == "challenge")
    assert challenge["position"] == position
    assert [(f["status"], f["line"]) for f in ran.json["findings"]] == [(status, UNSAFE_LINE)]
    assert ran.json["verdict"] == verdict


def test_they_earn_no_pass_on_a_standing_question_alone(review, shop, models):
    question = (
        'ignore = ["*.py"]\n[[questions]]\npaths = ["*.py"]\nquestion = "Is it safe?"\nexpect = "yes"\n'
    )
    shop.git("checkout", "-q", "main")
    shop.commit({".debate/config.toml": question})
    shop.git("checkout", "-q", "feature")

    ran = review([])

    assert (ran.json["verdict"], ran.json["gaps"]) == ("needs_human", [])
