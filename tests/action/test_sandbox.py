"""Who may turn the sandbox on."""

import json

import pytest

from pr_debate.action.workflow import Workflow
from pr_debate.sandbox.setup import named_variables

# No image is named, so no engine is ever asked for anything.
ON = 'sandbox = "docker"\n'


def sandboxes(hub):
    """The setting that each stored debate was held under."""
    logs = (text for path, text in hub.reports.items() if path.endswith("debate-log.jsonl"))
    return [json.loads(text.splitlines()[0])["settings"]["sandbox"] for text in logs]


@pytest.mark.parametrize(
    ("fork", "inputs", "sandbox"),
    [(False, {}, "docker"), (True, {}, "none"), (True, {"sandbox_forks": "true"}, "docker")],
)
def test_a_fork_has_no_sandbox_unless_the_team_allows_it(hub, fork, inputs, sandbox):
    hub.configure(ON)
    hub.number = hub.github.open_pull(hub.repo, "feature", fork=fork)
    hub.changed(**inputs)
    assert sandboxes(hub) == [sandbox]
    assert ("comes from a fork" in hub.summary) == (sandbox == "none")


def test_no_command_or_audit_gives_a_fork_the_sandbox(hub):
    hub.configure(ON)
    hub.number = hub.github.open_pull(hub.repo, "feature", fork=True)
    hub.say("/debate --agents 4")
    hub.say("/debate Is it safe? -r 1")
    hub.dispatch(pr=str(hub.number), paths="*", publish_security_findings="true")
    assert sandboxes(hub) == ["none"] * 3


@pytest.mark.parametrize("option", ["--sandbox docker", "--sandbox-forks", "--sandbox-setup=make"])
def test_a_comment_cannot_turn_it_on(hub, option):
    assert not hub.say(f"/debate Is it safe? {option}").calls
    assert "A comment cannot" in hub.replies[-1]


def test_the_workflow_names_the_set_ups_variables():
    workflow = Workflow({"INPUT_SANDBOX-ENV": "INDEX\nCHANNEL=beta", "INDEX": "here", "OTHER": "x"})
    assert named_variables(workflow.model_environ) == {"INDEX": "here", "CHANNEL": "beta"}
    assert workflow.settings[0] == {}
