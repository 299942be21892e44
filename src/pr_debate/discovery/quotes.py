"""Finds a quotation in lines of text: lenient on layout, strict on content."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, islice
from typing import NamedTuple

from pr_debate.discovery.view import CUT, Lines

# Scripts from U+2E80 on mostly put no space between words, so there each character is a token.
_TOKEN = re.compile(r"[^\W\u2e80-\U0010ffff]+|\S")
_FENCED = re.compile(r"(?:(`{3,9}|~{3,9})[\w+#. -]*\n|(`{1,9}))(.*?)(?:\1|\2)", re.DOTALL)
_PREFIXES = (
    re.compile(r"[ \t]*(?:[^\s|]+:)?\d+ ?([+-]?) ?\|"),  # the gutter of evidence and tools
    re.compile(r"([+-])"),
    re.compile(r"[ \t]*([+-])"),
)
_MOST_MATCHES = 10_000


class Reading(NamedTuple):
    """One way to understand what a model wrote."""

    text: str
    marks: frozenset[str] = frozenset()


class Match(NamedTuple):
    first: int  # indexes of lines
    last: int
    whole: bool  # it covers these lines entirely


def readings(quote: str) -> list[Reading]:
    """The quotation as given, then without its fence, its gutter and its diff marks."""
    texts = [quote]
    if fenced := _FENCED.fullmatch(quote.strip()):
        texts.append(fenced[3])
    found = [Reading(text) for text in texts]
    lines = [line.removesuffix(CUT) for line in texts[-1].split("\n") if not line.startswith("@@ -")]
    found += [_without(prefix, lines) for prefix in _PREFIXES]
    return [reading for reading in dict.fromkeys(found) if any(char.isalnum() for char in reading.text)]


def column(line: str, quote: str) -> int:
    """Where in `line` a quotation begins; 0 if it is not there."""
    spaced = _spaced(line) + " "
    for reading in readings(quote):
        if (at := spaced.find(_spaced(reading.text.strip().split("\n")[0]) + " ")) >= 0:
            return next(islice(_TOKEN.finditer(line), spaced.count(" ", 0, at), None)).start()
    return 0


def _without(prefix: re.Pattern[str], lines: Iterable[str]) -> Reading:
    marks: set[str] = set()
    rest = []
    for line in lines:
        match = prefix.match(line)
        marks.update(filter(None, match.groups()) if match else ())
        rest.append(line[match.end() :] if match else line)
    return Reading("\n".join(rest), frozenset(marks))


def _spaced(text: str) -> str:
    tokens = _TOKEN.findall(text)
    return " " + " ".join(tokens) if tokens else ""


class QuotableLines:
    """Lines with one space before every token, so that a plain search matches whole tokens only."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._spaced = [" \n" if line is None else _spaced(line) for line in lines]  # no quote spans a \n
        self._starts = list(accumulate(map(len, self._spaced), initial=0))
        self._all = "".join(self._spaced) + " "

    def find(self, quote: str) -> list[Match]:
        needle = _spaced(quote)
        matches: list[Match] = []
        start = self._all.find(needle + " ") if needle else -1
        while start >= 0 and len(matches) < _MOST_MATCHES:
            end = start + len(needle)
            first, last = bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1) - 1
            matches.append(Match(first, last, start == self._starts[first] and end == self._starts[last + 1]))
            start = self._all.find(needle + " ", start + 1)
        return matches

    def copies(self, code: str) -> list[Match]:
        return [match for match in self.find(code) if match.whole]

    def code(self, match: Match) -> str:
        return "\n".join(line or "" for line in self._lines[match.first : match.last + 1])

    def nearest(self, line: str) -> int | None:
        """The index of the line that is most like `line`, if any is much like it."""
        wanted = set(_TOKEN.findall(line))

        def likeness(index: int) -> float:
            tokens = set(self._spaced[index].split())
            return sum(map(len, wanted & tokens)) / max(1, sum(map(len, wanted | tokens)))

        best = max(range(len(self._spaced)), key=likeness, default=None)
        return best if best is not None and likeness(best) >= 0.25 else None
