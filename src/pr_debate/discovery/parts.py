"""Groups the exhibits of changed files into parts, related files together and the riskiest first."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pr_debate.discovery import paths, syntax
from pr_debate.discovery.names import BREAKING, Reach, Tie, is_distinctive
from pr_debate.discovery.types import Evidence

_SENSITIVE = re.compile(
    r"(?i)auth(?!or\b)|passw|secret|token|crypt|permission|session|sanit|escape|verif|sql|exec|eval|shell"
    r"|serializ|mutex|lock|unsafe|migrat|workflows|payment"
)


@dataclass(frozen=True)
class ChangedFile:
    exhibits: Sequence[Evidence]
    reach: Reach
    risk: float


def size(exhibits: Sequence[Evidence]) -> int:
    return sum(len(exhibit.text) for exhibit in exhibits)


def risk(reach: Reach, changed_lines: int) -> float:
    """Only orders the reading, for the case that the budget ends first."""
    sensitive = {word.lower() for word in _SENSITIVE.findall(" ".join([reach.path, *reach.words]))}
    breaking = sum(name.tie in BREAKING for name in reach.names)
    return standing(reach.path) * (
        math.log2(2 + changed_lines) + 3 * min(len(sensitive), 4) + min(breaking, 3)
    )


def standing(path: str) -> float:
    """How much harm a file can do, from 0 to 1."""
    if paths.is_prose(path):
        return 0.1
    return 0.25 if paths.is_test(path) else 1.0 if syntax.family(path) else 0.7


def pack(files: Sequence[ChangedFile], capacity: int) -> list[list[Evidence]]:
    """Parts of at most `capacity` characters. Only a file larger than that is spread over several."""
    parts: list[list[Evidence]] = []
    sizes: list[int] = []
    for group in _groups(files, capacity):
        exhibits = [exhibit for file in group for exhibit in file.exhibits]
        for batch in [exhibits] if size(exhibits) <= capacity else [[exhibit] for exhibit in exhibits]:
            need = size(batch)
            # The latest part holds the neighbouring folders, so it is tried first.
            at = next((at for at in reversed(range(len(parts))) if sizes[at] + need <= capacity), len(parts))
            if at == len(parts):
                parts.append([])
                sizes.append(0)
            parts[at] += batch
            sizes[at] += need
    risks = {file.reach.path: file.risk for file in files}
    return sorted(parts, key=lambda part: -max(risks[exhibit.path] for exhibit in part))


def _groups(files: Sequence[ChangedFile], capacity: int) -> list[list[ChangedFile]]:
    """Joins related files for as long as they fit one part. In order of folder."""
    groups = {index: [index] for index in range(len(files))}
    sizes = [size(file.exhibits) for file in files]
    leader = list(groups)
    for one, other in _relations(files):
        a, b = sorted((leader[one], leader[other]), key=lambda index: -len(groups[index]))
        if a != b and sizes[a] + sizes[b] <= capacity:
            for index in groups[b]:
                leader[index] = a
            groups[a] += groups.pop(b)
            sizes[a] += sizes[b]
    joined = [
        sorted((files[index] for index in group), key=lambda file: -file.risk) for group in groups.values()
    ]
    return sorted(joined, key=lambda group: group[0].reach.path.rpartition("/"))


def _relations(files: Sequence[ChangedFile]) -> Iterator[tuple[int, int]]:
    """Pairs of files, the closest kind first: a file and its test or header, then a name and its user."""
    by_stem: dict[str, list[int]] = {}
    for index, file in enumerate(files):
        by_stem.setdefault(paths.stem(file.reach.path).lower(), []).append(index)
    for same in by_stem.values():
        yield from ((same[0], index) for index in same[1:])
    definers = {
        name.word: index
        for index, file in enumerate(files)
        for name in file.reach.names
        if name.tie not in (Tie.CALLED, Tie.KEY) and (is_distinctive(name.word) or name.word[0].isupper())
    }
    for index, file in enumerate(files):
        yield from ((definers[word], index) for word in sorted(file.reach.words) if word in definers)
