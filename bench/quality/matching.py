"""Whether a finding is a labelled defect: by its place, and how findings and labels are paired."""

from collections.abc import Callable, Sequence

from bench.cases import Label
from pr_debate.change.types import Change
from pr_debate.debate.findings.finding import Finding
from pr_debate.discovery.view import positions, view_of

SLACK = 3  # lines; a reviewer may accuse the condition where a label names its body

Matches = Callable[[Finding, Label], bool]


def is_near(label: Label, path: str, first: int, last: int) -> bool:
    spans = [(label.path, *label.lines), *((place.path, place.line, place.line) for place in label.evidence)]
    return any(path == at and first <= high + SLACK and low - SLACK <= last for at, low, high in spans)


def by_place(change: Change) -> Matches:
    """Only the accused code counts, or a finding could match by citing widely."""

    def matches(finding: Finding, label: Label) -> bool:
        place = finding.place
        if not (place.line and place.end):
            return False
        lines = [place.line, place.end]
        if place.side == "base":
            # Labels are numbered at the head, where removed lines have left only a seam.
            rows = view_of(change).rows(place.path)
            cited = range(place.line, place.end + 1)
            lines = [at for at, row in zip(positions(rows), rows, strict=True) if row.old in cited] or lines
        return is_near(label, place.path, min(lines), max(lines))

    return matches


def paired(findings: Sequence[Finding], labels: Sequence[Label], matches: Matches) -> int:
    """The most pairs in which no finding and no label is used twice, so a repeated finding earns nothing."""
    taken: dict[int, Finding] = {}

    def assign(finding: Finding, tried: set[int]) -> bool:
        for index, label in enumerate(labels):
            if index not in tried and matches(finding, label):
                tried.add(index)
                if index not in taken or assign(taken[index], tried):
                    taken[index] = finding
                    return True
        return False

    return sum(assign(finding, set()) for finding in findings)
