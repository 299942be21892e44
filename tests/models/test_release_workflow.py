"""The release workflow's last step, run on a real repository."""

import os
import subprocess
from pathlib import Path

import yaml

from tests.repos import Repo

ROOT = Path(__file__).parents[2]
IMAGE = f"ghcr.io/owner/pr-debate@sha256:{'5e' * 32}"


def test_a_release_pins_the_action_by_digest_and_leaves_the_branch_building_its_own(tmp_path):
    (tmp_path / "origin").mkdir()
    origin = Repo(tmp_path / "origin")
    origin.commit({"action.yml": (ROOT / "action.yml").read_text()}, "Release")
    origin.git("tag", "v1")
    origin.git("clone", "-q", ".", "../job")
    step = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text())["jobs"]["image"]["steps"][-1]

    variables = {"IMAGE": IMAGE, "TOKEN": "unused", "GITHUB_REF_NAME": "v1.2.3"}
    subprocess.run(["bash", "-ec", step["run"]], cwd=tmp_path / "job", env=os.environ | variables, check=True)

    images = [
        yaml.safe_load(origin.git("show", f"{ref}:action.yml"))["runs"]["image"]
        for ref in ("v1", "v1.2.3-image", "main")
    ]
    assert images == [f"docker://{IMAGE}", f"docker://{IMAGE}", "Dockerfile"]
