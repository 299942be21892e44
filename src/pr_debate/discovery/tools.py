"""A seat's read-only tools. They see the two snapshots of a change and nothing else."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from pr_debate.change.search import scope
from pr_debate.change.types import Change, Line, Side
from pr_debate.discovery import paths, syntax
from pr_debate.discovery.view import GAP, Lines, clip, render, view_of
from pr_debate.models.base import Tool
from pr_debate.redact import redact

_READ_LINES = 600
_READ_CHARS = 30_000
_REST_OF_FUNCTION = 80  # lines
_CONTEXT_LINES = (6, 3, 2, 1, 0)  # around each match: the most that fits
_HITS = 60
_HITS_PER_FILE = 12
_ENTRIES = 200
_OUTPUT_CHARS = 12_000
_DIFF_ONLY = "Only the diff is known, not the repository: other files and lines may exist."
_NO_REPOSITORY = "There is no repository, so only the evidence that you were given is known."

_Line = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00\n]*$")]


class _Arguments(BaseModel, strict=True, defer_build=True):
    """The defaults serve where a service does not enforce the schema."""

    side: Side = Field("head", description="`head` is the code with the change, `base` the code before it.")


class _ReadLines(_Arguments):
    path: _Line = Field(description="The file's path from the repository's root.")
    start: int = Field(description="The first line, counted from 1.")
    end: int = Field(description="The last line, inclusive. It may lie past the end of the file.")


class _Search(_Arguments):
    pattern: _Line = Field(description="The text to find, such as `parse_header(`.")
    regex: bool = Field(
        False, description="True if `pattern` is a regular expression, false if it is literal text."
    )
    under: _Line = Field(
        "", description="A folder, a file or a glob such as `src/*.py` to search in; empty for all files."
    )


class _ListFiles(_Arguments):
    under: _Line = Field(
        "", description="A folder, or a glob such as `*config*`; empty for the whole repository."
    )


TOOLS = (
    Tool.taking(
        "read_lines",
        _ReadLines,
        f"Reads up to {_READ_LINES} numbered lines of a file, and on to the end of a function that is "
        "nearly read. Use it to open a lead, or to see a caller, a guard or a definition before you rely on "
        "it. `+` marks a line that the change added and `-` one "
        "that it removed. What you read can be cited: quote the text after the `|`.",
    ),
    Tool.taking(
        "search",
        _Search,
        f"Finds up to {_HITS} lines of the repository that contain a pattern, with the numbered lines around "
        "them. Use it to find who calls a function, where a name is defined, or whether a check exists "
        "elsewhere. It is case-sensitive and matches within one line. Vendored, generated and ignored files "
        "are not searched, though `read_lines` opens them.",
    ),
    Tool.taking(
        "list_files",
        _ListFiles,
        f"Lists files. Where there are more than {_ENTRIES}, it lists the folders instead, each with its "
        "number of files. Use it to learn the layout, or to find a file by its name.",
    ),
)


def run_tool(change: Change, name: str, arguments: str) -> str:
    """The tool's bounded output. A bad call is answered with what to do instead."""
    if name not in _RUN:
        return f"Error: there is no such tool. The tools are {', '.join(_RUN)}."
    model, run = _RUN[name]
    try:
        output = run(change, **dict(model.model_validate_json(arguments)))
    except ValidationError as error:
        output = "Error: " + "; ".join(": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
    except ValueError as error:
        output = f"Error: {clip(redact(str(error)), 1000)}"
    if change.has_repository:
        return output
    return f"{output}\n{_DIFF_ONLY if change.source.kind == 'diff' else _NO_REPOSITORY}"


def _read_lines(change: Change, path: str, start: int, end: int, side: Side) -> str:
    view = view_of(change)
    found = paths.resolve(path, change)
    if found is None:
        raise ValueError(paths.no_such_file(path, change))
    lines = view.lines(side, found)
    other_name = view.renamed_to(found) if side == "head" else view.base_path(found)
    if lines is None and other_name:
        found, lines = other_name, view.lines(side, other_name)
    if lines is None:
        raise ValueError(f"`{found}` has no text at the {side}. Try the other side.")
    start = max(start, 1)
    if not lines:
        return f"{found} is empty at the {side}."
    if start > min(end, len(lines)):
        raise ValueError(f"`{found}` has lines 1 to {len(lines)}. Ask for a range within them.")
    if function := syntax.outline(found, lines).function(end):
        end = function.end if function.end - end <= _REST_OF_FUNCTION else end
    file = view.files.get(found if side == "head" else view.renamed_to(found) or found)
    mark = "+" if side == "head" else "-"
    marked = file.lines(mark) if file and change.source.kind != "files" else []
    changed = {line.new or line.old for line in marked}
    out = [f"{found} at the {side}" + (f", {len(lines)} lines:" if change.has_repository else ":")]
    size = shown = 0
    for number in range(start, min(end, len(lines)) + 1):
        text = lines[number - 1]
        if text is None:
            out += [] if out[-1] == GAP else [GAP]
            continue
        out.append(f"{number}{mark if number in changed else ' '}|{clip(text, _OUTPUT_CHARS // 6)}")
        size, shown = size + len(out[-1]) + 1, shown + 1
        if shown > _READ_LINES or size > _READ_CHARS:
            out[-1] = f"[Cut here. Read on from line {number}.]"
            break
    return "\n".join(out)


def _search(change: Change, pattern: str, regex: bool, under: str, side: Side) -> str:
    if not pattern.strip():
        raise ValueError("The pattern is empty.")
    view, under = view_of(change), scope(under.strip().lstrip("/"))
    per_file = _HITS if under in change.side(side).paths() else _HITS_PER_FILE
    hits = change.side(side).search(
        [pattern], regex=regex, under=under, limit=_HITS + 1, per_file=per_file + 1, skip=view.is_noise
    )
    if not hits:
        return f"No line at the {side} matches" + (f" under `{under}`." if under else ".")
    by_file: dict[str, list[int]] = {}
    for hit in hits[:_HITS]:
        by_file.setdefault(hit.path, []).append(hit.line)
    for context in _CONTEXT_LINES:
        out = []
        for path, numbers in by_file.items():
            out += _matches(path, view.lines(side, path) or (), numbers[:per_file], context)
            if len(numbers) > per_file:
                out.append(f"[Cut: {path} has more matches.]")
        if sum(len(line) + 1 for line in out) <= _OUTPUT_CHARS:
            break
    return _bounded(out, len(hits) > _HITS, "Narrow the pattern or `under`.")


def _matches(path: str, lines: Lines, numbers: Sequence[int], context: int) -> list[str]:
    near = sorted({n for number in numbers for n in range(max(1, number - context), number + context + 1)})
    rows = [Line(" ", None, n, text) for n in near if n <= len(lines) and (text := lines[n - 1]) is not None]
    heading = f"{path}, matching at {', '.join(map(str, numbers))}:"
    return [heading, *render(rows, range(len(rows)), 240).split("\n")]


def _list_files(change: Change, under: str, side: Side) -> str:
    under = scope(under.strip().lstrip("/"))
    prefix = f"{under}/" if under else ""
    files = [path for path in change.side(side).paths() if path.startswith(prefix) or path == under]
    if len(files) > _ENTRIES:
        entries = Counter("".join(path.removeprefix(prefix).partition("/")[:2]) for path in files)
        files = [
            prefix + name + (f" ({n} files)" if name.endswith("/") else "") for name, n in entries.items()
        ]
    glob = under.replace("**/", "*")  # to fnmatch, `**/` needs at least one folder
    files = files or [path for path in change.side(side).paths() if fnmatchcase(path, glob)]
    if not files:
        return f"No file at the {side}" + (f" is under `{under}`." if under else ".")
    return redact(_bounded(files[:_ENTRIES], len(files) > _ENTRIES, "Narrow `under`."))


def _bounded(lines: Sequence[str], more: bool, advice: str) -> str:
    fitting = bisect_right(list(accumulate(len(line) + 1 for line in lines)), _OUTPUT_CHARS)
    notice = [f"[Cut: there are more. {advice}]"] if more or fitting < len(lines) else []
    return "\n".join([*lines[:fitting], *notice])


_RUN: Mapping[str, tuple[type[_Arguments], Callable[..., str]]] = {
    "read_lines": (_ReadLines, _read_lines),
    "search": (_Search, _search),
    "list_files": (_ListFiles, _list_files),
}
