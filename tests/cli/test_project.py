"""Setting a project up, and checking the set-up."""

import json
import re
import tomllib

import jsonschema

from tests.standins.models import HttpError, Retired

WORKFLOW, CONFIG = ".github/workflows/pr-debate.yml", ".debate/config.toml"


def test_init_writes_a_workflow_and_settings_whose_examples_are_valid(cli, shop):
    assert cli("init", "--action", "acme/pr-debate@v1").code == 0
    assert "uses: acme/pr-debate@v1" in (shop.path / WORKFLOW).read_text()

    enabled = re.sub(r"^# (?=\[\[|[\w-]+ = )", "", (shop.path / CONFIG).read_text(), flags=re.MULTILINE)
    shop.write({CONFIG: enabled})
    schema = json.loads((shop.path / ".debate/config.schema.json").read_text())
    assert tomllib.loads(enabled)["questions"]
    jsonschema.validate(tomllib.loads(enabled), schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"agents": 9})
    assert cli("inspect").code == 0


def test_init_replaces_nothing_unless_forced(cli, shop):
    shop.write({CONFIG: "agents = 2\n"})

    assert "Kept" in cli("init").out
    assert (shop.path / CONFIG).read_text() == "agents = 2\n"
    cli("init", "--force")
    assert "agents = 2" not in (shop.path / CONFIG).read_text()


def test_formats_lists_the_nine(cli):
    names = [row["name"] for row in cli("formats", "--no-repo", "--json").json]

    assert len(names) == 9
    assert all(name in cli("formats", "--no-repo").out for name in names)


def test_doctor_calls_each_model_once(cli, shop, models):
    models.respond = lambda call: {"ok": True}

    ran = cli("doctor")

    assert (ran.code, len({call.model for call in models.calls}), len(models.calls)) == (0, 2, 2)
    assert "claude debates, and gpt judges" in ran.out


def test_doctor_names_the_remedy_for_each_model(cli, shop, models):
    models.respond = lambda call: HttpError(401) if "claude" in call.model else Retired()

    ran = cli("doctor")

    assert (ran.code, ran.out.count("FAIL")) == (2, 2)
    assert "ANTHROPIC_API_KEY" in ran.out
    assert "retired" in ran.out


def test_doctor_reports_bad_settings_one_family_and_missing_git(cli, shop, models, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "allow-same-family" in cli("doctor").out

    shop.write({".debate/formats/mine.toml": "rounds = 0\n"})
    assert ".debate/formats/mine.toml" in cli("doctor").out

    monkeypatch.setenv("PATH", "")
    ran = cli("doctor")
    assert (ran.code, models.calls) == (2, [])
    assert "Install it" in ran.out


def test_an_unknown_mode_in_the_settings_file_names_the_file_and_key(cli, shop):
    shop.write({".debate/config.toml": 'mode = "critc"'})

    ran = cli("inspect")

    assert ran.code == 2
    assert ".debate/config.toml: `mode`" in ran.err
    assert "`critic`" in ran.err


def test_a_work_tree_review_tells_committed_edits_to_the_settings_from_your_own(cli, shop, models):
    shop.commit({".debate/config.toml": 'ignore = ["app/**"]'})
    committed = cli("review", "--json")
    shop.write({".debate/config.toml": "agents = 2"})
    own = cli("review", "--json")

    assert (committed.code, "once they are merged" in committed.document("summary.md")) == (1, True)
    assert "were applied" in own.document("summary.md")
    assert "once they are merged" not in own.document("summary.md")
