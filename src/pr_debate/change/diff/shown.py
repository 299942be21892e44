"""A snapshot for a diff that comes without its repository: it knows only the lines that the diff shows."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from pr_debate.change import limits, search
from pr_debate.change.diff.patch import LineMap
from pr_debate.change.types import FileDiff, Hit

# Python cannot interrupt a regular expression, so a model's runs in a process that can be killed.
_MATCHER = """
import json, re, sys
pattern, texts = json.load(sys.stdin)
find = re.compile(pattern).search
json.dump([index for index, text in enumerate(texts) if find(text)], sys.stdout)
"""


class ShownSnapshot:
    """The state after `files`. Lines that an earlier commit of a series shows move with the later ones."""

    def __init__(self, files: Iterable[FileDiff] = ()) -> None:
        self._known: dict[str, dict[int, str]] = {}
        self._whole: set[str] = set()
        for file in files:
            self._advance(file)

    def _advance(self, file: FileDiff) -> None:
        # A copy starts afresh: its source may have changed in the same commit.
        source = None if file.status == "copied" else file.old_path or file.path
        before = self._known.pop(source, {}) if source else {}
        whole = file.status == "added" or source in self._whole
        self._whole -= {source, file.path}
        if file.status == "deleted":
            return
        if file.binary or file.withheld:
            self._known[file.path] = {}
            return
        moves = LineMap.of(file.hunks)
        known = {place: text for number, text in before.items() if (place := moves.forward(number))}
        known |= {line.new: line.text for hunk in file.hunks for line in hunk.lines if line.new}
        self._known[file.path] = known
        if whole and len(known) == max(known, default=0):
            self._whole.add(file.path)

    def paths(self) -> Sequence[str]:
        return sorted(self._known)

    def read(self, path: str) -> bytes | None:
        if path not in self._whole:
            return None
        return "".join(f"{text}\n" for _, text in sorted(self._known[path].items())).encode()

    def lines(self, path: str) -> Sequence[str | None] | None:
        if (known := self._known.get(path)) is None:
            return None
        lines: list[str | None] = [None] * max(known, default=0)
        for number, text in known.items():
            lines[number - 1] = text
        return lines

    def search(
        self,
        patterns: Sequence[str],
        *,
        regex: bool = False,
        words: bool = False,
        under: str = "",
        limit: int = 200,
        per_file: int | None = None,
    ) -> list[Hit]:
        if not patterns:
            return []
        expression = search.alternation(patterns, regex=regex)
        if words:
            expression = search.whole_words(expression)
        lines = [
            Hit(path, number, text)
            for path in self._under(search.scope(under))
            for number, text in sorted(self._known[path].items())
        ]
        if regex:
            return search.first(_matching_apart(expression, lines), limit, per_file)
        find = re.compile(expression).search
        return search.first((line for line in lines if find(line.text)), limit, per_file)

    def _under(self, under: str) -> list[str]:
        # Looser than git's globs, as `*` crosses folders, but fnmatch cannot be made to backtrack for ever.
        glob = under.replace("**/", "*")
        globs = (glob, f"{glob}/*", glob if "/" in under else f"*/{glob}") if search.is_glob(under) else ()
        return [
            path
            for path in self.paths()
            if not under or f"{path}/".startswith(f"{under}/") or any(fnmatchcase(path, g) for g in globs)
        ]


def _matching_apart(expression: str, lines: Sequence[Hit]) -> list[Hit]:
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _MATCHER],
            input=json.dumps([expression, [line.text for line in lines]]),
            capture_output=True,
            text=True,
            timeout=limits.SEARCH_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise ValueError(search.TOO_SLOW) from error
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].partition(": ")[2]
        raise ValueError(f"The pattern is not a valid regular expression: {cause}")
    return [lines[index] for index in json.loads(done.stdout)]
