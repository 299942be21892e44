"""How far the argument over a finding has come."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pr_debate.debate.findings.finding import Finding

if TYPE_CHECKING:
    from pr_debate.debate.engine.events import Turn


def contested(finding: Finding, turns: Sequence["Turn"]) -> bool:
    """Whether anyone has objected to it."""
    return finding.entry == "appeal" or any(turn.answer.objects() for turn in turns)


def wants_reply(turns: Sequence["Turn"]) -> bool:
    return bool(turns) and turns[-1].answer.wants_reply()


def adds_evidence(finding: Finding, turns: Sequence["Turn"]) -> bool:
    """Whether the latest turn verified something that the hearing had not seen."""
    seen = {(c.path, c.code) for c in (*finding.citations, *(c for t in turns[:-1] for c in t.verified))}
    return any((citation.path, citation.code) not in seen for citation in turns[-1].verified)
