"""`inspect` calls no model, so it is also where diffs and settings are seen to be read."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.standins.seats import USERS, Seats, findings

DIFFS = sorted((Path(__file__).parents[1] / "fixtures" / "diffs").glob("*.diff"))
CONFIG = ".debate/config.toml"


@pytest.mark.parametrize("diff", DIFFS, ids=lambda path: path.stem)
def test_an_awkward_diff_gives_its_recorded_answer(cli, tmp_path, monkeypatch, diff):
    monkeypatch.chdir(tmp_path)
    recorded = json.loads(diff.with_suffix(".json").read_text(encoding="utf-8"))

    ran = cli("inspect", "--diff", diff, "--json")

    if "error" in recorded:
        assert (ran.code, ran.out) == (2, "")
        assert recorded["error"].split()[0] in ran.err.lower()
        return
    assert ran.json["files"] == recorded["files"]
    covered = {*ran.json["coverage"]["reviewed"], *(file["path"] for file in ran.json["coverage"]["skipped"])}
    assert covered == {file["path"] for file in recorded["files"]}


def test_it_shows_what_is_read_and_skipped_the_cast_and_the_cost(cli, shop):
    shop.commit({"package-lock.json": "{}\n"})

    ran = cli("inspect", "--base", "main")

    assert ran.code == 0
    assert all(text in ran.out for text in (USERS, "package-lock.json", "security", "USD"))
    assert not (shop.path / ".debate").exists()


def test_the_estimate_comes_from_the_real_prompts(cli, shop, models):
    models.respond = Seats(findings=findings())

    estimate = cli("inspect", "--base", "main", "--json").json["estimate"]
    assert not models.calls
    used = cli("review", "--base", "main", "--json").json["usage"]

    assert estimate["calls"] == used["calls"]
    assert used["input_tokens"] <= estimate["input_tokens"] <= 1.6 * used["input_tokens"]


@pytest.mark.parametrize(
    "typed",
    [
        b'agents = 2\nignore = ["app/users.py", "x"]\nblock-on = "minor"\n',
        b'\xef\xbb\xbfagents = 2\r\nignore = "x, app/users.py"\r\nBlock_On = "MINOR"\r\nmode = "Critic"\r\n',
        'agents = "2"\nignore = """\nx\napp/users.py\n"""\njudge = ""\n'.encode("utf-16"),
    ],
)
def test_settings_are_read_as_people_type_them(cli, shop, typed):
    shop.write({CONFIG: typed})

    shown = cli("inspect", "--base", "main", "--json").json

    assert [file["path"] for file in shown["coverage"]["skipped"]] == [USERS]
    assert sum(seat["role"] == "critic" for seat in shown["cast"]) == 2


def test_a_standing_question_is_not_lost_to_the_way_it_is_typed(cli, shop):
    typed = 'guidelines = "None"\nfail-on = ["none"]\n[questions]\npaths = ["./app/**"]\nquestion = "Safe?"'
    shop.write({CONFIG: typed})

    assert "Q1: Safe?" in cli("inspect", "--base", "main", "--report-dir", "~nobody-here/x").out


def test_edits_that_a_review_of_commits_leaves_out_are_pointed_out(cli, shop):
    assert "uncommitted" not in cli("inspect", "--base", "main").out
    shop.write({USERS: "edited\n"})

    assert "uncommitted edits were not read" in cli("inspect", "--base", "main").out


def test_standard_input_is_not_debated_as_a_dash(cli, shop):
    assert cli("inspect", "-").code == 2


def test_a_flag_wins_over_the_file(cli, shop):
    shop.write({CONFIG: "agents = 2\n"})

    cast = cli("inspect", "--base", "main", "-n", 4, "--focus", "cost", "--json").json["cast"]

    assert [seat["name"] for seat in cast][:4] == ["security", "correctness", "cost", "contracts"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("max-costs = 1", "did you mean `max-cost`"),
        ('block-on = "high"', "`block-on`"),
        ('ignore = ["ok", "!"]', "`ignore[2]`"),
        ('ignore = ["*.{js,ts}"]', "braces"),
        ("max-cost = 1\nmax_cost = 2", "set twice"),
        ('[[questions]]\npaths = ["a"]\nquestoin = "Is it?"', "did you mean `question`"),
        ('openai-base-url = "http://127.0.0.1:9"', "unknown key"),
        ("agents = ", "line 1"),
        ("ignore = ['docs\\*.md']", "backslash"),
        ('ignore = ["a/**, b/**"]', "several patterns"),
        ('stances = "security"', "NAME=VALUE"),
        ("focus = 3", "should be a list"),
        ('[[guidance]]\npaths = "a"\ntext = "b"\nblock-on = "minor"', "move it above"),
        pytest.param("focus = " + "[" * 3000, "not valid TOML", id="nesting"),
    ],
)
def test_a_bad_setting_names_the_file_and_the_key_before_any_spending(cli, shop, models, typed, message):
    shop.write({CONFIG: typed + "\n"})

    ran = cli("review")

    assert (ran.code, models.calls) == (2, [])
    assert CONFIG in ran.err
    assert message in ran.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--diff", "missing.diff"), "cannot read missing.diff"),
        (("--base", "nowhere"), "no commit 'nowhere'"),
        (("--base=--output=x",), "no commit"),
        (("--repo", "nowhere"), "not in a git repository"),
        (("--no-repo",), "no git repository"),
        (("--post",), "--pr URL"),
        *(((flag, ""), "it is empty") for flag in ("--diff", "--base", "--head", "--pr", "--repo")),
        (("--paths", "app", "--paths", "lib"), "No file matches lib."),
        (("--diff", "x", "--head", "main"), "--head"),
        (("-m", "strategy"), "cannot review a change"),
        (("--debater", "compatible:mystery-7b"), "--family"),
    ],
)
def test_bad_input_names_its_cause(cli, shop, models, arguments, message):
    ran = cli("review", *arguments)

    assert (ran.code, models.calls) == (2, [])
    assert message in ran.err


def test_a_bug_is_incomplete_and_never_changes_requested(cli, shop, models, monkeypatch):
    monkeypatch.setattr("pr_debate.debate.engine.turn.check", lambda *args, **options: 1 / 0)

    ran = cli("review", "--json")

    assert (ran.code, ran.json["verdict"]) == (3, "incomplete")
    assert "ZeroDivisionError" in ran.err


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_version_and_help_load_no_library(flag):
    command = [sys.executable, "-X", "importtime", "-m", "pr_debate", flag]

    ran = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "pr-debate" in ran.stdout
    assert not any(name in ran.stderr for name in ("anthropic", "openai", "pydantic"))
