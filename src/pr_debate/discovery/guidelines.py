"""The rules that a team keeps for its coding tools: finding them, and choosing those for some files."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pr_debate.change.content import is_mostly_text
from pr_debate.change.patterns import matches
from pr_debate.errors import UsageError
from pr_debate.prose import CODE_SPAN
from pr_debate.record import Record
from pr_debate.text import decode_text

ROOM = 12_000  # characters, in one turn
_BESIDE_CODE = ("REVIEW.md", "AGENTS.md", "CLAUDE.md")
_COPILOT, _INSTRUCTIONS = ".github/copilot-instructions.md", ".github/instructions/"
_FOR_ALL = (_COPILOT, ".claude/CLAUDE.md")
_MOST_FOLLOWED = 20  # files reached from one
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)?---[ \t]*(?:\n|$)", re.DOTALL)
_APPLY_TO = re.compile(r"^applyTo:(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_GLOB = re.compile(r"""(?:\{[^{}]*\}|\[[\w!^-]+\]|[^\s,'"\[\]])+""")
_COMMENT = re.compile(r"\s#.*")
_POINTER = re.compile(r"(?<!\S)@([\w./-]*\w)|\]\(([\w./-]+\.md)(?:#[^)]*)?\)")

Read = Callable[[str], bytes | None]


class Guideline(Record):
    path: str
    text: str
    folder: str = ""  # it holds for the files below this
    patterns: tuple[str, ...] = ()  # or, if there are any, for the files that these match
    linked: bool = False  # a rule only points to it, and it may be long and hold no rule

    def holds_for(self, paths: Iterable[str]) -> bool:
        if self.patterns:
            with suppress(UsageError):  # it was written for another tool, so it must not stop a review
                return any(matches(self.patterns, path) for path in paths)
            return False
        return not self.folder or any(path.startswith(f"{self.folder}/") for path in paths)


class Chosen(NamedTuple):
    given: list[Guideline]
    cut: list[str]  # the paths of those that were shortened or left out


def is_usual(path: str) -> bool:
    instructions = path.startswith(_INSTRUCTIONS) and path.endswith(".instructions.md")
    return instructions or path == _COPILOT or posixpath.basename(path) in _BESIDE_CODE


def usual(paths: Iterable[str], read: Read) -> list[Guideline]:
    """All that lie where coding tools keep them."""
    found: list[Guideline] = []
    for path in sorted(filter(is_usual, paths), key=lambda path: (not path.endswith(_BESIDE_CODE[0]), path)):
        if path.startswith(_INSTRUCTIONS):
            # Without `applyTo`, Copilot applies such a file only when it is asked to.
            patterns = _apply_to(decode_text(read(path) or b""))
            found += [
                each.model_copy(update={"patterns": patterns}) for each in _texts(path, read) if patterns
            ]
        else:
            folder = "" if path in _FOR_ALL else posixpath.dirname(path)
            found += [each.model_copy(update={"folder": folder}) for each in _texts(path, read)]
    return found


def named(paths: Iterable[str], read: Read) -> list[Guideline]:
    """Those that a team has named hold for all files."""
    return [each for path in paths for each in _texts(path, read)]


def choose(guidelines: Sequence[Guideline], paths: Collection[str]) -> Chosen:
    """Those that hold for `paths`, each text once, while they fit: the nearest first, linked ones last."""
    holding = [guideline for guideline in guidelines if guideline.holds_for(paths)]
    holding.sort(
        key=lambda each: (len(each.folder) and each.folder.count("/") + 1, bool(each.patterns)), reverse=True
    )
    holding.sort(key=lambda each: each.linked)
    chosen, room, seen = Chosen([], []), ROOM, set()
    for guideline in holding:
        if (text := guideline.text.strip()) in seen:
            continue
        seen.add(text)
        if room:
            chosen.given.append(guideline.model_copy(update={"text": text[:room]}))
        if len(text) > room:
            chosen.cut.append(guideline.path)
        room = max(0, room - len(text))
    return chosen


def _texts(first: str, read: Read) -> Iterator[Guideline]:
    """A file and those that it links or imports. `read` knows only the repository."""
    paths, linked = [first], {first: False}
    for path in paths:
        text = decode_text(read(path) or b"")
        if path.startswith(_INSTRUCTIONS) and (front := _FRONT_MATTER.match(text)):
            text = text[front.end() :]
        # A symlink reads as its target's name.
        if len(text.split()) == 1 and (target := _resolve(text.strip(), path, read)):
            reached = [(target, False)]
        else:
            if text.strip() and is_mostly_text(text.encode()):
                yield Guideline(path=path, text=text.replace("\0", ""), linked=linked[path])
            reached = [
                (target, bool(link))
                for imported, link in _POINTER.findall(CODE_SPAN.sub("", text))
                if (target := _resolve(imported or link, path, read))
            ]
        for target, by_link in reached:
            if target not in linked and len(paths) < _MOST_FOLLOWED:
                paths.append(target)
                linked[target] = by_link or linked[path]


def _resolve(name: str, origin: str, read: Read) -> str | None:
    if len(name) > 200 or "\0" in name:
        return None
    places = (posixpath.join(posixpath.dirname(origin), name), name)
    inside = (posixpath.normpath(place).lstrip("/") for place in places)
    return next((path for path in inside if not path.startswith("..") and read(path) is not None), None)


def _apply_to(text: str) -> tuple[str, ...]:
    """As gitignore patterns. It is not read as YAML, which refuses the usual unquoted `**/*.py`."""
    front = _FRONT_MATTER.match(text)
    value = _APPLY_TO.search(front[1] or "") if front else None
    globs = _GLOB.findall(_COMMENT.sub("", value[1])) if value else []
    return tuple(pattern for glob in globs if glob != "-" for pattern in _without_braces(glob))[:100]


def _without_braces(glob: str) -> list[str]:
    if not (braces := re.search(r"\{([^{}]*)\}", glob)) or glob.count("{") > 3:
        return [glob.removeprefix("./").replace("\\", "/")]
    before, after = glob[: braces.start()], glob[braces.end() :]
    return [each for word in braces[1].split(",") for each in _without_braces(before + word.strip() + after)]
