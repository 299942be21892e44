"""The quality benchmark through its command, on a real repository and the model stand-in."""

import json

import pytest

from bench.quality.run import Folder
from tests.bench.driver import DEFECT, FALSE, OBJECTION, STRAY, opening
from tests.standins.models import Refusal, UseTool
from tests.standins.seats import (
    Seats,
    calls_for,
    challenge,
    claim,
    decision,
    kind_of,
    ruling,
)


def test_the_arms_are_scored_on_what_each_reports(bench, models):
    def judge(call):
        heard = OBJECTION in call.text
        return ruling("rejected" if (STRAY["title"] in call.text) == heard else "confirmed")

    models.respond = Seats(
        findings=opening(claim(), STRAY), challenge=challenge(argument=OBJECTION), ruling=judge
    )

    assert bench.run("-n", 2) == 0

    assert "|  | solo | judged | critic |" in bench.page
    assert bench.counts("Precision") == ["1 of 2", "0 of 1", "1 of 1"]
    assert bench.counts("Recall") == ["1 of 1", "0 of 1", "1 of 1"]
    assert [cell[:4] for cell in bench.row("F1")] == ["0.67", "0.00", "1.00"]
    assert bench.row("Matching findings rejected") == ["0 of 1", "1 of 1", "0 of 1"]
    assert bench.row("Other findings rejected") == ["0 of 1", "0 of 1", "1 of 1"]
    # The second arm rules on the first one's opening, which counts in both but was paid for once.
    assert bench.row("Calls") == ["1", "3", "5"]
    assert len(models.calls) == 8
    assert Folder(bench.out).spent().output_tokens < sum(
        int(n.replace(",", "")) for n in bench.row("Tokens out")
    )
    assert (bench.out / "report.md").read_text() == bench.page


def test_no_label_id_message_or_later_commit_reaches_a_prompt_or_a_tool(bench, models):
    words = ["LABEL", "CASE-", "MESSAGE", "OMITTED", "LATER", "REJECTED"]
    probes = [
        UseTool(name, arguments | {"side": side})
        for side in ("base", "head")
        for name, arguments in (
            ("search", {"pattern": "[A-Z]{4,}|release", "regex": True, "under": ""}),
            ("list_files", {"under": ""}),
            ("read_lines", {"path": "CHANGES", "start": 1, "end": 9}),
        )
    ]
    seats = Seats(findings=opening(claim()))
    models.respond = lambda call: probes if call.tools and not call.tool_results else seats(call)
    bench.write(
        {"defects": [DEFECT], "false_claims": [FALSE | {"why_rejected": "REJECTED: it is guarded."}]},
        {"id": "CASE-2", "defects": [DEFECT], "question": "Is the query safe?", "answer": "con"},
    )

    assert bench.run("-n", 2, "--set", "web=true", "--set", "rounds=1") == 0

    sent = json.dumps([call.body for call in (*models.calls, *models.warmups)])
    secrets = [*words, "acme", bench.case["base"][:7], bench.case["head"][:7]]
    assert [secret for secret in secrets if secret in sent] == []
    assert not any(call.web_search for call in models.calls)
    # The probes did run, in every kind of debate, and found the head's changelog on both sides.
    probed = [call for call in models.calls if call.tool_results]
    assert {kind_of(call) for call in probed} == {"findings", "challenge", "ruling", "speech", "decision"}
    assert all(sum("First release" in result for result in call.tool_results) == 4 for call in probed)
    assert not any(FALSE["claim"][:20] in call.text for call in calls_for(models, "findings"))


def test_false_claims_questions_and_flips_are_counted(bench, models):
    def judge(call):
        swapped = call.text.index(OBJECTION) < call.text.find("It leaks")
        return ruling("confirmed" if swapped else "rejected")

    models.respond = Seats(
        challenge=challenge("refuted", argument=OBJECTION), ruling=judge, decision=decision("con")
    )
    ask = {"question": "Is the query safe?"}
    bench.write(
        ask | {"answer": "con", "false_claims": [FALSE, FALSE | {"claim": "It leaks the row."}]},
        ask | {"id": "CASE-2", "answer": "pro"},
    )

    assert bench.run("--set", "rounds=1") == 0

    assert bench.counts("rejected") == ["1 of 2"]
    assert bench.row("disputed") == ["1"]
    assert "Right: 0.50 [0.09, 0.91], 1 of 2." in bench.page
    assert bench.row("Flips between judging orders") == ["1 of 2", "0 of 2"]
    assert not calls_for(models, "findings")


def test_the_cap_holds_for_the_whole_run_and_resuming_repeats_no_turn(bench, models):
    models.respond = Seats(findings=opening())
    bench.write(*({"id": f"CASE-{n}", "defects": [DEFECT]} for n in range(3)))
    # A model with no price is capped in tokens, which the stand-in counts exactly.
    cheap = ("--debater", "compatible:qwen3:32b", "--arm", "solo")

    assert bench.run(*cheap, "--set", "max-tokens=9000") == 3
    made = len(models.calls)
    assert 0 < made < 3
    assert "**Unfinished.**" in bench.page
    assert bench.row("Cases") == [str(made)]

    bench.run(*cheap, "--set", "max-tokens=7000")  # enough for a fresh run's first call
    assert len(models.calls) == made

    assert bench.run(*cheap) == 0
    assert len(models.calls) == 3
    assert bench.row("Cases") == ["3"]

    assert bench.run(*cheap, "--arm", "critic", "--score-only") == 3
    assert "6 of 6 debates are not scored" in bench.page

    assert bench.run("--arm", "solo") == 2
    assert "began with other debaters" in bench.err


def test_a_cap_in_dollars_that_reaches_no_call_scores_nothing(bench, models):
    assert bench.run("--max-cost", "0.001") == 3
    assert not models.calls
    assert "3 of 3 debates are not scored" in bench.page
    assert "Precision |" not in bench.page


def test_a_failed_review_counts_as_a_miss_and_is_tried_again(bench, models):
    models.respond = Seats(findings=Refusal())
    assert bench.run("--arm", "solo") == 3
    assert bench.counts("Recall") == ["0 of 1"]
    assert bench.row("Incomplete debates") == ["1 of 1"]
    assert "No answer from reviewer" in bench.page

    models.respond = Seats(findings=opening(claim()))
    assert bench.run("--arm", "solo", "--score-only") == 3
    assert bench.run("--arm", "solo") == 0
    assert bench.counts("Recall") == ["1 of 1"]
    assert bench.row("Failed turns") == ["1"]


def test_with_no_model_it_tells_what_a_seat_would_be_given(bench):
    caller = {"evidence": [{"path": "app/views.py", "line": 5}]}
    unseen = {"path": "README.md", "lines": [1, 1], "claim": "Not in the change."}
    bench.write({"defects": [DEFECT | caller, unseen], "false_claims": [FALSE | caller]})

    assert bench.run("--no-models") == 0

    assert bench.row("Defects shown whole") == ["1 of 2"]
    assert "Defects shown whole: CASE-1 README.md:1" in bench.page
    assert bench.row("A defect's evidence elsewhere: shown") == ["1 of 1"]
    assert bench.row("Labelled code verified and placed on its lines, with no hint") == ["3 of 3"]
    assert bench.row("Lines of a reviewed diff that would match by place") == ["3 of 3"]
    assert 0 < float(bench.row("solo")[2]) < float(bench.row("critic")[2])
    assert not bench.out.exists()


def test_the_smallest_cases_are_chosen_by_the_length_of_their_diff(bench, models):
    models.respond = Seats(findings=opening())
    bench.write({"id": "long", "omit": []}, {"id": "short"})
    assert bench.run("--smallest", 1, "--arm", "solo") == 0
    assert [folder.name for folder in bench.out.iterdir() if folder.is_dir()] == ["short"]


@pytest.mark.parametrize(
    ("args", "case", "message"),
    [
        (["--case", "CASE-9"], {}, "did you mean `CASE-1`"),
        (["--arm", "pro-con"], {}, "reports no findings"),
        (["--only", "question"], {}, "No chosen case"),
        (["--matcher", "anthropic:claude-opus-5-5"], {}, "another family"),
        (["--judge", "human"], {}, "cannot wait for a person"),
        (["--set", "agnets=2"], {}, "did you mean `agents`"),
        (["--jobs", "0"], {}, "1 or more"),
        (["--targets", "--arm", "solo"], {}, "Name both"),
        (["--case-settings", "missing.toml"], {}, "cannot read missing.toml"),
        (["--score-only"], {}, "holds no run"),
        ([], {"defects": [DEFECT | {"lines": [90, 91]}]}, "has no line 91"),
    ],
)
def test_bad_usage_is_refused_before_any_call(bench, models, args, case, message):
    bench.write(case)
    assert bench.run(*args) == 2
    assert message in bench.err
    assert not models.calls
