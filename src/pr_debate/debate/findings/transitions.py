"""Every way in which a finding changes. Each names the statuses from which it may start.

unheard -> confirmed | disputed | rejected        ruled
confirmed | disputed -> any of those three        appealed, then ruled
confirmed | disputed -> fixed | dismissed         fixed, dismissed
any -> unheard                                    reopened, restated
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

from pr_debate.debate.findings.finding import Finding, Plea, Status, gravity
from pr_debate.discovery.types import Citation
from pr_debate.errors import DebateError
from pr_debate.sandbox.experiment import Proof

_ANY = get_args(Status)
_OPEN = ("confirmed", "disputed")
_UNHEARD = ("unheard",)
_CLAIM = {
    "id", "title", "severity", "category", "trigger", "consequence", "cause", "assumptions", "citations",
    "misquotes", "found_by", "also",
}  # fmt: skip


def _changed(finding: Finding, start: Sequence[str], /, **fields: Any) -> Finding:
    if finding.status not in start:
        raise DebateError(
            f"{finding.id} is {finding.status}, but the record treats it as {' or '.join(start)}. "
            "It is damaged: restore it, or start the review again."
        )
    return finding.model_copy(update=fields)


# On the docket


def united(claims: Sequence[Finding], name: str) -> Finding:
    """Claims of one defect as one finding, led by the gravest that misquotes nothing."""
    ordered = sorted(claims, key=lambda claim: (bool(claim.misquotes), -gravity(claim.severity)))
    lead = ordered[0]
    return _changed(
        joined(lead, ordered[1:]),
        _UNHEARD,
        id=name,
        severity=max((claim.severity for claim in claims), key=gravity),
    )


def joined(lead: Finding, duplicates: Sequence[Finding]) -> Finding:
    """`lead` takes on the finders, the evidence and the titles of its duplicates."""
    everyone = (lead, *duplicates)
    cited = list(lead.citations)
    for citation in (citation for each in duplicates for citation in each.citations):
        if not any(_overlap(citation, kept) for kept in cited):
            cited.append(citation)
    titles = dict.fromkeys(title for each in everyone for title in (each.title, *each.also))
    return _changed(
        lead,
        (*_UNHEARD, *_OPEN),
        category="security" if any(each.category == "security" for each in everyone) else lead.category,
        found_by=tuple(dict.fromkeys(seat for each in everyone for seat in each.found_by)),
        citations=tuple(cited),
        already_raised=next((each.already_raised for each in everyone if each.already_raised), None),
        proof=next((each.proof for each in everyone if each.is_reproduced), lead.proof),
        also=tuple(title for title in titles if title.casefold() != lead.title.casefold()),
    )


def _overlap(a: Citation, b: Citation) -> bool:
    if (a.path, a.side) != (b.path, b.side):
        return False
    return a.line <= b.end and b.line <= a.end if a.line and a.end and b.line and b.end else a.code == b.code


def restated(finding: Finding, claim: Finding) -> Finding:
    """A new claim takes the finding's id, and is heard afresh."""
    return _changed(claim, _UNHEARD, id=finding.id, dismissal=finding.dismissal)


def seen_again(finding: Finding, claim: Finding) -> Finding:
    """The judge must see where a finding was raised again before calling it fixed."""
    if finding.outdated:
        finding = relocated(finding, claim.citations, finding.reasoning)
    others = [title for title in finding.also if title != claim.title]
    return _changed(joined(finding, [claim]), _OPEN, also=(*others[-2:], claim.title))


def seconded(finding: Finding, seats: Iterable[str]) -> Finding:
    return _changed(finding, _ANY, agreed_by=tuple(dict.fromkeys((*finding.agreed_by, *seats))))


# In a hearing


def challenged(finding: Finding, objection: str, *, conceded: bool) -> Finding:
    return _changed(finding, _UNHEARD, objection=objection, conceded=conceded)


def raised_elsewhere(finding: Finding, url: str) -> Finding:
    return _changed(finding, _UNHEARD, already_raised=url)


def tested(finding: Finding, proof: Proof) -> Finding:
    """The log has every run. The finding, which the ledger carries, keeps the last at the head."""
    at_head = tuple(run for run in proof.runs if run.tree == "head")
    start = _OPEN if finding.entry == "recheck" else _UNHEARD
    return _changed(finding, start, proof=proof.model_copy(update={"runs": at_head[-1:]}))


def ruled(finding: Finding, cited: Iterable[Citation], **ruling: Any) -> Finding:
    """`cited` is all that its hearing verified. The ruling holds for as long as that code does."""
    own = {(citation.path, citation.code) for citation in finding.citations}
    basis = {(c.path, c.code): c for c in (*finding.basis, *cited) if (c.path, c.code) not in own}
    objection = finding.appeal.text if finding.appeal else finding.objection
    start = _OPEN if finding.entry == "appeal" else _UNHEARD
    return _changed(finding, start, basis=tuple(basis.values()), objection=objection, **ruling)


def ranked(finding: Finding, rank: int | None) -> Finding:
    return _changed(finding, _OPEN if rank else _ANY, rank=rank)


def left_unruled(finding: Finding) -> Finding:
    """An appeal that was not ruled on is not used up."""
    return _changed(finding, (*_UNHEARD, *_OPEN), appeal=None)


def fixed(finding: Finding, reasoning: str) -> Finding:
    return _changed(finding, _OPEN, status="fixed", reasoning=reasoning)


def relocated(finding: Finding, citations: Sequence[Citation], reasoning: str) -> Finding:
    """The accused code has changed, and the defect is now in `citations`."""
    return _changed(
        finding, _OPEN, citations=tuple(citations), outdated=False, suggestion="", reasoning=reasoning
    )


# From one review to the next


def resting_on(finding: Finding, fix: Iterable[Citation]) -> Finding:
    """It stays fixed for as long as the code that the judge quoted does."""
    return _changed(finding, ("fixed",), basis=tuple(fix))


def carried(finding: Finding) -> Finding:
    return _changed(finding, _ANY, entry="carried")


def moved(
    finding: Finding, citations: Sequence[Citation | None], basis: Sequence[Citation | None]
) -> Finding:
    """Its citations as a later commit has them, with None for those that are gone."""
    gone = not citations or citations[0] is None
    # The accused code is kept even when it is gone: the judge must see what was accused.
    accused = finding.citations[:1] if gone else ()
    code_changed = None in (*citations, *basis)
    return _changed(
        carried(finding),
        _ANY,
        citations=(*accused, *filter(None, citations)),
        basis=tuple(filter(None, basis)),
        outdated=gone,
        suggestion="" if gone else finding.suggestion,
        # Its one appeal is given back when its code changes.
        appeal=None if code_changed and finding.is_open else finding.appeal,
    )


def refiled(finding: Finding, homes: Mapping[str, str]) -> Finding:
    """`homes` has the new name of each cited file that was moved."""

    def renamed(citations: Sequence[Citation]) -> tuple[Citation, ...]:
        return tuple(
            c.model_copy(update={"path": homes.get(c.path, c.path)}) if c.side == "head" else c
            for c in citations
        )

    return _changed(finding, _ANY, citations=renamed(finding.citations), basis=renamed(finding.basis))


def to_recheck(finding: Finding) -> Finding:
    return _changed(finding, _OPEN, entry="recheck")


def reopened(finding: Finding) -> Finding:
    """The claim alone, with everything that was ruled on it set aside."""
    return Finding(**{name: getattr(finding, name) for name in _CLAIM}, dismissal=finding.dismissal)


def appealed(finding: Finding, plea: Plea) -> Finding:
    return _changed(finding, _OPEN, entry="appeal", appeal=plea)


def dismissed(finding: Finding, plea: Plea) -> Finding:
    return _changed(finding, _OPEN, entry="carried", status="dismissed", dismissal=plea)
