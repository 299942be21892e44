"""Other tests trust the GitHub stand-in to be strict, so these show that it is."""

import base64
import json
from pathlib import Path

import pytest
import requests

from pr_debate.github.types import Comment, PullRequest
from tests.repos import Repo
from tests.standins import events
from tests.standins.github import GitHubServer

CHECK = {"name": "debate", "head_sha": "0" * 40}
THREADS = '{ repository(owner: "acme", name: "shop") { pullRequest(number: "one") { __typename } } }'


@pytest.mark.parametrize(
    ("path", "body", "complaint"),
    [
        ("v3/repos/acme/shop/comment", {}, "no such operation"),
        ("v3/repos/acme/shop/issues/1/comments", {}, "'body' is a required property"),
        ("v3/repos/acme/shop/issues/one/comments", {"body": "x"}, "not of type 'integer'"),
        ("v3/repos/acme/shop/check-runs", CHECK | {"detail_url": "x"}, "'detail_url' was unexpected"),
        ("v3/repos/acme/shop/check-runs", CHECK | {"conclusion": "pass"}, "'pass' is not one of"),
        ("graphql", {"query": "{ viewer { logon } }"}, "Cannot query field 'logon'"),
        ("graphql", {"query": THREADS}, "Int cannot represent"),
    ],
)
def test_a_request_that_breaks_the_description_fails_the_test(path, body, complaint):
    with pytest.raises(AssertionError, match=complaint), GitHubServer() as server:
        requests.post(
            f"{server.url}/api/{path}", json=body, headers={"Authorization": f"token {server.token}"}
        )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("repo"))
    with GitHubServer() as server:
        repo.commit({"a": "1\n"})
        repo.commit({"a": "2\n"})
        server.push(repo)
        repo.git("switch", "-qc", "feature")
        repo.commit({"a": "3\n"})
        server.open_pull(repo, "feature", fork=True, author="outsider")
        yield server


def test_git_needs_the_token_and_serves_commit_ids_and_pull_refs(server, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")
    monkeypatch.setenv("GIT_ASKPASS", "")
    monkeypatch.setattr(server, "private", True)
    clone, older = Repo(tmp_path), server.bare.resolve("main^")
    fetch = (
        "fetch",
        "--depth=1",
        f"{server.repository_url}.git",
        f"{older}:refs/old",
        "refs/pull/1/head:refs/new",
    )
    with pytest.raises(AssertionError, match="could not read Username"):
        clone.git(*fetch)
    credentials = base64.b64encode(f"x-access-token:{server.token}".encode()).decode()
    clone.git("-c", f"http.extraHeader=Authorization: Basic {credentials}", *fetch)
    assert clone.git("show", "refs/old:a", "refs/new:a").split() == ["1", "3"]
    assert (server.tip("feature"), server.requests) == (None, [])


def test_events_describe_the_servers_state(server, tmp_path):
    run = events.Run(server, events.pull_request(server, 1), tmp_path, {"report-dir": "out"})
    payload = json.loads(Path(run.env["GITHUB_EVENT_PATH"]).read_text())
    pull = PullRequest.model_validate(payload["pull_request"])
    assert (pull.fork, pull.head_sha) == (True, server.bare.resolve(run.env["GITHUB_SHA"] + "^2"))
    assert (run.env["INPUT_REPORT-DIR"], run.env["INPUT_GITHUB-TOKEN"]) == ("out", server.token)

    event = events.issue_comment(server, server.add_comment(1, "/debate"))
    assert Comment.model_validate(event.payload["comment"]).author == event.actor == "maintainer"
    assert "pull_request" in event.payload["issue"]
    for other in (event, events.workflow_dispatch(server), events.schedule(server)):
        assert (other.ref, other.sha) == ("refs/heads/main", server.tip("main"))


def test_outputs_are_read_as_the_runner_reads_them():
    assert events.parse_outputs("a=1<<2\nb<<E=\nx=y\n\nE=\nc=\n") == {"a": "1<<2", "b": "x=y\n", "c": ""}
    for broken in ("a=1\nstray\n", "a<<E\nnever ends\n"):
        with pytest.raises(AssertionError):
            events.parse_outputs(broken)
