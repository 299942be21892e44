"""`review --staged`, alone and as a hook."""

import shlex
import subprocess
import sys
from pathlib import Path

import yaml

from tests.repos import Repo
from tests.standins.seats import CHANGE, PROJECT, TITLE, USERS

(HOOK,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())


def test_only_what_is_staged_is_read(shop, models, cli):
    shop.git("checkout", "-q", "main")
    shop.write(CHANGE)
    assert (cli("review", "--staged").code, models.calls) == (0, [])
    shop.git("add", USERS)
    shop.write({USERS: PROJECT[USERS], "untracked.py": "x = 1\n"})
    before = shop.git("status", "--short")
    ran = cli("review", "--staged", "--json")
    assert (ran.code, ran.json["coverage"]["reviewed"], shop.git("status", "--short")) == (1, [USERS], before)
    assert cli("review", "--staged", "--head", "main").code == 2


def test_a_first_commit_is_read_and_a_conflict_is_refused(shop, models, cli, tmp_path):
    new = Repo(tmp_path / "new")
    new.write(CHANGE)
    new.git("add", "-A")
    assert cli("inspect", "--staged", "--repo", new.path, "--json").json["coverage"]["reviewed"] == [USERS]
    shop.git("checkout", "-q", "main")
    shop.commit({USERS: "other = 1\n"})
    subprocess.run(["git", "merge", "feature"], capture_output=True)
    ran = cli("review", "--staged")
    assert (ran.code, "Resolve the conflicts" in ran.err) == (2, True)


def test_the_hook_runs_for_a_commit_that_only_deletes_files():
    # pre-commit lists no deleted file, and skips a hook that has no files unless it is told not to.
    assert (HOOK["always_run"], HOOK["pass_filenames"]) == (True, False)


def test_the_hooks_command_stops_a_commit_that_stages_as_it_goes(shop, models):
    shop.git("checkout", "-q", "main")
    hook = shop.path / ".git" / "hooks" / "pre-commit"
    hook.write_text(
        f"#!/bin/sh\n{HOOK['entry'].replace('pr-debate', f'{shlex.quote(sys.executable)} -m pr_debate')}\n"
    )
    hook.chmod(0o755)
    shop.write(CHANGE)
    commit = subprocess.run(["git", "commit", "-am", "Tidy"], capture_output=True, text=True)
    assert (commit.returncode, TITLE in commit.stderr) == (1, True)
