"""What a finding's hearing and rulings come to. Code, not the judge, has the last word."""

from collections.abc import Sequence
from typing import Any

from pr_debate.debate.answers import Challenge, Defence, Recheck, Ruling
from pr_debate.debate.engine.events import Turn
from pr_debate.debate.engine.state import State
from pr_debate.debate.findings.finding import Finding, rank
from pr_debate.debate.formats.format import Phase


def contested(finding: Finding, turns: Sequence[Turn]) -> bool:
    """Whether anyone has objected to it."""
    challenges = (turn.answer for turn in turns if isinstance(turn.answer, Challenge))
    return finding.entry == "appeal" or any(answer.position != "stands" for answer in challenges)


def still_contested(turns: Sequence[Turn]) -> bool:
    """Whether the latest word calls for an answer."""
    last = turns[-1].answer if turns else None
    return isinstance(last, Challenge | Defence) and last.position not in ("stands", "withdraw")


def adds_evidence(finding: Finding, turns: Sequence[Turn]) -> bool:
    """Whether the latest turn verified something that the hearing had not seen."""
    seen = {(c.path, c.code) for c in (*finding.citations, *(c for t in turns[:-1] for c in t.verified))}
    return any((citation.path, citation.code) not in seen for citation in turns[-1].verified)


def orders(state: State, finding: Finding, phase: Phase) -> int:
    """A contested finding that would block is judged twice, with the sides swapped."""
    turns = state.about(finding.id)
    by_model = state.seats["judge"].model is not None
    if not (phase.both_orders and state.settings.both_orders and by_model and contested(finding, turns)):
        return 1
    ruled = [ruling.severity for ruling in state.answers(Ruling, finding.id) if ruling.status != "rejected"]
    return 2 if min(map(rank, [finding.severity, *ruled])) <= rank(state.settings.block_on) else 1


def resolve(state: State, finding: Finding) -> Finding:
    """The finding as it stands after this debate's turns on it."""
    turns = state.about(finding.id)
    if finding.entry == "carried":
        return finding
    if finding.entry == "recheck":
        return _rechecked(finding, turns[-1]) if turns else finding
    challenges = [(turn, turn.answer) for turn in turns if isinstance(turn.answer, Challenge)]
    agreed = (turn.key.seat for turn, answer in challenges if answer.position == "stands")
    update: dict[str, Any] = {"agreed_by": tuple(dict.fromkeys((*finding.agreed_by, *agreed)))}
    if challenges:
        _, best = max(challenges, key=lambda pair: (pair[1].position != "stands", bool(pair[0].verified)))
        update["objection"] = best.argument
    rulings = sorted((t for t in turns if isinstance(t.answer, Ruling)), key=lambda turn: turn.key.order)
    if not rulings or len(rulings) < orders(state, finding, state.phases[rulings[0].key.phase]):
        # An appeal that was not ruled on is not used up.
        return finding.model_copy(update=update | {"appeal": None})
    update |= _ruled(state, finding, [turn.answer for turn in rulings if isinstance(turn.answer, Ruling)])
    own = {(citation.path, citation.code) for citation in finding.citations}
    cited = (*finding.basis, *(citation for turn in turns for citation in turn.verified))
    update["basis"] = tuple({(c.path, c.code): c for c in cited if (c.path, c.code) not in own}.values())
    if finding.appeal:
        update["objection"] = finding.appeal.text
    return finding.model_copy(update=update)


def _ruled(state: State, finding: Finding, rulings: Sequence[Ruling]) -> dict[str, Any]:
    gravest = min(rulings, key=lambda ruling: (ruling.status == "rejected", rank(ruling.severity)))
    ruled = gravest.model_dump(include={"status", "severity", "reasoning", "mitigation", "suggestion"})
    ruled["confidence"] = min(ruling.confidence for ruling in rulings)
    bar = rank(state.settings.block_on)
    results = {(r.status, r.status != "rejected" and rank(r.severity) <= bar) for r in rulings}
    doubt = ""
    if len(results) > 1:
        both = " and ".join(f"{ruling.status} ({ruling.severity})" for ruling in rulings)
        doubt = f"The ruling changed with the order of the arguments: {both}."
    elif gravest.status == "confirmed" and finding.misquotes:
        doubt = "The judge agreed, but the finding also quotes code that does not exist."
    if doubt:
        ruled |= {"status": "disputed", "reasoning": f"{doubt} {gravest.reasoning}"}
    return ruled


def _rechecked(finding: Finding, turn: Turn) -> Finding:
    if not isinstance(turn.answer, Recheck):
        return finding
    if turn.answer.status == "fixed":
        # "Fixed" needs evidence: the accused code is gone, the judge quotes the fix, or a person says so.
        if finding.outdated or turn.verified or turn.by_person:
            return finding.model_copy(update={"status": "fixed", "reasoning": turn.answer.reasoning})
        return finding
    current = tuple(citation for citation in turn.verified if citation.side == "head")
    if finding.outdated and current:
        update = {
            "citations": current,
            "outdated": False,
            "suggestion": "",
            "reasoning": turn.answer.reasoning,
        }
        return finding.model_copy(update=update)
    return finding
