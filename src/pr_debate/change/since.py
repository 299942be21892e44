"""What the author of a pull request has changed since it was last reviewed.

A file has four versions: at the old base, the old head, the base and the head. Whatever differs between the
heads is the author's, unless it can be traced, line by line, to a difference between the bases.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pr_debate.change.content import content_excuse
from pr_debate.change.diff.patch import LineMap, hunks_of
from pr_debate.change.git.repository import Repository
from pr_debate.change.git.snapshot import GitSnapshot
from pr_debate.change.git.store import compare
from pr_debate.change.notebooks import is_notebook
from pr_debate.change.types import Change, FileDiff, Hunk, Line
from pr_debate.text import for_git, is_binary


def since(repo: Repository, change: Change, old_base: str, old_head: str) -> tuple[FileDiff, ...] | None:
    """The files and hunks of `change` that differ from `old_base..old_head`; None if those are not here.

    What the pull request did then and no longer does is in no hunk of `change`. A file where that happened,
    which `change` may not list, shows the author's edits since then instead: its old side is the head with
    those edits undone, not the base.
    """
    base, head = change.source.base, change.source.head
    if not (base and head and repo.has(old_base) and repo.has(old_head)):
        return None
    versions = _Versions(*map(repo.snapshot, (old_base, old_head, base, head)))
    earlier = {file.path: file for file in repo.store.diff(versions.old_base.tree, versions.old_head.tree)}
    partners = versions.partners(change.files, earlier)
    paired = {file.path for file in partners.values()}
    then = replace(change, base=versions.old_base, head=versions.old_head)
    found = [
        versions.changed(old, file)
        if (old := partners.get(file.path)) and _was_read(then, old, change, file)
        else file
        for file in change.files
    ]
    found += [versions.taken_back(file) for path, file in earlier.items() if path not in paired]
    return tuple(file for file in found if file)


def _was_read(then: Change, old: FileDiff, now: Change, file: FileDiff) -> bool:
    """Whether it is sure that the last review read `old` if this one would read `file`.

    Otherwise one push could add code where it is left out, and the next bring it into scope unread.
    """
    if (old.path, old.status, _mode_change(old)) != (file.path, file.status, _mode_change(file)):
        return False
    return not content_excuse(then, old) or bool(content_excuse(now, file))


@dataclass(frozen=True)
class _Versions:
    old_base: GitSnapshot
    old_head: GitSnapshot
    base: GitSnapshot
    head: GitSnapshot

    def partners(self, files: Sequence[FileDiff], earlier: dict[str, FileDiff]) -> dict[str, FileDiff]:
        """Each file's earlier self: of the same name, or renamed by the author, or by the base branch."""
        partners = {file.path: earlier[file.path] for file in files if file.path in earlier}
        rest = [file for path, file in earlier.items() if path not in partners]
        by_source = {file.base_path: file for file in rest}
        by_edits = {
            _edits(file): file for file in rest if file.hunks and file.base_path not in self.base.entries
        }
        for file in files:
            if old := by_source.get(file.base_path) or by_edits.get(_edits(file)):
                partners.setdefault(file.path, old)
        return partners

    def changed(self, old: FileDiff, file: FileDiff) -> FileDiff | None:
        if file.binary or is_notebook(file.path):
            same = self.old_head.entries.get(old.path) == self.head.entries.get(file.path)
            return None if same else file
        trace = self._trace(old, file)
        if (hunks := trace.subset()) is None:
            status = "modified" if file.status == "added" else file.status
            return replace(file, status=status, hunks=trace.edits(self.head.lines(file.path) or ()))
        return replace(file, hunks=hunks) if hunks else None

    def taken_back(self, old: FileDiff) -> FileDiff | None:
        """What became of a file that the change no longer lists."""
        path = old.path if old.path in self.head.entries else old.base_path
        then, now = self.old_head.entries.get(old.path), self.head.entries.get(path)
        if now != self.base.entries.get(path):
            return None  # still changed, but the caller has left it out
        file = FileDiff(
            path,
            "deleted" if not now else "added" if not then else "modified" if path == old.path else "renamed",
            old_path=old.path if now and path != old.path else None,
            old_mode=then[0] if then else None,
            new_mode=now[0] if now else None,
        )
        if then == now and not file.old_path:
            return None
        if is_notebook(path):
            return file  # it is as at the base again, and its outputs are not to be shown
        if not (_is_text(self.old_head, old.path) and _is_text(self.head, path)):
            return replace(file, binary=True)
        hunks = self._trace(old, FileDiff(path, "modified")).edits(self.head.lines(path) or ())
        return (
            replace(file, hunks=hunks) if hunks or file.status != "modified" or _mode_change(file) else None
        )

    def _trace(self, old: FileDiff, file: FileDiff) -> "_Trace":
        between_heads = _compare(self.old_head, old.path, self.head, file.path)
        between_bases = _compare(self.old_base, old.base_path, self.base, file.base_path)
        before = _compare(self.old_base, old.base_path, self.old_head, old.path) if old.binary else old.hunks
        return _Trace(before, file.hunks, between_heads, between_bases)


class _Trace:
    """Follows the lines of one file through its four versions."""

    def __init__(
        self, before: Sequence[Hunk], now: Sequence[Hunk], heads: Sequence[Hunk], bases: Sequence[Hunk]
    ) -> None:
        self._now_hunks, self._head_hunks = now, heads
        self._before, self._now, self._heads, self._bases = map(LineMap.of, (before, now, heads, bases))
        own = self._authors_lines(heads, bases)
        self._added = {line.new for line in own if line.new}
        self._removed = {line.old for line in own if line.old}

    def subset(self) -> tuple[Hunk, ...] | None:
        """The present hunks that hold the author's edits, or None if some edit is in none of them."""
        kept = tuple(hunk for hunk in self._now_hunks if any(map(self._is_fresh, hunk.lines)))
        shown = list(_changed(kept))
        added, removed = {line.new for line in shown}, {self._at_old_head(line.old) for line in shown}
        return kept if self._added <= added and self._removed <= removed else None

    def edits(self, head: Sequence[str | None]) -> tuple[Hunk, ...]:
        """The author's edits, as hunks of their own."""
        own = [(n, x) for n, x in _placed(self._head_hunks) if x.new in self._added or x.old in self._removed]
        own += [(n, line) for n, line in _placed(self._now_hunks) if self._undoes_base(line)]
        removed = defaultdict(list)
        for after, line in own:
            if line.mark == "-":
                removed[after].append(line.text)
        return hunks_of(head, {line.new: line.text for _, line in own if line.new}, removed)

    def _authors_lines(self, heads: Sequence[Hunk], bases: Sequence[Hunk]) -> list[Line]:
        spare = Counter((line.mark, line.text) for line in _changed(bases))
        untraced = []
        for line in _changed(heads):
            if (
                self._now.back(line.new) in self._bases.added
                or self._before.back(line.old) in self._bases.removed
            ):
                spare[line.mark, line.text] -= 1
            else:
                untraced.append(line)
        # Two diffs may disagree on which of two blank lines or braces is the new one.
        own = []
        for line in untraced:
            if spare[line.mark, line.text] > 0 and not any(map(str.isalnum, line.text)):
                spare[line.mark, line.text] -= 1
            else:
                own.append(line)
        return own

    def _is_fresh(self, line: Line) -> bool:
        own = line.new in self._added or self._at_old_head(line.old) in self._removed
        return line.mark != " " and (own or self._undoes_base(line))

    def _undoes_base(self, line: Line) -> bool:
        """Whether a merge threw the base branch's work away here, which leaves the two heads alike."""
        if line.mark == "+":
            return self._before.back(self._heads.back(line.new)) in self._bases.removed
        return line.old in self._bases.added

    def _at_old_head(self, base_line: int | None) -> int | None:
        return self._before.forward(self._bases.back(base_line))


def _placed(hunks: Sequence[Hunk]) -> Iterator[tuple[int, Line]]:
    """Each changed line, after the number of the last line before it on the new side."""
    for hunk in hunks:
        after = 0
        for line in hunk.lines:
            if line.mark != " ":
                yield after, line
            after = line.new or after


def _changed(hunks: Sequence[Hunk]) -> Iterator[Line]:
    return (line for hunk in hunks for line in hunk.lines if line.mark != " ")


def _compare(old: GitSnapshot, old_path: str, new: GitSnapshot, path: str) -> tuple[Hunk, ...]:
    if old.entries.get(old_path) == new.entries.get(path):
        return ()
    return compare(old.read(old_path) or b"", new.read(path) or b"")


def _is_text(snapshot: GitSnapshot, path: str) -> bool:
    data = snapshot.read(path)
    return path not in snapshot.entries or (data is not None and not is_binary(for_git(data)))


def _edits(file: FileDiff) -> tuple[tuple[str, str], ...]:
    return tuple((line.mark, line.text) for line in file.lines("+-"))


def _mode_change(file: FileDiff) -> str | None:
    return file.new_mode if file.new_mode != file.old_mode else None
