"""Reads the hunks of one file with unidiff, and refuses those whose lines do not add up."""

import re
from collections.abc import Sequence
from typing import Literal

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile

from pr_debate.change.text import decode
from pr_debate.change.types import Hunk, Line
from pr_debate.errors import UsageError

# Seven digits bound the memory that a line number can claim.
_HEADER = re.compile(rb"@@ -\d{1,7}(?:,\d{1,7})? \+\d{1,7}(?:,\d{1,7})? @@")
_MARKS: dict[str, Literal[" ", "+", "-"]] = {" ": " ", "+": "+", "-": "-"}


def truncated(what: str, at: int) -> UsageError:
    return UsageError(
        f"The diff is truncated or damaged at line {at + 1}: {what}. Make it again with `git diff`."
    )


def combined() -> UsageError:
    return UsageError(
        "This is a combined diff of a merge, which hides most of the change. "
        "Make a diff against one parent, such as `git diff MERGE^ MERGE`."
    )


def read_hunks(lines: Sequence[bytes], at: int) -> tuple[tuple[Hunk, ...], int]:
    """The hunks that start at index `at`, and the index after them."""
    hunks = []
    while True:
        start = at
        while start < len(lines) and not lines[start].strip():
            start += 1
        if start == len(lines) or not lines[start].startswith(b"@@"):
            break
        hunk, at = _Reader().read(lines, start)
        hunks.append(hunk)
    if hunks:
        _refuse_leftovers(lines, at)
    return tuple(hunks), at


class _Reader(PatchedFile):
    """unidiff's hunk parser without its header parser, which misreads names and lookalike lines."""

    def read(self, lines: Sequence[bytes], at: int) -> tuple[Hunk, int]:
        if lines[at].startswith(b"@@@"):
            raise combined()
        if not _HEADER.match(lines[at]):
            raise truncated("a hunk header cannot be read", at)
        # A CR after the header was added in saving, so each line has one that is not the file's.
        saved = b"\r" if lines[at].endswith(b"\r") else b""
        body = ((i, decode(lines[i].removesuffix(saved)) or " ") for i in range(at + 1, len(lines)))
        try:
            self._parse_hunk(decode(lines[at]), body, None, False)
        except UnidiffParseError as error:
            raise truncated("a truncated hunk, whose lines do not match its header", at) from error
        parsed = self[0]
        end = at + 1 + len(parsed)
        if end < len(lines) and lines[end].startswith(b"\\"):
            end += 1
        found = []
        for index, line in enumerate(parsed, at + 1):
            if mark := _MARKS.get(line.line_type):
                ended = index + 1 == end or not lines[index + 1].startswith(b"\\")
                text = line.value.removesuffix("\r") if ended else line.value
                found.append(Line(mark, line.source_line_no, line.target_line_no, text))
        if all(line.mark == " " for line in found):
            raise truncated("a hunk marks no line with + or -, as happens with --word-diff", at)
        if any(line.old == 0 or line.new == 0 for line in found):
            raise truncated("a hunk starts at line 0", at)
        return Hunk(tuple(found), parsed.section_header.strip()), end


def _refuse_leftovers(lines: Sequence[bytes], at: int) -> None:
    """Changed lines beyond a hunk's stated length would go unread."""
    adjoining = True
    for index in range(at, len(lines)):
        line = lines[index].rstrip(b"\r")
        next_file = line.startswith(b"--- ") and b"".join(lines[index + 1 : index + 2]).startswith(b"+++ ")
        if next_file or line.rstrip() == b"--" or line[:1] not in b" +-":
            return
        # A blank line or "--" may be the hunk's, or may open prose, whose lists also begin with "-".
        adjoining = adjoining and bool(line) and not line.startswith(b"--")
        if line.startswith(b"+") or (adjoining and line.startswith(b"-")):
            raise truncated("a hunk is longer than its header says", index)
