"""What the benchmark says of inline findings, false claims, held merges and the targets."""

import re
import threading

from tests.bench.driver import DEFECT, FALSE, STRAY, opening
from tests.standins.models import Refusal, UseTool
from tests.standins.seats import (
    TITLE,
    Seats,
    calls_for,
    challenge,
    claim,
    findings,
    kind_of,
    ruling,
)

BOTH = ("--arm", "solo", "--arm", "critic", "-n", 2)
MATCHER = ("--matcher", "openai:gpt-6.2-sol")
RESTATED = {"title": "It leaks the row", "trigger": "Any call.", "consequence": "A leak.", "cause": "`dict`."}


def is_matcher(call):
    return "matches" in call.schema["properties"]


def matching(words):
    """Calls a report the first defect if it has these words."""

    def answer(call):
        reports = re.findall(r'kind="report">\n(R\d+) (.*?)</', call.text, re.DOTALL)
        return {
            "matches": [
                {"report": name, "reason": "So.", "defects": ["D1"] if words in text else []}
                for name, text in reports
            ]
        }

    return answer


def test_inline_findings_are_scored_apart_and_the_targets_follow(bench, models):
    many = [claim(f"Fragile in way {n}", severity="minor") for n in range(11)]
    seats = Seats(
        findings=opening(*many, claim()),
        ruling=lambda call: ruling() if TITLE in call.text else ruling(severity="minor", kind="hardening"),
    )
    models.respond = lambda call: matching(TITLE)(call) if is_matcher(call) else seats(call)

    assert bench.run(*BOTH, *MATCHER, "--targets") == 0

    assert bench.counts("Precision", 1) == ["1 of 12", "1 of 12"]
    assert bench.counts("Precision", 3) == ["1 of 10", "1 of 1"]
    assert bench.row("hardening") == ["0", "11"]
    f1 = ["5.50 [5.50, 5.50] times: 1 against 0.18", "at least 1.2 times", "met"]
    assert bench.row("F1 of the inline findings, by meaning") == f1
    assert bench.row("Labelled defects among all reported, by meaning")[2] == "met"
    assert bench.row("False claims rejected, when mixed with true ones")[::2] == [
        "not measured",
        "**missed**",
    ]
    assert float(bench.row("Cost in USD")[0].split()[0]) > 1
    assert 5 <= int(bench.row("Model calls for twelve scripted findings")[0]) <= 12
    assert bench.row("Sequential calls, tool steps aside")[::2] == ["no review was clean, 3 at most", "met"]


def test_matching_by_meaning_takes_one_call_a_case_and_is_paid_for_once(bench, models):
    seats = Seats(findings=opening(claim("A slow query"), STRAY))
    answers = iter(["no JSON", {"matches": []}])
    models.respond = lambda c: next(answers, None) or matching("login")(c) if is_matcher(c) else seats(c)
    bench.write({"defects": [DEFECT, DEFECT | {"claim": "It is slow."}]}, {"id": "unlabelled"})

    for _ in range(2):
        assert bench.run("--arm", "solo", "-n", 2, *MATCHER) == 3
        assert "nothing is matched by meaning" in bench.page
    for _ in range(2):
        assert bench.run("--arm", "solo", "-n", 2, *MATCHER) == 0
        assert bench.counts("Recall", 1) == ["1 of 2"]
    assert sum(map(is_matcher, models.calls)) == 3

    models.respond = lambda c: (
        matching("nothing")(c) if is_matcher(c) else Seats(findings=opening(claim()))(c)
    )
    assert bench.run(*BOTH, *MATCHER) == 0
    assert (bench.counts("Recall", 0), bench.counts("Recall", 1)) == (["1 of 2"] * 2, ["1 of 2", "0 of 2"])
    assert (TITLE in models.calls[-1].text, "slow query" in models.calls[-1].text) == (True, False)


def test_false_claims_join_a_copy_of_the_real_docket_and_leave_its_scores_alone(bench, models):
    models.respond = Seats(
        findings=opening(claim()),
        ruling=lambda call: ruling("rejected" if RESTATED["title"] in call.text else "confirmed"),
    )
    false = [FALSE, FALSE | {"claim": "LABEL: it leaks.", "restated": RESTATED}]
    bench.write({"defects": [DEFECT], "false_claims": false})

    assert bench.run("--arm", "critic", "-n", 2, "--only", "review", "--only", "mixed", "--jobs", 2) == 0

    assert (bench.counts("rejected"), bench.row("confirmed")) == (["1 of 2"], ["1"])
    assert "- CASE-1, confirmed: A missing user crashes it." in bench.page
    assert bench.counts("Precision", 0) == bench.counts("Precision", 1) == ["1 of 1"]
    assert len(calls_for(models, "findings")) == 2
    plain, mixed = calls_for(models, "ruling")
    assert RESTATED["title"] not in plain.text
    assert all(words in mixed.text for words in (TITLE, "A missing user", *RESTATED.values()))
    assert not any("LABEL" in call.text for call in models.calls)


def test_all_reviews_start_at_once_each_with_its_cases_settings(bench, models, tmp_path):
    everyone = threading.Barrier(2 * (1 + 2), timeout=60)
    models.respond = Seats(findings=lambda call: (everyone.wait(), findings())[1])
    bench.write({}, {"id": "CASE-2"})
    file = tmp_path / "own.toml"
    file.write_text('["acme/shop"]\nfocus = "FOR-ALL"\n[CASE-2]\nfocus = "FOR-ONE"\n')

    assert bench.run(*BOTH, "--jobs", 4, "--case-settings", file) == 0

    assert sorted(re.search("FOR-...", call.text)[0] for call in models.calls) == 3 * ["FOR-ALL"] + 3 * [
        "FOR-ONE"
    ]
    assert bench.row("Sequential turns, median and most") == ["1, 1", "1, 1"]

    file.write_text('[CASE-3]\nfocus = "x"\n')
    assert (bench.run("--case-settings", file), "did you mean `CASE-" in bench.err) == (2, True)


def test_held_merges_chains_and_a_failed_turn_that_the_verdict_does_not_need(bench, models):
    seats = Seats(findings=opening(claim()), challenge=challenge("refuted"), summary=Refusal())
    look = UseTool("list_files", {"under": "", "side": "head"})
    models.respond = lambda call: (
        look if kind_of(call) == "challenge" and not call.tool_results else seats(call)
    )
    bench.write({"kind": "merged"})

    assert bench.run(*BOTH) == 0

    assert bench.counts("`merged` cases with none labelled") == ["1 of 1", "1 of 1"]
    assert "secretary in summary" in bench.err.partition("have no answer")[2]
    assert "secretary in summary" in bench.page.partition("## Failed turns")[2]
    assert bench.row("Sequential turns, median and most") == ["1, 1", "4, 4"]
    assert bench.row("The same with tool steps and retries")[1] != "4, 4"

    models.respond = Seats(findings=opening(claim()), ruling=ruling(severity="minor"))
    bench.write({"id": "CASE-2"})
    bench.run(*BOTH)
    assert bench.counts("Cases with none labelled") == ["1 of 1", "0 of 1"]
