"""The names by which a changed file reaches the rest of the repository."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice
from typing import NamedTuple

from pr_debate.change.types import FileDiff
from pr_debate.discovery import paths, syntax
from pr_debate.discovery.syntax import Definition, Outline
from pr_debate.discovery.view import LINE_CHARS, Lines, View

UNKNOWN = "?"  # the receiver of a name that follows an expression
WORD = re.compile(r"[^\W\d]\w*")
SEARCHABLE = re.compile(r"\w+(?:-\w+)*")  # a word, or a file's stem such as `user-store`
COMMENT = re.compile(r"\s*(?:#(?![a-z\[])|//|/\*|\* |<!--)")
_COMPOUND = re.compile(r"[^\W_][_-]+[^\W_]|[a-z][A-Z]")
_REFERENCE = re.compile(r"\b[A-Z]\w+|\b[^\W\d]\w*(?=!?\(|<\w|::)|(?:(?<=\.)|(?<=->))[^\W\d]\w*")
_RECEIVER = re.compile(r"(?:(?<![\w.])(\w+))?(?:\??(?<!\.)\.|->|::)\Z")
_STRING = re.compile(r"\"[^\"]*\"|'[^']*'")
_KEY_STRING = re.compile(r"(?<=[\"'])[\w.:/-]+(?=[\"'])")  # a string that is a name, not a sentence
_SYMBOL = re.compile(r"(?<![\w:]):(\w+)")  # Ruby's
_ATTRIBUTE = re.compile(r"(?:\bself\.|\bthis(?:\.|->)|@)(\w+) *(?::[^=\n]+)?=(?!=)")
_EXPORTS = re.compile(r"^(?:module\.exports = |export )\{(.*)\}", re.MULTILINE)
_DASHED = re.compile(r"[^\W\d]\w*(?:-\w+)+")
# What a line of configuration or of a schema declares: `pool-size: 5`, `mail.host=a`, `email TEXT`.
_DECLARED = re.compile(r"^[ \t\"'`.-]*+([\w.-]++)[\"'`]?(?: *[:=({]| +[A-Z])", re.MULTILINE)
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]*\w\.[A-Za-z]\w{0,9}(?![\w(])")
_CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct", "new")
_MOST_LOST = 10  # names, in one file
# Keywords, and what is so common in every code base that finding it says nothing.
_COMMONPLACE = """
    __init__ self this super new init main constructor initialize def func function if elif for while switch
    catch return await async assert not and len str int float bool list dict set tuple type range print
    isinstance append make string require import sizeof typeof default exports prototype length true false
    none null nil some err error exception object tostring valueof equals hashcode foreach indexof startswith
    endswith tolowercase touppercase hasownproperty isempty to_string to_s"""
_EVERYWHERE = frozenset(_COMMONPLACE.split())


class Tie(Enum):
    """What the change did with a name: how much that matters, and how to say it."""

    REMOVED = (10.0, "which the change removes")
    RENAMED = (10.0, "which the change renames")
    RESIGNED = (8.0, "whose signature changes")
    MOVED = (6.0, "a file that the change moves or deletes")
    RESHAPED = (5.0, "whose interface changes")
    CHANGED = (4.0, "which changes")
    CALLED = (3.5, "which changed lines use")
    KEY = (3.5, "a name that the change adds or removes")
    OWNER = (2.0, "whose members change")
    ADDED = (1.5, "which the change adds")

    def __init__(self, weight: float, phrase: str) -> None:
        self.weight, self.phrase = weight, phrase


BREAKING = (Tie.REMOVED, Tie.RENAMED, Tie.RESIGNED)


class Name(NamedTuple):
    word: str
    tie: Tie
    owner: str = ""
    signature: str = ""  # before the change
    # Of a name that is used: `a` in `a.name`, or "" if it stands alone.
    receivers: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Reach:
    """What one changed file did with which names."""

    path: str
    names: Sequence[Name] = ()
    files: Sequence[str] = ()  # file names that its changed lines spell out
    words: frozenset[str] = frozenset()  # all on its changed lines


def is_distinctive(word: str) -> bool:
    """A compound such as `max_retries` rarely means two things, as `get` does."""
    return bool(_COMPOUND.search(word))


def reach(view: View, file: FileDiff, outline: Outline) -> Reach:
    head, base = view.lines("head", file.path) or (), view.before(file.path)
    added = {line.new: head[line.new - 1] or "" for line in file.lines("+") if line.new}
    removed = {line.old: base[line.old - 1] or "" for line in file.lines("-") if line.old and base}
    before = syntax.outline(view.base_path(file.path), base)
    now, then = _code(added), _code(removed)
    names = list(_defined(_touched(outline, added), _touched(before, removed), outline, before))
    if file.status in ("deleted", "renamed"):
        names.append(Name(paths.stem(view.base_path(file.path)), Tie.MOVED))
    if syntax.family(file.path):
        code = _STRING.sub('""', now)
        arrived = {name.word for name in names if name.tie is Tie.ADDED}
        used = _receivers(code)
        names += [
            Name(word, Tie.CALLED, receivers=frozenset(used[word])) for word in used if word not in arrived
        ]
        now_keys, then_keys = (_keys(text, file.path) for text in (now, then))
        declared = _DASHED.findall(then_keys)
    else:
        now_keys, then_keys = now, then
        declared = SEARCHABLE.findall(" ".join(_DECLARED.findall(then)))
    if not paths.is_prose(file.path):
        keys = set(WORD.findall(now_keys)), set(WORD.findall(then_keys))
        # In code only a name that comes or goes is news; in configuration, a new value is too.
        news = keys[0] ^ keys[1] if syntax.family(file.path) else keys[0] | keys[1]
        names += [Name(word, Tie.KEY) for word in sorted(news) if is_distinctive(word)]
        names += [Name(word, Tie.KEY) for word in _lost(declared, head)]
    useful = [name for name in names if len(name.word) > 2 and name.word.lower() not in _EVERYWHERE]
    # With a capital, as in Go's `New` or `List`, it is the project's own, if a weak clue.
    useful += [
        name._replace(tie=Tie.RESHAPED)
        for name in names
        if name.tie in BREAKING and name.word.istitle() and name.word.lower() in _EVERYWHERE
    ]
    # A word keeps only its strongest tie, so that no place is counted twice for it.
    strongest: dict[str, Name] = {}
    for name in sorted(useful, key=lambda name: (-name.tie.weight, not is_distinctive(name.word))):
        strongest.setdefault(name.word, name)
    return Reach(
        path=file.path,
        # To a search, `$` is no part of a word.
        names=[name._replace(word=name.word.strip("$") or name.word) for name in strongest.values()],
        files=list(dict.fromkeys(_FILE_NAME.findall(f"{now}\n{then}"))),
        words=frozenset(WORD.findall(f"{now}\n{then}")),
    )


def _receivers(code: str) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for name in _REFERENCE.finditer(code):
        receiver = _RECEIVER.search(code, max(0, name.start() - 60), name.start())
        found.setdefault(name[0], set()).add((receiver[1] or UNKNOWN) if receiver else "")
    return found


def _code(lines: dict[int, str]) -> str:
    return "\n".join(text[:LINE_CHARS] for text in lines.values() if not COMMENT.match(text))


def _keys(code: str, path: str) -> str:
    """The names that code gives without a definition: strings, symbols, attributes and exports."""
    patterns = (_KEY_STRING, _ATTRIBUTE, _SYMBOL if syntax.family(path) == "ruby" else _EXPORTS)
    return " ".join(key for pattern in patterns for key in pattern.findall(code))


def _lost(words: Sequence[str], head: Lines) -> list[str]:
    """The words that a surviving file no longer has. Even a plain one is then worth a search."""
    text = "\n".join(filter(None, head)) if words else ""
    kept = set(SEARCHABLE.findall(text))
    lost = (word for word in dict.fromkeys(words) if text and word not in kept and WORD.match(word))
    return list(islice(lost, _MOST_LOST))


def _touched(outline: Outline, lines: dict[int, str]) -> list[Definition]:
    """The innermost named definition of each changed line."""
    chains = (
        [each for each in outline.around(line) if each.name] for line, text in lines.items() if text.strip()
    )
    return list(dict.fromkeys(chain[-1] for chain in chains if chain))


def _defined(
    new: Sequence[Definition], old: Sequence[Definition], head: Outline, base: Outline
) -> Iterator[Name]:
    """Compares the definitions that changed lines touch with their namesakes on the other side."""
    now, then = _signatures(head), _signatures(base)
    arrivals = {
        (each.owner, each.signature.replace(each.name, "", 1)) for each in new if each.title not in then
    }
    functions = {
        each.name for each in head.definitions if each.kind == "function" and each.name != each.owner
    }
    for each in (*old, *new):
        if each.title not in now:
            renamed = each.signature and (each.owner, each.signature.replace(each.name, "", 1)) in arrivals
            tie = Tie.RENAMED if renamed else Tie.REMOVED
        elif each.title not in then:
            tie = Tie.ADDED
        else:
            tie = Tie.CHANGED if then[each.title] <= now[each.title] else Tie.RESIGNED
        yield Name(each.name.rstrip("?!="), tie, each.owner, min(then.get(each.title, {""})))
        if each.owner and each.owner not in functions:
            yield Name(each.owner, _owners_tie(each.name, tie))


def _owners_tie(member: str, tie: Tie) -> Tie:
    """A member's users are found through its type too, as `get` is in every file."""
    if member in _CONSTRUCTORS and tie is not Tie.ADDED:
        return tie
    return Tie.RESHAPED if tie in BREAKING else Tie.OWNER


def _signatures(outline: Outline) -> dict[str, set[str]]:
    """Overloads give one title several signatures."""
    found: dict[str, set[str]] = {}
    for each in outline.definitions:
        found.setdefault(each.title, set()).add(each.signature)
    return found
