"""A short digest of a lock file's change. Every format nests by indentation or parts by blank lines."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from pr_debate.change.types import Line
from pr_debate.discovery.types import Evidence
from pr_debate.discovery.view import CUT, extent, render

_ROUTINE_CHARS = 5_000
_LINE_CHARS = 300
_NAME_ROWS = 10
_EXAMPLES = 5  # of one move
_HASH = re.compile(r"\b(?:(?P<algorithm>sha\d+|h1|md5)[-:=][\w+/=-]{4,}|(?:\d\w*/)?[0-9a-f]{32,}\b)")
_URL = re.compile(
    r"(?i)((?:\b[a-z][\w+.-]{0,20}:(?:\\?/){2}|git@|\b(?:file|link|github|gitlab):(?=\S))[^/\s\"']*)[^\s\"']*"
)
_VERSION = re.compile(r"(?<![\d.])(?<!\d:)\d+\.\d[\w.+-]*")
_MANIFEST_HASH = re.compile(r"\W*content-hash\W+[0-9a-f]+\W*")  # it pins no package
_NAME = re.compile(r"\W*name\W")
_OWN_VERSION = re.compile(r"\W*(?:version|resolved)\W")


class _Move(NamedTuple):
    rows: tuple[int, int]
    route: tuple[str, str]  # the old and the new address, without the end that they share


def digest(path: str, rows: Sequence[Line], limit: int) -> Iterator[Evidence]:
    """Every line that deserves suspicion, and as many of the others as are quickly read."""
    lock = _Lock(rows)
    changed = [index for index, row in enumerate(rows) if row.mark != " "]
    groups: dict[str, set[int]] = {}
    settled, repeats = _settled(lock.moves(changed))
    more = f"; {repeats:,} more addresses change as some here do, and keep their hashes" if repeats else ""
    for index, alarm in lock.alarms([index for index in changed if index not in settled]):
        groups.setdefault(f"lock file: {alarm}{more}", set()).update(lock.in_entry(index))
    alarming = {index for indexes in groups.values() for index in indexes}
    routine: set[int] = set()
    room = _ROUTINE_CHARS
    for index in sorted(lock.telling(changed), key=lambda index: not lock.is_version(index)):
        if index not in alarming and room > 0:
            added = {index, *lock.names(index)} - routine
            room -= sum(min(len(rows[each].text), _LINE_CHARS) + 10 for each in added)
            routine |= added
    if routine or not groups:
        left = len(set(changed) - alarming - routine)
        groups[f"lock file, without its hashes and {left:,} other changed lines"] = routine
    for why, indexes in groups.items():
        shown = [_without_hash(rows[index], keep_hosts=index in alarming) for index in sorted(indexes)]
        longest = max((len(row.text) for row in shown if indexes is not routine), default=0)
        yield from _exhibits(path, shown, why, limit, max(longest, _LINE_CHARS))


def _settled(moves: Iterable[_Move]) -> tuple[set[int], int]:
    """The rows that keep their address or only repeat a move, as to a mirror, and how many repeat one."""
    alike = defaultdict(list)
    for move in moves:
        alike[move.route].append(move.rows)
    staying = sorted(alike.pop(("", ""), []))
    if staying != sorted(staying, key=lambda rows: rows[1]):
        staying = []  # out of order, as when two packages trade addresses
    repeats = [rows for each in alike.values() for rows in each[_EXAMPLES:]]
    return {index for rows in (*staying, *repeats) for index in rows}, len(repeats)


class _Lock:
    def __init__(self, rows: Sequence[Line]) -> None:
        self._rows = rows
        self._plain = cache(lambda index: _HASH.sub("", _URL.sub("", rows[index].text)).strip(" ,"))
        self._has_version = cache(lambda index: bool(_VERSION.search(self._plain(index))))
        self._first_version = cache(lambda block: next(filter(self._has_version, block), None))
        self._is_bumped = cache(self._bumped)
        self._old_homes = cache(
            lambda block: {home for at in block if rows[at].mark == "-" for home in _homes(rows[at].text)}
        )
        # For each row, the one that it is nested in, and where the rows that are nested in it end.
        self._parents: list[int | None] = []
        self._ends = [len(rows)] * len(rows)
        self._blanks = [-1, *(index for index, row in enumerate(rows) if not row.text.strip()), len(rows)]
        heads: list[tuple[int, int]] = []
        for index, row in enumerate(rows):
            depth = len(row.text) - len(row.text.lstrip())
            while heads and heads[-1][0] >= depth:
                self._ends[heads.pop()[1]] = index
            self._parents.append(heads[-1][1] if heads else None)
            if row.text.strip():
                heads.append((depth, index))
        self._changes: Counter[tuple[str, str]] = Counter(
            (row.mark, self._plain(at)) for at, row in enumerate(rows) if row.mark != " "
        )

    def alarms(self, changed: Sequence[int]) -> Iterator[tuple[int, str]]:
        known = {source for row in self._rows if row.mark != "+" for source in _sources(row.text)}
        is_new_file = all(row.mark == "+" for row in self._rows)
        for index in changed:
            row = self._rows[index]
            if row.mark == "+" and (new := _sources(row.text) - known):
                yield index, "a new host or source"
                if is_new_file:  # one example of each is enough
                    known |= new
            elif _pins(row.text) and not (_MANIFEST_HASH.fullmatch(row.text) or self._is_upgrade(index)):
                yield index, "a hash or an address changes, though no version does"
            elif row.mark == "+" and (old := self._old_homes(self._block(index))) and _homes(row.text) - old:
                yield index, "a new host or source"

    def moves(self, changed: Sequence[int]) -> Iterator[_Move]:
        """Old and new rows for the same download: its file's name and its hashes stay."""
        downloads: dict[object, dict[str, list[tuple[int, str]]]] = defaultdict(lambda: {"-": [], "+": []})
        for index in changed:
            row = self._rows[index]
            if len(urls := [url[0] for url in _URL.finditer(row.text)]) == 1:
                hashes = (hashed[0] for hashed in _HASH.finditer(row.text))
                downloads[urls[0].rpartition("/")[2], *hashes][row.mark].append((index, urls[0]))
        for sides in downloads.values():
            for (old, old_url), (new, new_url) in zip(sides["-"], sides["+"], strict=False):
                yield _Move((old, new), _without_common_end(old_url, new_url))

    def telling(self, changed: Sequence[int]) -> Iterator[int]:
        """The rows that say more than a hash does. Of a list of downloads, the first stands for all."""
        downloads = set()
        for index in changed:
            row = self._rows[index]
            if _URL.search(row.text):
                if row.mark == "+" and self._block(index) not in downloads:
                    downloads.add(self._block(index))
                    yield index
            elif self._has_version(index) or (re.search(r"\w", row.text) and not _HASH.search(row.text)):
                yield index

    def is_version(self, index: int) -> bool:
        return self._has_version(index) and not _pins(self._rows[index].text)

    def names(self, index: int) -> list[int]:
        """The rows that say which package a row is about."""
        parent = self._parents[index]
        earlier = range(index, max(self._block(index).start, index - _NAME_ROWS) - 1, -1)
        named = (at for at in earlier if self._parents[at] == parent and _NAME.match(self._rows[at].text))
        return [at for at in (parent, next(named, None)) if at is not None]

    def in_entry(self, index: int) -> list[int]:
        """A row, with its package's name and version."""
        version = index if self._has_version(index) else self._first_version(self._entry(index))
        return [index, *self.names(index), *([] if version is None else [version, *self.names(version)])]

    def _is_upgrade(self, index: int) -> bool:
        """Whether the row's package comes, goes or changes its version, which explains a new hash."""
        if not self._has_version(index):
            return self._is_bumped(self._entry(index))
        opposite = "-" if self._rows[index].mark == "+" else "+"
        return not self._changes[opposite, self._plain(index)]

    def _bumped(self, entry: range) -> bool:
        """Only the entry's own version counts, not that of something it depends on."""
        versions = list(filter(self._has_version, entry))
        own = [at for at in versions if at == entry.start or _OWN_VERSION.match(self._plain(at))] or versions
        sides = [{self._plain(at) for at in own if self._rows[at].mark == mark} for mark in "+-"]
        return sides[0] != sides[1] or (not versions and len({self._rows[at].mark for at in entry}) == 1)

    def _entry(self, index: int) -> range:
        """The smallest block around a row that names a version."""
        while self._first_version(self._block(index)) is None and (parent := self._parents[index]):
            index = parent
        return self._block(index)

    def _block(self, index: int) -> range:
        """The rows under a row's parent, or else those between two blank lines."""
        if (parent := self._parents[index]) is not None:
            return range(parent, self._ends[parent])
        after = bisect_left(self._blanks, index)
        return range(self._blanks[after - 1] + 1, self._blanks[after])


def _pins(text: str) -> bool:
    return bool(_HASH.search(text) or _URL.search(text))


def _sources(text: str) -> set[tuple[str, str]]:
    """Each host with its key, since a host that serves a funding page is new as a place to download from."""
    return {("".join(re.findall(r"\w+", text[: url.start()])[-1:]), url[1]) for url in _URL.finditer(text)}


def _homes(text: str) -> set[str]:
    """Each host with the first name after it, which on a shared host is the owner or the package."""
    starts = ((url[1], url[0].removeprefix(url[1]).lstrip("/").partition("/")) for url in _URL.finditer(text))
    return {f"{host}/{_VERSION.sub('', _HASH.sub('', first))}" for host, (first, _, _) in starts}


def _without_common_end(old: str, new: str) -> tuple[str, str]:
    before, after = old.split("/"), new.split("/")
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    return "/".join(before), "/".join(after)


def _without_hash(row: Line, *, keep_hosts: bool) -> Line:
    """Cut, not edited, so that what is shown can be quoted."""
    last_host = max((url.end(1) for url in _URL.finditer(row.text)), default=0)
    if not (hashed := _HASH.search(row.text, last_host if keep_hosts else 0)):
        return row
    return row._replace(text=row.text[: hashed.start()] + (hashed["algorithm"] or "") + CUT)


def _exhibits(path: str, rows: Sequence[Line], why: str, limit: int, line_chars: int) -> Iterator[Evidence]:
    if not rows:
        yield Evidence(kind="hunk", path=path, text=f"{path}: no package or version changes", why=why)
    chars = min(line_chars, limit // 2)
    step = max(1, limit // (chars + 15))
    for at in range(0, len(rows), step):
        piece = rows[at : at + step]
        start, end = extent(piece)
        text = render(piece, range(len(piece)), chars)
        yield Evidence(kind="hunk", path=path, text=text, start=start, end=end, why=why)
