"""The container's entry point: wires one run, and tells the runner what came of it."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from pr_debate import redact
from pr_debate.change.git.repository import Repository
from pr_debate.errors import DebateError
from pr_debate.github import audit, events, pulls, types
from pr_debate.github.api import GitHub
from pr_debate.github.session import Done, Session, Signals, failed, skipped
from pr_debate.github.workflow import Workflow
from pr_debate.report.result import as_json
from pr_debate.report.sarif import sarif

SARIF_NAME = "findings.sarif"


def main(environ: Mapping[str, str]) -> int:
    redact.protect(environ)
    workflow, results, session = Workflow(environ), list[Done](), None
    with ExitStack() as stack:
        signals = stack.enter_context(Signals().caught())
        try:
            payload = workflow.payload()
            trigger = events.decide(workflow.variable("GITHUB_EVENT_NAME"), payload, workflow.inputs)
            if isinstance(trigger, events.Skip):
                results.append(skipped(trigger.reason))
            else:
                session = _open(workflow, payload.get("repository"), signals, stack)
                for done in _work(session, trigger):  # one by one, so that a failure loses no earlier result
                    results.append(done)
        except (Exception, KeyboardInterrupt) as error:
            results.append(failed(error, workflow))
        try:
            _tell(workflow, results or [skipped("The run was stopped.")], session.cost if session else 0.0)
        except (OSError, DebateError) as error:
            results.append(failed(error, workflow))
            workflow.annotate("error", results[-1].reason)
    return next((done.code for done in results if done.code), 0)


def _open(workflow: Workflow, described: object, signals: Signals, stack: ExitStack) -> Session:
    github = GitHub(
        workflow.variable("GITHUB_REPOSITORY"),
        api_url=workflow.variable("GITHUB_API_URL"),
        graphql_url=workflow.graphql_url,
        token=workflow.token,
    )
    home = types.Repository.model_validate(described) if described else github.repository()
    repo = stack.enter_context(Repository.temporary(f"{workflow.repository_url}.git", workflow.token))
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pr-debate-")))
    return Session(workflow, github, home, repo, scratch, signals)


def _work(session: Session, trigger: events.Changed | events.Commented | events.Audit) -> Iterator[Done]:
    if isinstance(trigger, events.Changed):
        yield from pulls.on_change(session, trigger)
    elif isinstance(trigger, events.Commented):
        yield from pulls.on_comment(session, trigger)
    else:
        pull = session.github.pull_request(trigger.pr) if trigger.pr else None
        in_the_open = trigger.topic or not audit.is_guarded(session, trigger)
        if pull and pull.state == "open" and not trigger.paths and in_the_open:
            work = pulls.on_dispatch(session, pull, trigger.topic)
        else:
            work = iter([audit.run(session, trigger, pull)])
        asked = next(work)
        yield audit.open_issue(session, trigger, asked) if trigger.issue and asked.verdict else asked
        yield from work


def _tell(workflow: Workflow, results: Sequence[Done], cost: float) -> None:
    for done in results:
        message = f"{done.verdict}: {done.reason}" if done.verdict else done.reason
        gaps = done.outcome.gaps[:5] if done.outcome else ()
        workflow.annotate("error" if done.code else "notice", " ".join((message, *gaps)))
        for warning in done.warnings:
            workflow.annotate("warning", warning)
    workflow.summarise("\n\n---\n\n".join(done.text for done in results))
    main = max(reversed(results), key=_weight)
    outputs = {"verdict": main.verdict or "", "findings": "[]", "report-dir": "", "sarif": ""}
    if main.outcome:
        folder = workflow.hand_over(main.directories, {SARIF_NAME: json.dumps(sarif(main.outcome))})
        outputs["findings"] = json.dumps(as_json(main.outcome, None)["findings"]).replace("##[", "#\\u0023[")
        outputs["sarif"] = f"{folder}/{SARIF_NAME}"
        outputs["report-dir"] = f"{folder}/{main.directories[0].name}" if main.directories else ""
    workflow.set_outputs(outputs | {"report-url": main.report_url or "", "cost": f"{cost:.4f}"})


def _weight(done: Done) -> int:
    """The outputs tell of the latest review or failure, whatever was answered beside it."""
    if done.outcome:
        return 2 if done.outcome.state.started.gates else 1
    return 2 if done.code else 0
