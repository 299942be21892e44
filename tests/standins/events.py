"""Events built from a `GitHubServer`'s state, and the environment that a runner gives an action.

run = Run(github, pull_request(github, number), tmp_path, inputs={"report-dir": "reports"})
... start the action with `run.env` ...
assert run.outputs()["verdict"] == "pass"
"""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.standins import github_shapes as shapes


@dataclass
class Event:
    name: str
    payload: dict
    actor: str
    ref: str
    sha: str


def pull_request(server, number, action="opened", *, sender=None, **extra):
    """`extra` joins the payload: `before` for `synchronize`, `changes` for `edited`, `label` by its name."""
    pull = server.items[number]
    payload = {"action": action, "number": number, "pull_request": shapes.pull_request(server, pull), **extra}
    if action == "synchronize":
        payload = {"before": server.bare.resolve(f"{pull.head_sha}^"), "after": pull.head_sha, **payload}
    if "label" in extra:
        payload["label"] = shapes.label(server, extra["label"])
    # GITHUB_SHA is a merge commit, never the head. Only its id matters here, so it takes the head's tree.
    merge = server.bare.write_commit(f"{pull.head_sha}^{{tree}}", [pull.base_sha, pull.head_sha], "Merge")
    return _event(server, "pull_request", payload, sender or pull.author, f"refs/pull/{number}/merge", merge)


def issue_comment(server, comment, action="created"):
    """`comment` is what `server.add_comment` returned, on a pull request or an issue."""
    item, _ = server.find_comment(comment["id"])
    payload = {"action": action, "issue": shapes.issue(server, item), "comment": comment}
    if action == "edited":
        payload["changes"] = {"body": {"from": ""}}
    return _event(server, "issue_comment", payload, comment["user"]["login"])


def review_comment(server, comment, action="created"):
    """`comment` is what `server.reply` returned. This event has a shorter form of the pull request."""
    pull, _ = server.find_comment(comment["id"])
    lacks = (
        "additions changed_files comments commits deletions maintainer_can_modify mergeable mergeable_state "
    )
    lacks += "merged merged_by rebaseable review_comments"
    shape = {
        key: value for key, value in shapes.pull_request(server, pull).items() if key not in lacks.split()
    }
    payload = {"action": action, "comment": comment, "pull_request": shape}
    sender, ref = comment["user"]["login"], f"refs/pull/{pull.number}/merge"
    return _event(server, "pull_request_review_comment", payload, sender, ref, pull.head_sha)


def merge_group(server, number, behind=None):
    """The pull request joins the merge queue, `behind` another's event. Only the ref names it."""
    pull = server.items[number]
    base = behind.sha if behind else server.tip(pull.base_ref)
    message = f"{pull.title} (#{number})\n\nEntry {server.next_id()}"  # each entry has a commit of its own
    head = server.bare.write_commit(f"{pull.head_sha}^{{tree}}", [base], message)
    ref = f"refs/heads/gh-readonly-queue/{pull.base_ref}/pr-{number}-{base}"
    server.bare.git("update-ref", ref, head)
    group = {"head_sha": head, "head_ref": ref, "base_sha": base, "base_ref": f"refs/heads/{pull.base_ref}"}
    return _event(
        server, "merge_group", {"action": "checks_requested", "merge_group": group}, "maintainer", ref
    )


def workflow_dispatch(server, inputs=None, *, branch=None, sender="maintainer"):
    ref = f"refs/heads/{branch or server.default_branch}"
    payload = {"inputs": inputs, "ref": ref, "workflow": ".github/workflows/debate.yml"}
    return _event(server, "workflow_dispatch", payload, sender, ref)


def schedule(server, cron="0 3 * * 1"):
    """The least that a runner gives: this event has no webhook, so nothing promises a `repository`."""
    ref = f"refs/heads/{server.default_branch}"
    return Event("schedule", {"schedule": cron}, "maintainer", ref, server.bare.resolve(ref))


def _event(server, name, payload, sender, ref=None, sha=None):
    ref = ref or f"refs/heads/{server.default_branch}"
    payload |= {"repository": shapes.repository(server), "sender": shapes.user(server, sender)}
    # A copy, because a payload shows things as they were when the event fired.
    return Event(name, json.loads(json.dumps(payload)), sender, ref, sha or server.bare.resolve(ref))


class Run:
    """One job's files, in a new folder under `parent`, and its `env`. The workspace is empty."""

    def __init__(self, server, event, parent, inputs=None):
        folder = Path(tempfile.mkdtemp(prefix="run-", dir=parent))
        self.workspace, temp = folder / "workspace", folder / "temp"
        self._output, self._summary, payload = folder / "output", folder / "summary.md", folder / "event.json"
        self.workspace.mkdir()
        temp.mkdir()
        self._output.touch()
        self._summary.touch()
        payload.write_text(json.dumps(event.payload))
        pull = event.payload.get("pull_request")
        server.start_suite(pull["head"]["sha"] if pull else event.sha)
        inputs = {"github-token": server.token, **(inputs or {})}
        self.env = {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": event.actor,
            "GITHUB_API_URL": server.api_url,
            "GITHUB_BASE_REF": pull["base"]["ref"] if pull else "",
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_EVENT_PATH": str(payload),
            "GITHUB_GRAPHQL_URL": server.graphql_url,
            "GITHUB_HEAD_REF": pull["head"]["ref"] if pull else "",
            "GITHUB_OUTPUT": str(self._output),
            "GITHUB_REF": event.ref,
            "GITHUB_REF_NAME": event.ref.split("/", 2)[2],
            "GITHUB_REPOSITORY": server.repository,
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_RUN_ID": str(server.next_id()),
            "GITHUB_SERVER_URL": server.url,
            "GITHUB_SHA": event.sha,
            "GITHUB_STEP_SUMMARY": str(self._summary),
            "GITHUB_WORKSPACE": str(self.workspace),
            "RUNNER_TEMP": str(temp),
            **{f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
        }

    def outputs(self):
        return parse_outputs(self._output.read_bytes().decode())

    def summary(self):
        return self._summary.read_text(encoding="utf-8")


def parse_outputs(text):
    """Reads `NAME=VALUE` and `NAME<<DELIMITER` entries, and fails on anything else, as the runner does."""
    outputs, lines = {}, iter(text.split("\n"))
    for line in filter(None, lines):
        match = re.fullmatch(r"(.+?)(=|<<)(.*)", line)
        assert match, f"invalid format: {line!r}"
        name, sign, value = match.groups()
        if sign == "<<":
            delimiter, block = value, []
            while (line := next(lines, None)) != delimiter:
                assert line is not None, f"matching delimiter not found: {delimiter!r}"
                block.append(line)
            value = "\n".join(block)
        outputs[name] = value
    return outputs
