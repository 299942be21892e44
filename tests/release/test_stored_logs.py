"""The logs of release 1 render and resume."""

import json
import shutil

import pytest

from tests.release.stored import LOG, RELEASE, statuses
from tests.standins.seats import Seats, calls_for, ruling

SKIPPED, DIVISION = "The first price is skipped", "Division by zero"
OBJECTION = "The first entry is a header."


@pytest.fixture
def stored(checkout, tmp_path):
    checkout()

    def copy(name):
        (tmp_path / name).mkdir()
        shutil.copy(RELEASE / "logs" / name / LOG, tmp_path / name)
        return tmp_path / name

    return copy


def printed(name):
    return json.loads((RELEASE / "logs" / name / "result.json").read_text())


def only_grew(directory):
    return (directory / LOG).read_bytes().startswith((RELEASE / "logs" / directory.name / LOG).read_bytes())


@pytest.mark.parametrize("command", ["render", "resume"])
def test_a_finished_review_gives_the_same_result_with_no_call(stored, cli, models, command):
    directory, then = stored("finished"), printed("finished")

    ran = cli(command, directory, "--json")

    assert (ran.json["verdict"], ran.json["gaps"], models.calls) == ("changes_requested", [], [])
    now = {finding["id"]: finding for finding in ran.json["findings"]}
    assert now.keys() == {"F1", "F2", "F3"}
    for finding in then["findings"]:
        assert finding.items() <= now[finding["id"]].items()
        assert finding["title"] in ran.document("decisions.md")
    assert ran.json["usage"]["cost_usd"] == then["usage"]["cost_usd"]
    assert "No caller sends a header" in ran.document("transcript.md")
    assert {"summary.md", "discovery.md"} <= {file.name for file in directory.iterdir()}
    assert only_grew(directory)


def test_an_interrupted_review_goes_on_where_each_hearing_stood(stored, cli, models):
    """F1 is ruled, F2 is contested and not yet answered, and F3 is unheard."""
    directory = stored("interrupted")
    shown = cli("render", directory, "--json").json
    assert statuses(shown["findings"]) == {"F1": "confirmed", "F2": "unheard", "F3": "unheard"}
    assert shown["gaps"]

    models.respond = Seats(ruling=ruling("rejected"))
    ran = cli("resume", directory, "--json")

    assert (ran.code, ran.json["gaps"]) == (1, [])
    assert statuses(ran.json["findings"]) == {"F1": "confirmed", "F2": "rejected", "F3": "rejected"}
    assert calls_for(models, "findings") + calls_for(models, "merge") == []
    (challenge,), (defence,) = calls_for(models, "challenge"), calls_for(models, "defence")
    assert (DIVISION in challenge.text, SKIPPED in challenge.text) == (True, False)
    assert (SKIPPED in defence.text, OBJECTION in defence.text) == (True, True)
    assert only_grew(directory)


def test_a_waiting_review_takes_its_judges_ruling(stored, cli, models):
    directory = stored("waiting")
    assert cli("render", directory, "--json").json["waiting"]["on"] == "ruling"
    assert (cli("resume", directory).code, models.calls) == (4, [])

    rulings = "F1 confirmed critical It is reachable; F2 rejected A header; F3 confirmed minor It is rare"
    ran = cli("resume", directory, "--rule", rulings, "--json")

    assert ran.code == 1
    assert statuses(ran.json["findings"]) == {"F1": "confirmed", "F2": "rejected", "F3": "confirmed"}
    assert models.calls == calls_for(models, "summary")
    assert only_grew(directory)


def test_a_stepped_topic_is_concluded_without_another_speech(stored, cli, models):
    directory = stored("stepping")
    assert cli("resume", directory, "--no-repo").code == 4

    ran = cli("resume", directory, "--no-repo", "--conclude", "--json")

    assert (ran.json["verdict"], ran.json["decision"]["choice"]) == ("answered", "Postgres")
    assert calls_for(models, "speech") == []
    assert only_grew(directory)


def test_a_decided_topic_keeps_its_decision(stored, cli, models):
    ran = cli("resume", stored("decided"), "--no-repo", "--json")

    assert (ran.code, ran.json["verdict"], models.calls) == (0, "answered", [])
    assert printed("decided")["decision"].items() <= ran.json["decision"].items()
