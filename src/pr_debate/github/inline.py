"""Inline comments: which findings get one, where it sits, and when its thread is resolved."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pr_debate.debate.findings.finding import Finding
from pr_debate.github import markers
from pr_debate.github.api import GitHub
from pr_debate.github.types import InlineComment, Thread
from pr_debate.report import comments


@dataclass(frozen=True)
class Placed:
    """One of our threads, and the finding that it is about."""

    thread: Thread
    finding: str  # empty if its id belongs to no ledger, as in a review posted from a laptop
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


def threads_of(finding: Finding, findings: Sequence[Finding], threads: Sequence[Placed]) -> list[Thread]:
    """By id. A thread whose id was lost with its ledger goes by the accused code, while it is unresolved."""
    known = {other.id for other in findings}
    return [
        t.thread
        for t in threads
        if t.finding == finding.id
        or (t.finding not in known and t.code == _code(finding) and not t.thread.resolved)
    ]


def unthreaded(
    findings: Sequence[Finding], threads: Sequence[Placed], reopened: Collection[str] = ()
) -> list[Finding]:
    """The open findings that nobody was told of inline. A resolved thread tells of none that came back."""
    return [
        finding
        for finding in findings
        if finding.is_open
        and all(t.resolved and finding.id in reopened for t in threads_of(finding, findings, threads))
    ]


def draft(
    findings: Sequence[Finding], fresh: Sequence[Finding], cap: int, *, with_ids: bool
) -> dict[str, InlineComment]:
    """Comments for `fresh`, by id. The cap counts earlier ones too, so that no push drips out the rest."""
    placeable = [f for f in findings if f.status == "confirmed" and f.place.in_diff and not f.outdated]
    return {finding.id: _comment(finding, with_ids) for finding in placeable[:cap] if finding in fresh}


def post(github: GitHub, number: int, commit: str, drafts: dict[str, InlineComment], key: str) -> set[str]:
    """Posts one review, and returns the ids that arrived. No earlier review has `key`."""
    body = markers.mark("review", f"pr-debate confirmed {', '.join(drafts)} at {commit[:7]}.", key=key)
    marker = body.partition("\n")[0]
    dropped = github.create_review(number, commit, body, list(drafts.values()), marker=marker)
    return {name for name, comment in drafts.items() if comment not in dropped}


def resolve_closed(github: GitHub, findings: Sequence[Finding], threads: Sequence[Placed]) -> None:
    closed = {finding.id for finding in findings if finding.status in ("fixed", "dismissed", "rejected")}
    for placed in threads:
        if placed.finding in closed and not placed.thread.resolved:
            github.resolve_thread(placed.thread.id)


def _comment(finding: Finding, with_id: bool) -> InlineComment:
    place = finding.place
    assert place.line  # it is in the diff
    text = comments.inline(finding, suggest=place.side == "head")
    return InlineComment(
        path=place.path,
        start_line=place.line,
        line=place.end or place.line,
        side="RIGHT" if place.side == "head" else "LEFT",
        body=markers.mark("finding", text, id=with_id and finding.id, code=_code(finding)),
    )


def _code(finding: Finding) -> str:
    place = finding.place
    facts = ascii((place.path, place.code.split(), place.nth))
    return hashlib.sha256(facts.encode()).hexdigest()[:12]
