"""Chooses the evidence that a turn is shown."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pr_debate.change.types import Change
from pr_debate.debate.findings.finding import Finding
from pr_debate.discovery.excerpts import excerpts
from pr_debate.discovery.types import Citation, Evidence, Lead, Part

if TYPE_CHECKING:
    from pr_debate.debate.engine.schedule import Task
    from pr_debate.debate.engine.state import State

_LEADS = 8  # of each kind
_CONTEXT = ("enclosing", "definition", "use", "test")


class Exhibits(NamedTuple):
    evidence: Sequence[Evidence] = ()
    leads: Sequence[Lead] = ()


def of_part(state: "State", name: str, *, lean: bool = False) -> Exhibits:
    """A part's own evidence, and what belongs to no part. `lean` leaves out what is only context."""
    part: Part | None = state.parts.get(name) or next(iter(state.parts.values()), None)
    elsewhere = {name for other in state.parts.values() if other is not part for name in other.evidence}
    shown = [item for item in state.evidence.values() if item.id not in elsewhere]
    if lean:
        return Exhibits([item for item in shown if item.kind not in (*_CONTEXT, "web")])
    return Exhibits(shown, part.leads if part else ())


def of_hearing(
    state: "State", change: Change, task: "Task", chars: int, prose: Sequence[Evidence]
) -> Exhibits:
    """The code around what is cited, beside `prose`."""
    finding = state.findings[task.key.subject]
    code = excerpts([c for c in cited(state, task) if c.side and not _within(c, prose)], change, chars)
    return Exhibits((*code, *prose), _leads(state, finding, code))


def cited(state: "State", task: "Task") -> list[Citation]:
    finding = state.findings[task.key.subject]
    return [*finding.citations, *finding.basis, *(c for turn in task.seen for c in turn.verified)]


def cited_prose(state: "State", task: "Task") -> list[Evidence]:
    paths = {citation.path for citation in cited(state, task)}
    return [e for e in state.evidence.values() if e.path in paths and e.kind in ("topic", "document", "web")]


def _within(citation: Citation, shown: Sequence[Evidence]) -> bool:
    spans = (range(e.start, e.end + 1) for e in shown if e.path == citation.path and e.start and e.end)
    return any(citation.line in span and citation.end in span for span in spans)


def _leads(state: "State", finding: Finding, code: Sequence[Evidence]) -> list[Lead]:
    """Where a refutation may lie: what discovery tied to the names in `code`, then the other changes."""
    parts = [part for part in state.parts.values() if finding.place.path in part.paths]
    items = [state.evidence[name] for part in parts for name in part.evidence]
    places = [(Lead(path=e.path, line=e.start, why=e.why or "changed"), e.kind) for e in items if e.start]
    names = {name for item in code for name in re.findall(r"\w+", item.text)}
    related = [lead for lead, kind in places if kind in _CONTEXT] + [x for p in parts for x in p.leads]
    tied = [lead for lead in related if names.intersection(re.findall(r"`(\w+)`", lead.why))]
    shown = {item.path for item in code}
    changed = {lead.path: lead for lead, kind in places if kind == "hunk" and lead.path not in shown}
    return tied[:_LEADS] + list(changed.values())[:_LEADS]
