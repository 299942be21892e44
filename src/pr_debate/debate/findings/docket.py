"""Turns claims into numbered findings, and groups those to be heard together. Nothing is voted out."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from itertools import combinations, count, groupby

from pr_debate.debate.findings import transitions
from pr_debate.debate.findings.finding import Finding, gravity
from pr_debate.discovery.types import Citation

Fresh = Mapping[str, Collection[int]]  # by path, the lines that were written since the last review


def nominees(claims: Sequence[Finding], earlier: Iterable[Finding], fresh: Fresh) -> list[Finding]:
    """The claims and findings that may be duplicates, where only a model can tell."""
    pairs = [(a, b) for a, b in _candidates(claims, earlier, fresh) if not _identical(a, b)]
    return list({finding.id: finding for pair in pairs for finding in pair}.values())


def enter(
    claims: Sequence[Finding],
    groups: Sequence[Collection[str]],
    earlier: Mapping[str, Finding],
    fixed: Container[str],
    first_number: int,
    fresh: Fresh,
) -> list[Finding]:
    """The new and the changed findings. With no `groups` of duplicates, only identical claims are joined."""
    joins = {claim.id: claim.id for claim in claims}
    for a, b in _candidates(claims, earlier.values(), fresh):
        if _identical(a, b) or any(a.id in group and b.id in group for group in groups):
            keep, drop = joins.get(a.id, a.id), joins[b.id]
            # A claim that must be heard cannot slip into an earlier finding behind its duplicate.
            held = keep in earlier and any(
                _needs_hearing(claim, earlier[keep], fresh) for claim in claims if joins[claim.id] == drop
            )
            if drop not in earlier and not held:
                joins = {claim: keep if target == drop else target for claim, target in joins.items()}
    numbers, findings = count(first_number), []
    for target in dict.fromkeys(joins.values()):
        same = [claim for claim in claims if joins[claim.id] == target]
        if target in earlier:
            findings.append(_raised_again(earlier[target], transitions.united(same, target), target in fixed))
        else:
            findings.append(transitions.united(same, f"F{next(numbers)}"))
    return findings


def dockets(findings: Iterable[Finding], size: int) -> list[list[Finding]]:
    """Groups of at most `size`. A file's findings stay together if they fit, beside those of its folder."""
    if size == 1:
        return [[finding] for finding in findings]
    groups: list[list[Finding]] = []
    for _, in_file in groupby(sorted(findings, key=lambda f: f.place.path), lambda f: f.place.path):
        related = list(in_file)
        if groups and len(groups[-1]) + len(related) <= size:
            groups[-1] += related
        else:
            groups += [related[start : start + size] for start in range(0, len(related), size)]
    return [sorted(group, key=lambda finding: finding.number) for group in groups]


def related(docket: Sequence[Finding], findings: Iterable[Finding]) -> list[Finding]:
    """What other dockets hear on the files that this one cites."""
    names, paths = {finding.id for finding in docket}, {path for f in docket for path in _paths(f)}
    return [f for f in findings if f.entry == "hearing" and f.id not in names and _paths(f) & paths]


def _candidates(
    claims: Sequence[Finding], earlier: Iterable[Finding], fresh: Fresh
) -> list[tuple[Finding, Finding]]:
    pairs = list(combinations(claims, 2))
    again = ((finding, claim) for finding in earlier for claim in claims if _may_repeat(claim, finding))
    return [
        *((a, b) for a, b in pairs if a.found_by != b.found_by and _paths(a) & _paths(b)),
        *((a, b) for a, b in pairs if _identical(a, b)),
        *((finding, claim) for finding, claim in again if not _needs_hearing(claim, finding, fresh)),
    ]


def _may_repeat(claim: Finding, finding: Finding) -> bool:
    # Where the finding's code is gone, the path must do.
    shared = _lines(finding.citations) & _lines(claim.citations)
    return bool(shared) or (finding.outdated and finding.place.path in _paths(claim))


def _needs_hearing(claim: Finding, finding: Finding, fresh: Fresh) -> bool:
    """Whether the ruling on the finding cannot answer for the claim, even if they are one defect."""
    if finding.entry == "hearing":  # this debate may already have ruled on the milder form
        return _graver(claim, finding)
    if finding.outdated or finding.status == "fixed" or not _would_hide(finding, claim):
        return False
    # New code can make a mild or unreachable defect grave. The judge must hear that.
    if finding.entry == "recheck" and not _lines([claim.place]) & _lines([finding.place]):
        return True
    # A person has accepted a dismissed defect, so only a new instance of it counts.
    cited = [claim.place] if finding.status == "dismissed" else claim.citations
    heard = _lines((*finding.citations, *finding.basis))
    return any(_is_fresh(citation, fresh) and not _lines([citation]) & heard for citation in cited)


def _is_fresh(citation: Citation, fresh: Fresh) -> bool:
    lines = fresh.get(citation.path, ()) if citation.side == "head" else ()
    return any((citation.line or 0) <= line <= (citation.end or 0) for line in lines)


def _would_hide(finding: Finding, claim: Finding) -> bool:
    """Whether the claim could hold a merge that the ruling on the finding lets through."""
    return not finding.is_open or finding.kind == "pre-existing" or _graver(claim, finding)


def _graver(a: Finding, b: Finding) -> bool:
    return gravity(a.severity) > gravity(b.severity)


def _paths(finding: Finding) -> set[str]:
    return {citation.path for citation in finding.citations}


def _lines(citations: Iterable[Citation]) -> set[tuple[str, str]]:
    lines = ((c.path, "".join(line.split())) for c in citations for line in c.code.split("\n"))
    return {(path, line) for path, line in lines if any(char.isalnum() for char in line)}


def _identical(a: Finding, b: Finding) -> bool:
    """Whether `b` says just what `a` does, or what a duplicate did that was joined to `a`."""
    titles = {title.casefold() for title in (a.title, *a.also)}
    places = {(c.path, c.code, c.line) for c in (a.citations if a.also else [a.place])}
    return b.title.casefold() in titles and (b.place.path, b.place.code, b.place.line) in places


def _raised_again(finding: Finding, claim: Finding, was_fixed: bool) -> Finding:
    """A ruling stays put, unless the defect is back, or its code has changed and the ruling would hide it."""
    if was_fixed or (finding.outdated and _would_hide(finding, claim)):
        return transitions.restated(finding, claim)
    if finding.entry == "recheck":
        return transitions.seen_again(finding, claim)
    return transitions.seconded(finding, (seat for seat in claim.found_by if seat not in finding.found_by))
