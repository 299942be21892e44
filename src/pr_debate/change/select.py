"""Decides which changed files the critics read. Nothing that a pull request writes can excuse a file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from posixpath import normpath, splitext

from pr_debate.change.diff.series import histories, squash
from pr_debate.change.git.store import compare
from pr_debate.change.limits import MAX_FILE_BYTES, MEGABYTE
from pr_debate.change.patterns import decide
from pr_debate.change.rules import Attributes, left_out_by_path
from pr_debate.change.types import SUBMODULE, SYMLINK, Change, FileDiff, Skipped, Snapshot
from pr_debate.errors import UsageError
from pr_debate.settings import Settings
from pr_debate.text import for_git, is_binary, utf8

MINIFIED_LINE_CHARS = 5_000
READABLE_LINE_CHARS = 20_000

_OWN_DOCUMENT = re.compile(
    r"(?:pr-\d+/)?"
    r"(?:ledger\.json|[^/]*_debate[^/]*/(?:(?:discovery|decisions|summary|transcript)\.md|debate-log\.jsonl))"
)
_HEADER_LINES = 10
_GENERATED = re.compile(
    r"\s*(?:#|//|/?\*|<!--|--|;|%|\"\"\").{0,200}?"
    r"(?:@generated\b|<auto-?generated|generated\b.{0,200}\bdo not (?:edit|modify)"
    r"|do not edit\b.{0,200}generated)",
    re.IGNORECASE,
)
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_REMEDY = "add it to `ignore` if it is not source"


def select(
    change: Change, *, ignore: Sequence[str], attributes: bytes | None, report_dir: str
) -> tuple[Change, tuple[Skipped, ...]]:
    """The change with only the files to read, and each other file with its reason.

    `attributes` is the default branch's `.gitattributes`. A file that several commits of a diff change comes
    back once, with their net change, so that its line numbers hold in the snapshots.
    """
    rules = _Rules(ignore, Attributes(attributes), report_dir)
    kept, skipped = [], []
    files = [(history[-1].path, squash(history, change.head)) for history in histories(change.files)]
    # All that follows knows a file by its path, so of two under one name only one would be read.
    names = Counter(file.path for _, file in files if file)
    for path, file in files:
        if not file or names[file.path] > 1:
            fault = "the diff changes it more than once, in ways that do not fit; pass one diff of it"
            skipped.append(Skipped(path=path, reason=fault, gap=True))
        elif reason := rules.excuse(change, file):
            skipped.append(Skipped(path=file.path, reason=reason))
        elif isinstance(readable := _readable(change, file), str):
            skipped.append(Skipped(path=file.path, reason=readable, gap=True))
        else:
            kept.append(readable)
    return replace(change, files=tuple(kept), left_out=rules.left_out), tuple(dict.fromkeys(skipped))


def confine(change: Change, settings: Settings, attributes: bytes | None) -> Change:
    """The whole change, as the seats' tools may see it."""
    rules = _Rules(settings.ignore, Attributes(attributes), settings.report_dir)
    return replace(change, left_out=rules.left_out)


class _Rules:
    def __init__(self, ignore: Sequence[str], attributes: Attributes, report_dir: str) -> None:
        self._ignore = tuple(ignore)
        self._attributes = attributes
        self._reports = f"{normpath(report_dir)}/".removeprefix("./")

    def excuse(self, change: Change, file: FileDiff) -> str | None:
        # Moving source to an excused path removes it from where it ran.
        moved_in = file.status == "renamed" and not self._reason(file.base_path, file)
        if not moved_in and (reason := self._reason(file.path, file)):
            return reason
        said = decide(self._ignore, file.path), self._attributes.of(file.path).get("generated")
        # The default branch can ask for a file to be read, whatever it looks like.
        return None if False in said else content_excuse(change, file)

    def left_out(self, path: str) -> bool:
        return bool(self._reason(path, FileDiff(path, "modified")))

    def _reason(self, path: str, file: FileDiff) -> str | None:
        ignored = decide(self._ignore, path)
        if ignored:
            return "ignored by the settings"
        if {file.old_mode, file.new_mode} & {SYMLINK, SUBMODULE}:
            return None  # one line, and it can point anywhere
        if path.startswith(self._reports) and _OWN_DOCUMENT.fullmatch(path, len(self._reports)):
            return "a debate's own report"
        if ignored is False:
            return None
        said = self._attributes.of(path)
        if marked := next((reason for reason, state in said.items() if state), None):
            return f"{marked}, by .gitattributes"
        reason = left_out_by_path(path)
        return None if reason in said else reason


def content_excuse(change: Change, file: FileDiff) -> str | None:
    """What the file is, if it was that already before this change."""
    source = file.base_path
    before: Snapshot = change.base
    if change.source.kind == "files" and change.has_repository:
        before = change.head  # an audit has no author who could hide something
    elif file.status not in ("modified", "renamed") or splitext(source)[1] != splitext(file.path)[1]:
        return None
    if file.binary:
        sides = before.read(source), change.head.read(file.path)
        return "binary" if all(side is not None and is_binary(for_git(side)) for side in sides) else None
    if not file.hunks or (file.old_mode and file.old_mode != file.new_mode):
        return None
    kind = machine_made(before.lines(source))
    return kind if kind and kind == machine_made(change.head.lines(file.path)) else None


def machine_made(lines: Sequence[str | None] | None) -> str | None:
    """Whether the lines are "generated" or "minified"."""
    if not lines:
        return None
    if any(line and _GENERATED.match(line, 0, 500) for line in lines[:_HEADER_LINES]):
        return "generated"
    # One long constant does not make a file minified, and unseen lines may be ordinary source.
    lengths = [len(line) for line in lines if line]
    huge = sum(length for length in lengths if length > MINIFIED_LINE_CHARS)
    few = len(lines) <= _HEADER_LINES or huge > len(lines) * MINIFIED_LINE_CHARS / 10
    return "minified" if few and huge > sum(lengths) * 0.9 else None


def _readable(change: Change, file: FileDiff) -> FileDiff | str:
    """The file in a form that a critic can read, or why there is none."""
    if file.status == "deleted":
        return file
    if file.withheld:
        return "the diff names it without its content; make the diff with `diff -ruN`"
    if file.binary:
        old = b"" if file.status == "added" else change.base.read(file.base_path)
        new = change.head.read(file.path)
        if old is None or new is None:
            if change.source.diff is None:
                return f"larger than {MAX_FILE_BYTES // MEGABYTE} MB; {_REMEDY}"
            return f"the diff calls it binary and does not show it; review the commits, or {_REMEDY}"
        if not _is_mostly_text(new):
            return f"new binary content; {_REMEDY}"
        try:
            file = replace(file, binary=False, hunks=compare(old if _is_mostly_text(old) else b"", new))
        except UsageError:
            return f"too large to read; {_REMEDY}"
    if any(len(line.text) > READABLE_LINE_CHARS for line in file.lines("+")):
        return f"a new line of over {READABLE_LINE_CHARS:,} characters; {_REMEDY}"
    return file


def _is_mostly_text(data: bytes) -> bool:
    text = utf8(for_git(data))
    if is_binary(data) and len(text.encode("ascii", "ignore")) < len(text) / 4:
        return False  # as when a false byte order mark turns source into gibberish
    return len(_NOT_TEXT.findall(text)) <= max(1, len(text) // 20)
