"""The lines above a place that decide whether it is reached. Indentation tells them, in any language."""

import re
from collections.abc import Sequence

from pr_debate.change.types import Line
from pr_debate.discovery.syntax import Outline

_JUST_ABOVE = 12  # rows
_FARTHEST = 400
_GUARD_ROWS = 8  # a longer statement is shown by its first row and its exits
_MOST_ROWS = 60
_EXIT = re.compile(
    r"\b(?:return|raise|throw|continue|break|next(?= if| unless|$)|goto"
    r"|panic|exit|abort|bail|ensure|assert\w*)\b"
)
_CONTINUATION = re.compile(r"\s*(?:[{})\]]|(?:else|elif|elsif|except|catch|finally|rescue|end)\b)")


def guards(rows: Sequence[Line], index: int, outline: Outline) -> list[int]:
    """Indexes of rows in the same function above `index`, nearest first.

    They are the rows just above it, the heads of the blocks that hold it, and earlier ways out of those.
    """
    line = next((rows[at].new or 0 for at in range(index, -1, -1) if rows[at].new), 0)
    function = outline.function(line)
    if outline.definitions and not function:
        return []
    above = [
        at
        for at in range(index - 1, max(-1, index - _FARTHEST), -1)
        if (number := rows[at].new) and number >= (function.start if function else 1)
    ]
    depth = next((_indent(row) for row in rows[index : index + _JUST_ABOVE] if row.text.strip()), 0)
    found: list[int] = []
    statement: list[int] = []  # the rows of one statement, from its last up
    for at in above:
        if not depth and not function:
            break
        row = rows[at]
        statement.append(at)
        if index - at <= _JUST_ABOVE:
            found.append(at)
        if not row.text.strip() or _indent(row) > depth:
            continue
        if _CONTINUATION.match(row.text):
            if _indent(row) < depth and row.text.strip() != "{":  # the place is in this `else`
                found.append(at)
                depth = _indent(row) + 1
            continue
        exits = [each for each in statement if _EXIT.search(rows[each].text)]
        if len(statement) <= _GUARD_ROWS and (exits or _indent(row) < depth):
            found += statement
        elif exits or _indent(row) < depth:
            found += [*exits[-2:], *(_head(rows, each) for each in exits[-2:] if each != at), at]
        depth, statement = _indent(row), []
    return list(dict.fromkeys(found))[:_MOST_ROWS]


def _head(rows: Sequence[Line], index: int) -> int:
    """The row that opens the block of a row."""
    outer = (
        at
        for at in range(index, -1, -1)
        if rows[at].text.strip() and _indent(rows[at]) < _indent(rows[index])
    )
    return next(outer, index)


def _indent(row: Line) -> int:
    return len(row.text) - len(row.text.lstrip())
