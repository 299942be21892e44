"""What the Docker engine asks for, as the stand-in sees it."""

import os

import jsonschema
import pytest

from pr_debate.sandbox.lab import SandboxUnavailable
from tests.standins.docker import check


@pytest.fixture
def docker_lab(make_lab, dockerd):
    return lambda **settings: make_lab(sandbox="docker", **settings)


def test_a_run_is_locked_down_and_all_is_removed(docker_lab, dockerd):
    with docker_lab(sandbox_setup="mkdir node_modules", limits={"memory": 10**8, "processes": 50}) as lab:
        assert lab.command("true").passed
    run = dockerd.created[-1]
    host = run["HostConfig"]
    assert (run["User"], host["NetworkMode"], host["PidsLimit"]) == ("65534:65534", "none", 50)
    assert (host["CapDrop"], host["SecurityOpt"]) == (["ALL"], ["no-new-privileges"])
    assert 10**8 < host["Memory"] == host["MemorySwap"] < 10**8 + 10**6
    assert {m["Target"]: m["ReadOnly"] for m in host["Mounts"]} == {"/deps": True, "/tree/node_modules": True}
    assert [c["HostConfig"]["NetworkMode"] for c in dockerd.created].count("bridge") == 1
    assert not dockerd.containers
    assert not list(dockerd.volumes.iterdir())


def test_a_missing_image_is_pulled(docker_lab, dockerd):
    assert docker_lab(sandbox_image="node:22").command("true").passed
    assert "node:22" in dockerd.images


@pytest.mark.parametrize(
    ("image", "version", "message"),
    [
        (None, "1.45", "Set `sandbox-image`"),
        ("pyton:3", "1.45", "pull access denied for pyton:3. Check `sandbox-image`"),
        ("python:3.12", "1.43", "Upgrade to Docker 26"),
    ],
)
def test_a_failure_names_its_remedy(docker_lab, dockerd, image, version, message):
    dockerd.version = version
    with pytest.raises(SandboxUnavailable, match=message):
        docker_lab(sandbox_image=image).command("true")


def test_an_engine_that_is_down_is_explained(docker_lab, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{os.devnull}")
    with pytest.raises(SandboxUnavailable, match=r"Docker cannot be reached.*set DOCKER_HOST"):
        docker_lab().command("true")


@pytest.mark.parametrize("host", [{"PidLimit": 5}, {"Memory": "1g"}, {"Mounts": [{"Type": "folder"}]}])
def test_the_stand_in_refuses_what_the_description_does_not_allow(host):
    with pytest.raises(jsonschema.ValidationError):
        check("POST", "/v1.45/containers/create", {}, {"HostConfig": host})
