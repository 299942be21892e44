"""Where a repository mentions given names. One search serves all of them, and nothing is parsed."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from pr_debate.change.types import Hit, Snapshot
from pr_debate.discovery import syntax
from pr_debate.discovery.names import COMMENT, SEARCHABLE, WORD
from pr_debate.discovery.view import LINE_CHARS

_MOST_HITS = 20_000
_ROUNDS = 3
_MOST_FOLDERS = 6

_IMPORT = re.compile(r"\s*(?:import|from|use|using|#include|export \{)\s|.*\brequire\(")
_KEYWORD = re.compile(
    r"(?:\b(?:def|fn|func|function|class|struct|enum|union|interface|trait|type|module|record)|#define"
    r"|macro_rules!|^(?:export |pub(?:\(\w+\))? )?(?:const|let|var|static))[ *&]+(?:self\.|\([^()]*\) )?$"
)
_TYPED = re.compile(r"\s*(?!(?:return|new|await|else|throw|case|yield|delete)\b)\w[\w<>\[\],:?*& ]*[ *&:]")
_METHOD = re.compile(r"\s*(?:(?:async|static|public|private|protected|get|set) )*")
_FUNCTION_VALUE = re.compile(r"\s*[:=]\s*(?:async\s*)?(?:function\b|\([^()]*\)\s*=>)")
_ASSIGNED = re.compile(r"\s*(?::[^=]+)?=(?!=)")

Role = Literal["definition", "call", "use", "aside"]  # an aside is an import or a comment


class Mention(NamedTuple):
    path: str
    line: int
    role: Role
    text: str


def find(
    snapshot: Snapshot, homes: Mapping[str, str], skip: Callable[[str], bool]
) -> dict[str, list[Mention]]:
    """`homes` gives each name's folder, most important first. Raises ValueError if a search fails.

    A name that would flood the search is looked for in its own folder only.
    """
    words, common = list(homes), []
    hits: list[Hit] = []
    for _ in range(_ROUNDS):
        hits = snapshot.search(words, words=True, limit=_MOST_HITS, skip=skip) if words else []
        if len(hits) < _MOST_HITS:
            break
        flood = _flooding(hits, words, snapshot.paths())
        common += flood
        words = [word for word in words if word not in flood]
    found = _index(hits, set(words))
    folders: dict[str, list[str]] = {}
    for word in sorted(common, key=list(homes).index):
        folders.setdefault(homes[word], []).append(word)
    for folder, local in list(folders.items())[:_MOST_FOLDERS]:
        hits = snapshot.search(local, words=True, under=folder, limit=_MOST_HITS // 4, skip=skip)
        found |= _index(hits, set(local))
    return found


def _flooding(hits: Sequence[Hit], words: Iterable[str], paths: Sequence[str]) -> list[str]:
    """The commonest words of a search that was cut, enough of them that the rest should fit."""
    wanted = set(words)
    counts = Counter(
        word for hit in hits for word in wanted.intersection(WORD.findall(hit.text[:LINE_CHARS]))
    )
    searched = bisect_right(paths, max(hit.path for hit in hits)) / len(paths)
    flood = []
    left = counts.total()
    for word, count in counts.most_common():
        if left <= searched * _MOST_HITS / 2:
            break
        flood.append(word)
        left -= count
    return flood


def _index(hits: Iterable[Hit], words: set[str]) -> dict[str, list[Mention]]:
    found: dict[str, list[Mention]] = {}
    for path, line, text in hits:
        if len(text) > LINE_CHARS:
            continue
        matches = [*WORD.finditer(text), *(SEARCHABLE.finditer(text) if "-" in text else ())]
        for word, match in {match[0]: match for match in reversed(matches)}.items():
            if word in words:
                role = _role(text[: match.start()], word, text[match.end() :], syntax.family(path))
                found.setdefault(word, []).append(Mention(path, line, role, text))
    return found


def _role(before: str, word: str, after: str, family: str | None) -> Role:
    """A guess from one line. A definition is confirmed by a parse before it is shown."""
    if COMMENT.match(before) or _IMPORT.match(before):
        return "aside"
    if family is None:
        return "use"
    if (
        _KEYWORD.search(before[-80:])
        or (_ASSIGNED.match(after) and (not before or (word.isupper() and not before.endswith("."))))
        or (family in ("java", "c", "c#") and after.lstrip().startswith("(") and _TYPED.fullmatch(before))
        or (family == "c" and not before and after.startswith("("))
        or (family == "c#" and after.lstrip().startswith(("{", "=>")) and _TYPED.fullmatch(before))
        or (family == "javascript" and _is_method(before, after))
    ):
        return "definition"
    return "call" if after.startswith(("(", "{", ".new", "::new")) else "use"


def _is_method(before: str, after: str) -> bool:
    opens = after.startswith(("(", "<")) and after.rstrip().endswith("{") and "=>" not in after
    return bool(_FUNCTION_VALUE.match(after) or (opens and _METHOD.fullmatch(before)))
