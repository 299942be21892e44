"""Inline comments: which findings get one, where it sits, and when its thread is resolved."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pr_debate.action import markers
from pr_debate.debate.findings.finding import Finding
from pr_debate.debate.outcome import Outcome
from pr_debate.github.api import GitHub
from pr_debate.github.connection import GitHubError
from pr_debate.github.types import InlineComment, Thread
from pr_debate.report import comments


@dataclass(frozen=True)
class Placed:
    """One of our threads, and the finding that it is about."""

    thread: Thread
    finding: str  # empty if its id belongs to no ledger, as in a review posted from the command line
    code: str


def own_threads(github: GitHub, number: int) -> list[Placed]:
    marked = ((thread, markers.read("finding", thread.body)) for thread in github.threads(number))
    return [
        Placed(thread, fields.get("id", ""), fields.get("code", ""))
        for thread, fields in marked
        if fields and thread.author == github.login
    ]


def next_number(threads: Sequence[Placed]) -> int:
    """The first id that no thread has used."""
    return 1 + max((int(t.finding[1:]) for t in threads if t.finding[1:].isdecimal()), default=0)


def publish(
    github: GitHub, number: int, outcome: Outcome, key: str, reopened: Collection[str] | None
) -> tuple[list[str], list[str]]:
    """Posts what is new and resolves what is closed. Returns the open findings with no thread, and warnings.

    No earlier review has `key`. `reopened` names the findings that were closed before. It is None for a
    review that has no ledger, whose ids therefore match no thread.
    """
    findings, commit = outcome.findings, outcome.state.started.source.head or ""
    with_ids = reopened is not None
    unplaced = [finding.id for finding in findings if finding.is_open]
    try:
        threads = own_threads(github, number) if findings else []
        if not with_ids:
            threads = [Placed(placed.thread, "", placed.code) for placed in threads]
        unplaced = unthreaded(findings, threads, reopened or ())
        # The choice is among all open findings, so that later pushes do not post the rest bit by bit.
        drafts = {f.id: _comment(f, with_ids) for f in outcome.inline if f.id in unplaced}
        body = markers.mark("review", f"pr-debate confirmed {', '.join(drafts)} at {commit[:7]}.", key=key)
        dropped = github.create_review(number, commit, body, [*drafts.values()], marker=body.split("\n")[0])
        unplaced = [name for name in unplaced if name not in drafts or drafts[name] in dropped]

        closed = {finding.id for finding in findings if finding.status in ("fixed", "dismissed", "rejected")}
        for placed in threads:
            if placed.finding in closed and not placed.thread.resolved:
                github.resolve_thread(placed.thread.id)
    except GitHubError as error:
        return unplaced, [str(error)]
    return unplaced, []


def unthreaded(
    findings: Sequence[Finding], threads: Sequence[Placed], reopened: Collection[str]
) -> list[str]:
    """The open findings that need a thread. One that came back needs another if its own was resolved."""
    known = {finding.id for finding in findings}

    def covers(placed: Placed, finding: Finding) -> bool:
        if placed.finding == finding.id:
            return not (placed.thread.resolved and finding.id in reopened)
        # A thread whose id was lost with its ledger goes by the accused code, while it is unresolved.
        return placed.finding not in known and placed.code == _code(finding) and not placed.thread.resolved

    return [f.id for f in findings if f.is_open and not any(covers(placed, f) for placed in threads)]


def _comment(finding: Finding, with_id: bool) -> InlineComment:
    place = finding.place
    assert place.line  # it is in the diff
    text = comments.inline(finding, suggest=place.side == "head")
    return InlineComment(
        path=place.path,
        start_line=place.line,
        line=place.end or place.line,
        side="RIGHT" if place.side == "head" else "LEFT",
        body=markers.mark("finding", text, id=finding.id if with_id else None, code=_code(finding)),
    )


def _code(finding: Finding) -> str:
    place = finding.place
    facts = ascii((place.path, place.code.split(), place.nth))
    return hashlib.sha256(facts.encode()).hexdigest()[:12]
