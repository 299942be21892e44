"""Finds the code outside a change that bears on it, and fits the best of it to a budget."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from posixpath import dirname

from pr_debate.change.search import TOO_SLOW
from pr_debate.change.types import Change, Line
from pr_debate.discovery import mentions, parts, paths, syntax
from pr_debate.discovery.names import SEARCHABLE, WORD, Reach, Tie, is_distinctive
from pr_debate.discovery.ranking import Candidate, Ranking
from pr_debate.discovery.types import Evidence, Lead
from pr_debate.discovery.view import render, rows_in, view_of

_SEARCH_CHARS = 10_000  # of all the names that one search looks for
_MOST_LEADS = 40  # in one part
_MOST_TRIES = 60  # places in one part whose file is opened
_WORTH_SHOWING = 1.0
_WORTH_LISTING = 0.25
_EXHIBIT_OVERHEAD = 100  # characters that a heading takes in a prompt
_DEFINITION_LINES = 30
_USE_LINES = 14  # a user this short is shown whole
_NEARBY = 3
_LINE_CHARS = 200


class Explorer:
    """Searches once for the whole change. Only a file that is about to be shown or listed is parsed."""

    def __init__(self, change: Change, files: Sequence[Reach]) -> None:
        self.gaps: list[str] = []
        self._view = view_of(change)
        self._files = {file.path: file for file in files}
        self._outline = lru_cache(64)(lambda path: syntax.outline(path, self._view.lines("head", path)))
        try:
            found = mentions.find(change.head, _homes(files), self._view.left_out)
        except ValueError as error:
            found = {}
            cause = "It took too long." if str(error) == TOO_SLOW else error
            self.gaps.append(f"The search for code that the change affects failed. {cause} Run it anew.")
        self._ranking = Ranking(change, found)

    def explore(self, exhibits: Sequence[Evidence], room: int) -> tuple[list[Evidence], list[Lead]]:
        """For one part: what fits in `room` characters, and leads to the best of the rest."""
        shown: dict[str, set[int]] = {}
        for exhibit in exhibits:
            shown.setdefault(exhibit.path, set()).update(row.new for row in rows_in(exhibit.text) if row.new)
        places = _merged(self._places(exhibits, shown))
        evidence = []
        leads: list[Lead] = []
        tries = _MOST_TRIES
        for place in places:
            if place.score < _WORTH_LISTING or (len(leads) == _MOST_LEADS and place.score < _WORTH_SHOWING):
                break
            seen = shown.setdefault(place.path, set())
            if place.line in seen:
                continue
            if place.score >= _WORTH_SHOWING and tries and room > 2 * _EXHIBIT_OVERHEAD:
                tries -= 1
                numbers = [number for number in self._window(place) if number not in seen]
                if not numbers:
                    continue
                item = self._exhibit(place, numbers)
                if len(item.text) + _EXHIBIT_OVERHEAD <= room:
                    room -= len(item.text) + _EXHIBIT_OVERHEAD
                    seen.update(numbers)
                    evidence.append(item)
                    continue
            if len(leads) < _MOST_LEADS:
                leads.append(self._lead(place))
        return evidence, [lead for lead in leads if lead.line not in shown[lead.path]]

    def _places(self, exhibits: Sequence[Evidence], shown: dict[str, set[int]]) -> Iterator[Candidate]:
        # A large file is spread over several parts, and each gets only what concerns its own lines.
        words = {word for exhibit in exhibits for word in WORD.findall(f"{exhibit.why} {exhibit.text}")}
        for path in dict.fromkeys(exhibit.path for exhibit in exhibits):
            origin = self._files[path]
            places = list(self._ranking.of_file(origin))
            for name in origin.names:
                if words.issuperset(WORD.findall(name.word)) or name.tie in (
                    Tie.OWNER,
                    Tie.RESHAPED,
                    Tie.MOVED,
                ):
                    places += self._ranking.of_name(origin, name, shown)
            standing = parts.standing(path) ** 0.5
            # Falling scores keep one busy file from taking the room of all the others.
            for rank, place in enumerate(sorted(places, key=lambda place: -place.score)):
                yield place._replace(score=place.score * standing / (1 + rank / 20))

    def _window(self, place: Candidate) -> list[int]:
        """The lines that show a place. There are none if it is not what the search took it for."""
        lines = self._view.lines("head", place.path) or ()
        if place.line > len(lines) or place.word not in (lines[place.line - 1] or ""):
            return []
        if place.kind == "file":
            binary = any("\0" in (line or "") for line in lines[:_DEFINITION_LINES])
            return [] if binary else list(range(1, min(len(lines), _DEFINITION_LINES) + 1))
        outline = self._outline(place.path)
        around = outline.around(place.line)
        if place.kind == "definition" and outline.definitions:
            defined = next((each for each in around if each.name.rstrip("?!=") == place.word), None)
            if defined is None:
                return []
            first, last = defined.start, min(defined.end, defined.line + _DEFINITION_LINES)
        elif whole := outline.whole(place.line, _USE_LINES):
            first, last = whole.start, whole.end
        else:
            first, last = max(1, place.line - _NEARBY), min(len(lines), place.line + _NEARBY)
        return sorted({*(each.line for each in around if each.name), *range(first, last + 1)})

    def _lead(self, place: Candidate) -> Lead:
        """A short definition is named whole, as it would have been shown, so that one read is enough."""
        whole = self._outline(place.path).whole(place.line, _USE_LINES) if place.word else None
        span = (whole.start, whole.end) if whole and whole.start < whole.end else None
        return Lead(path=place.path, line=place.line, why=place.why, span=span)

    def _exhibit(self, place: Candidate, numbers: Sequence[int]) -> Evidence:
        lines = self._view.lines("head", place.path) or ()
        rows = [Line(" ", None, number, lines[number - 1] or "") for number in numbers]
        file = self._view.files.get(place.path)
        edited = file and not {line.new for line in file.lines("+")}.isdisjoint(numbers)
        return Evidence(
            kind=place.kind,
            path=place.path,
            text=render(rows, range(len(rows)), _LINE_CHARS),
            start=numbers[0],
            end=numbers[-1],
            why=place.why + ("; its own changes are in another part" if edited else ""),
        )


def _merged(places: Iterable[Candidate]) -> list[Candidate]:
    """Best first. A place that several changed files lead to counts for more, at most double."""
    same: dict[tuple[str, int], list[Candidate]] = {}
    for place in sorted(places, key=lambda place: -place.score):
        same.setdefault((place.path, place.line), []).append(place)
    merged = (
        group[0]._replace(score=sum(place.score / 2**rank for rank, place in enumerate(group[:8])))
        for group in same.values()
    )
    return sorted(merged, key=lambda place: (-place.score, place.path, place.line))


def _homes(files: Sequence[Reach]) -> dict[str, str]:
    """The names most worth a search, each with its folder. A file's later names count for less."""
    ranked = []
    for file in files:
        standing, folder = parts.standing(file.path), dirname(file.path)
        for index, name in enumerate(file.names):
            worth = standing * name.tie.weight * (1 if is_distinctive(name.word) else 0.6) / (1 + index / 20)
            ranked.append((worth, name.word, folder))
        # Who names a file is likely to mean its symbols.
        if syntax.family(file.path):
            ranked.append((standing, paths.stem(file.path), folder))
    homes: dict[str, str] = {}
    room = _SEARCH_CHARS
    for _, word, folder in sorted(ranked, key=lambda entry: -entry[0]):
        if word not in homes and len(word) <= room and SEARCHABLE.fullmatch(word):
            homes[word] = folder
            room -= len(word)
    return homes
