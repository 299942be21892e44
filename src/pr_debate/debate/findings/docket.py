"""Turns critics' claims into numbered findings. Duplicates are joined; nothing is voted out."""

from collections.abc import Iterable, Sequence
from itertools import combinations, islice

from pr_debate.debate.answers import Findings, Merge
from pr_debate.debate.engine.events import Docketed
from pr_debate.debate.engine.state import State
from pr_debate.debate.findings.finding import Finding, rank
from pr_debate.debate.findings.hearing import resolve
from pr_debate.discovery.types import Citation


def claims_of(seat: str, answer: Findings, citations: Sequence[Citation]) -> list[Finding]:
    """A critic's claims, each with its share of the checked quotations."""
    checked = iter(citations)
    claims = []
    for number, claim in enumerate(answer.findings, 1):
        own = list(islice(checked, len(claim.citations)))
        claims.append(
            Finding(
                **claim.model_dump(exclude={"citations"}),
                id=f"{seat}.{number}",
                found_by=(seat,),
                citations=tuple(citation for citation in own if citation.verified),
                misquotes=tuple(citation for citation in own if not citation.verified),
            )
        )
    return claims


def claims_on(state: State, part: str) -> list[Finding]:
    """In seat order, so that ids do not depend on who answered first."""
    seats = list(state.seats)
    turns = sorted(state.about(part), key=lambda turn: seats.index(turn.key.seat))
    return [
        claim
        for turn in turns
        if isinstance(turn.answer, Findings)
        for claim in claims_of(turn.key.seat, turn.answer, turn.citations)
    ]


def waiting_claims(state: State, part: str) -> list[Finding]:
    done = {claim for docket in state.dockets if docket.part == part for claim in docket.claims}
    return [claim for claim in claims_on(state, part) if claim.citations and claim.id not in done]


def nominees(state: State, claims: Sequence[Finding]) -> list[Finding]:
    """The claims and findings that may be duplicates, where only a model can tell."""
    pairs = [(a, b) for a, b in _nominations(state, claims) if not _identical(a, b)]
    return list({finding.id: finding for pair in pairs for finding in pair}.values())


def _nominations(state: State, claims: Sequence[Finding]) -> list[tuple[Finding, Finding]]:
    among = [
        (a, b) for a, b in combinations(claims, 2) if a.found_by != b.found_by and _paths(a) & _paths(b)
    ] + [(a, b) for a, b in combinations(claims, 2) if _identical(a, b)]
    # Code nominates a match with an earlier finding. Where its code is gone, the path must do.
    earlier = [
        (finding, claim)
        for finding in state.findings.values()
        for claim in claims
        if _code(finding) & _code(claim) or (finding.outdated and finding.place.path in _paths(claim))
        # This debate may already have ruled on the milder form, and the graver one would go unheard.
        if finding.entry != "hearing" or rank(claim.severity) >= rank(finding.severity)
    ]
    return among + earlier


def _paths(finding: Finding) -> set[str]:
    return {citation.path for citation in finding.citations}


def _code(finding: Finding) -> set[tuple[str, str]]:
    lines = ((c.path, "".join(line.split())) for c in finding.citations for line in c.code.split("\n"))
    return {(path, line) for path, line in lines if any(char.isalnum() for char in line)}


def _identical(a: Finding, b: Finding) -> bool:
    same_place = (a.place.path, a.place.code, a.place.line) == (b.place.path, b.place.code, b.place.line)
    return same_place and a.title.casefold() == b.title.casefold()


def docket(state: State, part: str, merge: Merge | None) -> Docketed:
    """Without a merge step, or if it failed, only identical claims are joined."""
    claims = waiting_claims(state, part)
    groups = [set(group.ids) for group in merge.duplicates] if merge else []
    cluster = {claim.id: claim.id for claim in claims}  # claim id -> the id that it joins
    for a, b in _nominations(state, claims):
        if _identical(a, b) or any({a.id, b.id} <= group for group in groups):
            keep, drop = cluster.get(a.id, a.id), cluster[b.id]
            if drop not in state.findings:
                cluster = {claim: keep if target == drop else target for claim, target in cluster.items()}
    number = next_number(state)
    findings = []
    for target in dict.fromkeys(cluster.values()):
        joined = _union([claim for claim in claims if cluster[claim.id] == target])
        if target in state.findings:
            findings.append(_raise_again(state, state.findings[target], joined))
        else:
            findings.append(joined.model_copy(update={"id": f"F{number}"}))
            number += 1
    return Docketed(part=part, claims=tuple(cluster), findings=tuple(findings))


def next_number(state: State) -> int:
    return max([state.started.carried.next_number, *(int(name[1:]) + 1 for name in state.findings)])


def _distinct(citations: Iterable[Citation]) -> tuple[Citation, ...]:
    return tuple({(c.path, c.side, c.line, c.code): c for c in citations}.values())


def _union(claims: Sequence[Finding]) -> Finding:
    lead, *others = sorted(claims, key=lambda claim: (bool(claim.misquotes), rank(claim.severity)))
    update = {
        "severity": min((claim.severity for claim in claims), key=rank),
        "category": "security" if any(c.category == "security" for c in claims) else lead.category,
        "found_by": tuple(dict.fromkeys(seat for claim in (lead, *others) for seat in claim.found_by)),
        "citations": _distinct(citation for claim in (lead, *others) for citation in claim.citations),
        "also": tuple(dict.fromkeys(_words(c) for c in others if _words(c) != _words(lead))),
    }
    return lead.model_copy(update=update)


def _words(claim: Finding) -> str:
    return " ".join(filter(None, (f"{claim.title}:", claim.trigger, claim.consequence)))


def _raise_again(state: State, finding: Finding, claim: Finding) -> Finding:
    """A ruling stays put, unless the defect is back, or its code has changed and the ruling would hide it."""
    hidden = not finding.is_open or rank(claim.severity) < rank(finding.severity)
    if resolve(state, finding).status == "fixed" or (finding.outdated and hidden):
        return claim.model_copy(update={"id": finding.id, "dismissal": finding.dismissal})
    if finding.entry == "recheck":
        # The judge must see where it was raised again before calling it fixed.
        moved = (
            {"citations": claim.citations, "outdated": False, "suggestion": ""} if finding.outdated else {}
        )
        return finding.model_copy(update=moved | {"also": (*finding.also[-2:], _words(claim))})
    agreed = dict.fromkeys(
        seat for seat in finding.agreed_by + claim.found_by if seat not in finding.found_by
    )
    return finding.model_copy(update={"agreed_by": tuple(agreed)})
