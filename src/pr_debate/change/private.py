"""Takes private paths out of a change, so that whatever is built from it cannot hold them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Literal

from pr_debate.change.patterns import matches
from pr_debate.change.types import Change, FileDiff, Hit, Snapshot

PRIVATE = "private, so no model may read it"


def without_private(change: Change, patterns: Sequence[str]) -> Change:
    """A file that is moved or copied out of a private path still holds private code."""
    if not patterns:
        return change
    heirs: set[str] = set()

    def is_private(path: str) -> bool:
        return path in heirs or matches(patterns, path)

    heirs |= _rewritten_from(change, is_private)
    while more := {f.path for f in change.files if is_private(f.base_path) and not is_private(f.path)}:
        heirs |= more
    hidden = cache(is_private)
    return replace(
        change,
        files=tuple(file for file in change.files if not hidden(file.path)),
        base=Without(change.base, hidden),
        head=Without(change.head, hidden),
    )


def _rewritten_from(change: Change, is_private: Callable[[str], bool]) -> set[str]:
    """New files with most lines of a deleted private one. Git sees no rename where much was added."""

    def texts(file: FileDiff, mark: Literal["+", "-"]) -> set[str]:
        return {line.text.strip() for line in file.lines(mark) if any(map(str.isalnum, line.text))}

    gone = [texts(file, "-") for file in change.files if file.status == "deleted" and is_private(file.path)]
    new = {file.path: texts(file, "+") for file in change.files if gone and file.status == "added"}
    # A shared licence header must not take every new file out of the review.
    likeliest = ((old, max(new, key=lambda path: len(old & new[path]))) for old in gone if new)
    return {path for old, path in likeliest if len(old & new[path]) > max(len(old) / 2, len(new[path]) / 4)}


class Without:
    """A snapshot that has none of the `hidden` paths."""

    def __init__(self, whole: Snapshot, hidden: Callable[[str], bool]) -> None:
        self._whole, self._hidden = whole, hidden

    def paths(self) -> Sequence[str]:
        return [path for path in self._whole.paths() if not self._hidden(path)]

    def read(self, path: str) -> bytes | None:
        return None if self._hidden(path) else self._whole.read(path)

    def mode(self, path: str) -> str | None:
        return None if self._hidden(path) else self._whole.mode(path)

    def lines(self, path: str) -> Sequence[str | None] | None:
        return None if self._hidden(path) else self._whole.lines(path)

    def search(
        self, patterns: Sequence[str], *, skip: Callable[[str], bool] | None = None, **options: Any
    ) -> list[Hit]:
        def skipped(path: str) -> bool:
            return self._hidden(path) or bool(skip and skip(path))

        return self._whole.search(patterns, skip=skipped, **options)
