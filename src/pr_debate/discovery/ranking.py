"""Ranks the places in a repository that bear on one changed file."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from posixpath import basename, dirname, join, normpath
from typing import Literal, NamedTuple

from pr_debate.change.types import Change
from pr_debate.discovery import paths, syntax
from pr_debate.discovery.mentions import Mention
from pr_debate.discovery.names import WORD, Name, Reach, Tie
from pr_debate.discovery.namesakes import Namesakes
from pr_debate.discovery.view import view_of

_PLACES_PER_NAME = 10
_PLACES_PER_FILE = 2  # for one name
_SURE = 0.75
_ROLES = {"call": 1.0, "use": 0.7, "aside": 0.25}
_GONE = (Tie.REMOVED, Tie.RENAMED, Tie.MOVED)


class Candidate(NamedTuple):
    score: float
    path: str
    line: int
    kind: Literal["definition", "use", "test", "file"]
    why: str
    word: str = ""


class Ranking:
    def __init__(self, change: Change, mentions: Mapping[str, Sequence[Mention]]) -> None:
        self._is_noise = cache(view_of(change).is_noise)
        self._namesakes = Namesakes(change, mentions)
        self._mentions = mentions
        self._by_name: dict[str, list[str]] = {}
        self._tests: dict[str, list[str]] = {}
        for path in change.head.paths():
            self._by_name.setdefault(basename(path), []).append(path)
            if syntax.family(path) and paths.is_test(path):
                self._tests.setdefault(paths.stem(path).lower(), []).append(path)

    def of_name(self, origin: Reach, name: Name, shown: Mapping[str, set[int]]) -> Iterator[Candidate]:
        """The best places for one name, each counting for less than the one before."""
        mentions = (self._namesakes.definitions if name.tie is Tie.CALLED else self._mentions).get(
            name.word, ()
        )
        nearness = cache(lambda path: self._namesakes.likelihood(origin.path, name, path))
        # A file with a definition of its own probably means that one.
        rivals = {each.path for each in self._namesakes.definitions.get(name.word, ())} - {origin.path}
        places = []
        for mention in mentions:
            if mention.line not in shown.get(mention.path, ()) and nearness(mention.path):
                weight, why = self._bearing(origin, name, mention)
                test = paths.is_test(mention.path)
                kind: Literal["definition", "use", "test"] = "test" if test else "use"
                if mention.role == "definition":
                    kind = "definition"
                    if name.tie is Tie.CALLED and "" not in name.receivers and nearness(mention.path) < _SURE:
                        why = f"defines a `{name.word}`, perhaps the one that changed lines use"
                elif mention.path in rivals:
                    weight *= 0.3
                score = name.tie.weight * weight * nearness(mention.path) * (0.6 if test else 1)
                places.append(Candidate(score, mention.path, mention.line, kind, why, name.word))
        taken: Counter[str] = Counter()
        fall = 1 if name.tie is Tie.CALLED else 0.3  # a call means one definition, but has many callers
        for place in sorted(places, key=lambda place: -place.score):
            if taken[place.path] < _PLACES_PER_FILE and not self._is_noise(place.path):
                yield place._replace(score=place.score / (1 + fall * taken.total() + taken[place.path]))
                taken[place.path] += 1
            if taken.total() == _PLACES_PER_NAME:
                break

    def of_file(self, origin: Reach) -> Iterator[Candidate]:
        """The files that changed lines name, and the tests that are named after the changed file."""
        for named in origin.files:
            tail = "/" + named.lstrip("./")
            found = [path for path in self._by_name.get(basename(named), ()) if f"/{path}".endswith(tail)]
            beside = normpath(join(dirname(origin.path), named))
            found = [beside] if beside in found else found
            for path in self._closest(origin.path, found):
                score = 5 / math.sqrt(len(found)) * (0.2 if paths.is_prose(path) else 1)
                yield Candidate(score, path, 1, "file", f"named by a changed line of {origin.path}")
        if syntax.family(origin.path) and not paths.is_test(origin.path):
            for path in self._closest(origin.path, self._tests.get(paths.stem(origin.path).lower(), ())):
                yield Candidate(1, path, 1, "test", f"tests {origin.path}, by its name")

    def _bearing(self, origin: Reach, name: Name, mention: Mention) -> tuple[float, str]:
        """How much one line says about the name, and in which words."""
        word = f"`{name.word}`"
        if mention.role != "definition":
            # Even an import breaks once its target is gone.
            weight = max(_ROLES[mention.role], 0.6 if name.tie in _GONE else 0)
            if name.tie is Tie.KEY:  # one that is everywhere belongs to no one
                weight *= min(1, 5 / len(self._namesakes.mentioning[name.word])) ** 0.5
            return weight, f"{'calls' if mention.role == 'call' else 'mentions'} {word}, {name.tie.phrase}"
        if name.tie is Tie.CALLED:
            return 1, f"defines {word}, {name.tie.phrase}"
        if mention.path == origin.path:
            return 0.4, f"defines {word}, {name.tie.phrase}"
        # An override or a sibling implementation may have to change in step, the more so if it looks alike.
        old, other = set(WORD.findall(name.signature)), set(WORD.findall(mention.text))
        alike = len(old & other) / max(1, len(old | other))
        weight = 0.4 + alike if name.tie in (Tie.RESIGNED, Tie.RENAMED) else 0.2 + alike / 3
        return weight, f"defines a namesake of {word}, {name.tie.phrase}"

    def _closest(self, origin: str, candidates: Sequence[str]) -> list[str]:
        folders = set(origin.split("/")[:-1])
        nearest = sorted(candidates, key=lambda path: len(folders.symmetric_difference(path.split("/")[:-1])))
        return list(islice((path for path in nearest if path != origin and not self._is_noise(path)), 2))
