"""A person at the terminal."""

import io
import sys

import pytest
from rich.text import Text

from tests.standins.seats import calls_for, round_of, seat_of

TOPIC = "Postgres vs DynamoDB"


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def typing(cli, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(lines, *arguments):
        keyboard = Keyboard("".join(f"{line}\n" for line in lines))
        monkeypatch.setattr(sys, "stdin", keyboard)
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True, raising=False)
        ran = cli("ask", *arguments, "--no-web", "--json")
        assert keyboard.read() == ""
        return ran

    return run


def test_the_interview_asks_one_thing_at_a_time_and_again_after_a_mistake(typing, models):
    answers = ["How to shard", "latency", "", "9", "2", "historian", "", "1"]

    ran = typing(answers, TOPIC)

    questions = ["Topic", "Points to focus on", "Mode [strategy", "Agents", "`agents`", "Cast", "Rounds"]
    # Nothing echoes the typed line break, so the spinner's carriage return could erase the last question.
    shown = Text.from_ansi(ran.err.replace("\r", "\n")).plain
    places = [shown.index(question) for question in questions]
    assert (ran.code, places) == (0, sorted(places))
    speeches = {seat_of(call): call.last for call in calls_for(models, "speech")}
    assert speeches.keys() == {"strategist-1", "strategist-2"}
    assert all(text in speeches["strategist-1"] for text in ("How to shard", "latency", "the Historian"))


def test_yes_takes_the_defaults(typing):
    assert typing([], TOPIC, "--yes", "-r", 1).code == 0


def test_stepping_and_judging_happen_at_the_terminal(typing, models):
    flags = ("-m", "adversarial", "-r", 3, "--focus", "cost", "--archetype", "skeptic")
    answers = ["", "dance", "", "Mind-the-bill", "conclude", "Neither", "DynamoDB, for its scale"]

    ran = typing(answers, TOPIC, *flags, "--step", "--judge", "human")

    assert (ran.code, ran.json["decision"]["choice"]) == (0, "DynamoDB")
    assert [round_of(call) for call in calls_for(models, "speech") if "Mind-the-bill" in call.last] == [2, 2]


def test_leaving_keeps_the_debate_waiting(typing):
    ran = typing(["", "", "", "", "", "", "later"], TOPIC, "--step")

    assert (ran.code, ran.json["status"]) == (4, "waiting")
