"""No merge hangs: the commit status, and the merge queue."""

import math

import pytest

from tests.standins import events
from tests.standins.seats import Seats, findings, ruling

pytestmark = pytest.mark.usefixtures("direct_git")

STATUS = "pr-debate/gate"


@pytest.fixture(autouse=True)
def _no_reports(hub):
    hub.inputs = {"commit-to": "none", "agents": 2, "skip-labels": "trivial"}


def enqueue(hub, event=None):
    """The queue's job, and whether its commit may merge."""
    event = event or events.merge_group(hub.github, hub.number)
    job = hub.run(event, keys=False)
    assert hub.github.status(event.sha)["state"] != "pending"
    assert job.calls == []
    return job, hub.github.lets_merge(event.sha, STATUS)


def test_the_status_still_counts_after_a_reopen_has_replaced_the_check_suite(hub, models):
    models.respond, head = Seats(findings=findings()), hub.pull.head_sha
    hub.changed()
    assert (hub.github.lets_merge(head, "pr-debate"), hub.github.lets_merge(head, STATUS)) == (True, True)
    hub.changed("reopened")
    assert (hub.github.lets_merge(head, "pr-debate"), hub.github.lets_merge(head, STATUS)) == (False, True)

    during = []
    models.respond = Seats(ruling=lambda call: during.append(hub.status) or ruling("disputed")(call))
    assert (hub.say("/debate").verdict, during, hub.status) == ("needs_human", ["pending"], "failure")


def test_a_workflow_that_grants_no_statuses_hears_nothing_of_them(hub):
    hub.github.private = True
    del hub.github.permissions["statuses"]
    job = hub.say("/debate")
    assert (job.code, hub.conclusion, hub.status) == (0, "failure", None)
    assert "status" not in job.log + hub.summary


def test_a_status_that_cannot_be_written_fails_the_job_but_not_the_check(hub, models):
    models.respond = Seats(findings=findings())
    hub.github.fail("repos/create-commit-status", times=math.inf)
    job = hub.changed()
    assert (job.code, hub.conclusion, "commit status" in hub.summary) == (3, "success", True)


@pytest.mark.parametrize("login", ["github-actions[bot]", "a-person-who-cannot-write-checks"])
def test_the_queue_gets_the_pull_requests_verdict(hub, login):
    hub.github.login = login
    job, merges = enqueue(hub)
    assert (job.code, job.verdict, merges, "has no review" in job.summary) == (3, "incomplete", False, True)

    hub.changed()
    job, merges = enqueue(hub)
    assert (job.code, job.verdict, merges) == (1, "changes_requested", False)

    hub.say("/debate dismiss F1 Fine")
    event = events.merge_group(hub.github, hub.number)
    job, merges = enqueue(hub, event)
    assert (job.code, job.verdict, merges) == (0, "pass", True)
    assert hub.github.personal_token or hub.github.check(event.sha)["conclusion"] == "success"


def test_the_queue_takes_no_verdict_on_another_head_or_base_and_no_lapsed_exemption(hub, models):
    models.respond = Seats(findings=findings())
    hub.changed()
    hub.repo.git("branch", "release/1", "main")
    hub.github.push(hub.repo, "release/1")
    hub.github.update_pull(hub.number, base="release/1")
    assert enqueue(hub)[1] is False

    hub.repo.commit({"app/code.py": "A = 1\n"})
    hub.github.update_pull(hub.number, hub.repo, base="main")
    assert enqueue(hub)[1] is False

    hub.github.update_pull(hub.number, labels=("trivial",), base="release/1")
    hub.changed("labeled")
    job, merges = enqueue(hub)
    assert (job.code, job.verdict, merges) == (0, "skipped", True)
    hub.github.update_pull(hub.number, labels=())
    assert enqueue(hub)[1] is False


def test_a_queues_commit_passes_only_if_every_pull_request_in_it_does(hub, models):
    blocked, event = hub.number, events.merge_group(hub.github, hub.number)
    hub.changed()
    models.respond = Seats(findings=findings())
    for name in ("second", "third"):
        hub.repo.git("checkout", "-qb", name, "main")
        hub.repo.commit({f"{name}.py": "A = 1\n"})
        hub.number = hub.github.open_pull(hub.repo, name)
        hub.changed()
        event = events.merge_group(hub.github, hub.number, behind=event)

    job, merges = enqueue(hub, event)

    assert (job.code, job.verdict, merges) == (1, "changes_requested", False)
    assert f"Pull request {blocked} (ahead in the queue)" in job.summary
    assert enqueue(hub)[1] is True  # built anew, without those ahead
    hub.number = blocked
    hub.say("/debate dismiss F1 Fine")
    assert enqueue(hub, event)[1] is True


def test_the_queue_gets_an_answer_whatever_goes_wrong(hub):
    event = events.merge_group(hub.github, hub.number)
    event.payload["merge_group"]["head_ref"] = "refs/heads/something-new"
    job, merges = enqueue(hub, event)
    assert (job.code, merges, "names no pull request" in job.summary) == (3, False, True)

    hub.github.fail("pulls/get", times=math.inf)
    job, merges = enqueue(hub)
    assert (job.code, merges, "Could not read pull request" in job.summary) == (3, False, True)
