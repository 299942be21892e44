"""Sends an audit's findings to code scanning, where an upload closes its category's other alerts."""

import hashlib
import json
from typing import Any

from pr_debate.action.session import Session
from pr_debate.action.triggers import Audit
from pr_debate.debate.outcome import Outcome
from pr_debate.report.sarif import sarif

_NARROWING_INPUTS = ("ignore", "focus", "mode")


def upload(session: Session, audit: Audit, outcome: Outcome, ref: str, *, at_tip: bool) -> None:
    """`at_tip` says that the commit read is the one that `ref` names."""
    commit, document = outcome.state.started.source.head or "", sarif(outcome)
    run, category = document["runs"][0], _category(session, audit, outcome, at_tip)
    partial = f"{category}/partial-"

    def send(name: str, results: list[Any]) -> None:
        named = run | {"results": results, "automationDetails": {"id": f"{name}/"}}
        session.github.upload_sarif(commit, ref, json.dumps(document | {"runs": [named]}))

    if outcome.gaps or outcome.state.small:
        # A category for this run alone, or the next audit that is cut short would close these alerts.
        if run["results"]:
            send(partial + session.key, run["results"])
        return
    send(category, run["results"])
    for name in session.github.categories_with_alerts(run["tool"]["driver"]["name"], ref):
        if name.startswith(partial):
            send(name, [])


def _category(session: Session, audit: Audit, outcome: Outcome, at_tip: bool) -> str:
    """Two audits share one only if the later reads all that the earlier did, as it now stands."""
    source = outcome.state.started.source
    scope = (
        audit.model_dump(include={"pr", "range", "paths", "topic"}),
        [session.workflow.inputs.get(name) for name in _NARROWING_INPUTS],
        # `main~20..main` means other commits each week.
        source.base if audit.range else None,
        # An old commit's alerts are filed under the default branch, but say nothing of its present code.
        None if at_tip or audit.pr else source.head,
    )
    return f"pr-debate/{hashlib.sha256(json.dumps(scope).encode()).hexdigest()[:12]}"
