"""Which dismissals bear on a hearing: those in its files, and those of the same code anywhere."""

from collections.abc import Collection, Iterable, Sequence

from pr_debate.debate.findings.finding import Finding

_TELLING_CHARS = 20  # a shorter line, such as `return None`, is the same in unrelated code


def plain(line: str) -> str:
    return " ".join(line.split())


def telling_line(finding: Finding) -> str | None:
    """The line by which its accused code is known again, however that is indented."""
    longest = max(_lines(finding), key=len)
    return longest if len(longest) >= _TELLING_CHARS else None


def bearing_on(docket: Sequence[Finding], paths: Collection[str], others: Iterable[Finding]) -> list[Finding]:
    """Those of the same code come last, since a prompt shows only the last few."""
    accused = {line for finding in docket for line in _lines(finding)}
    dismissed = [other for other in others if other.dismissal]
    same_code = [other for other in dismissed if telling_line(other) in accused]
    return [other for other in dismissed if other.place.path in paths and other not in same_code] + same_code


def _lines(finding: Finding) -> list[str]:
    return [plain(line) for line in finding.place.code.split("\n")]
