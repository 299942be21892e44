import json
from dataclasses import replace
from pathlib import Path

import jsonschema

from pr_debate.report.sarif import sarif
from tests.report.debates import with_findings

SCHEMA = json.loads((Path(__file__).parents[1] / "fixtures/sarif-2.1.0.schema.json").read_text())


def run(outcome):
    log = sarif(outcome)
    jsonschema.validators.validator_for(SCHEMA)(SCHEMA).validate(log)
    return log["runs"][0]


def prints(outcome):
    return {r["properties"]["id"]: r["partialFingerprints"] for r in run(outcome)["results"]}


def test_open_findings_are_results(reviewed):
    found = run(reviewed)
    assert [(r["ruleId"], r["level"]) for r in found["results"]] == [
        ("security/critical", "error"),
        ("correctness", "error"),
        ("correctness", "warning"),
    ]
    assert found["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "app/users.py"},
        "region": {"startLine": 5, "endLine": 5},
    }
    assert [rule["properties"].get("security-severity") for rule in found["tool"]["driver"]["rules"]] == [
        "9.5",
        None,
    ]
    assert found["invocations"][0]["executionSuccessful"]


def test_a_gap_fails_the_invocation(unjudged):
    [invocation] = run(unjudged)["invocations"]
    assert not invocation["executionSuccessful"]
    assert "No answer from judge" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_fingerprints_ignore_prose_and_line_numbers(reviewed):
    def moved(finding):
        place = finding.place.model_copy(update={"line": 90, "end": 90, "code": f"  {finding.place.code}"})
        return finding.model_copy(update={"title": "Other words", "citations": (place,)})

    assert prints(replace(reviewed, findings=tuple(map(moved, reviewed.findings)))) == prints(reviewed)


def test_findings_on_the_same_code_differ_and_stay_when_one_closes(reviewed):
    same = with_findings(reviewed, citations=reviewed.findings[0].citations)
    before = prints(same)
    assert len({json.dumps(each) for each in before.values()}) == 3
    first, *rest = same.findings
    after = prints(replace(same, findings=(*rest, first.model_copy(update={"status": "fixed"}))))
    assert after == {name: before[name] for name in ("F2", "F3")}


def test_a_message_holds_no_link_or_placeholder(reviewed):
    [result, *_] = run(with_findings(reviewed, title="[a](1) {0}"))["results"]
    assert result["message"]["text"].startswith(r"\[a\](1) {{0}}.")
