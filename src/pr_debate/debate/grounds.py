"""The evidence rule's hard edge: the answers that are so poorly grounded that their turn has failed."""

from collections.abc import Sequence

from pr_debate.debate.answers import Answer, Findings
from pr_debate.debate.engine.events import TOPIC
from pr_debate.debate.engine.schedule import Task
from pr_debate.discovery.types import Citation


def lacking(task: Task, answer: Answer, citations: Sequence[Citation], *, gates: bool) -> str | None:
    """Why the turn cannot count, if it cannot."""
    verified = [citation for citation in citations if citation.verified]
    if isinstance(answer, Findings) and answer.findings and not verified:
        return "none of its quotations match what it was given."
    if invented(task, answer, citations, gates=gates):
        return f"it {'ruled' if task.seat.duty == 'judge' else 'argued'} on quotations that do not exist."
    heard = (citation for turn in task.seen for citation in turn.verified)
    # The question is no evidence for its own answer.
    if (
        gates
        and answer.kind == "decision"
        and all(c.path == TOPIC and not c.side for c in (*verified, *heard))
    ):
        return "neither it nor any speaker quoted the code."
    return None


def invented(task: Task, answer: Answer, citations: Sequence[Citation], *, gates: bool) -> bool:
    """Whether going on could let invented code settle the matter."""
    misses = sum(not citation.verified for citation in citations)
    if task.seat.duty != "judge":
        # Where speeches gate, a side that counts for nothing hands the other a pass.
        return gates and answer.kind == "speech" and 0 < misses == len(citations)
    clears = gates and getattr(answer, "status", "") not in ("confirmed", "disputed", "open")
    return misses > 0 and (clears or misses == len(citations))
