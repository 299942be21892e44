"""A repository's objects, seen from a private git directory that has no settings and no attributes.

Git has dozens of settings that alter a diff or a search, and reads attributes from the very code under
review. Here there is none to override, because none exists.
"""

import hashlib
import os
import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from pr_debate.change.diff.parse import read_diff
from pr_debate.change.git.process import Git, GitError
from pr_debate.change.limits import MAX_FILE_BYTES, read_limited
from pr_debate.change.types import FileDiff, Hunk
from pr_debate.text import for_git


class ObjectStore:
    def __init__(self, objects: Path, object_format: str) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="pr-debate-"))
        self._remove = weakref.finalize(self, shutil.rmtree, self.directory, ignore_errors=True)
        (self.directory / "refs").mkdir()
        (self.directory / "objects/info").mkdir(parents=True)
        (self.directory / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        (self.directory / "HEAD").write_text("ref: refs/heads/none\n")
        (self.directory / "config").write_text(
            f"[core]\nrepositoryFormatVersion = 1\nbare = true\nbigFileThreshold = {MAX_FILE_BYTES}\n"
            f"[extensions]\nobjectFormat = {object_format}\n"
        )
        self.git = Git(self.directory, {"GIT_DIR": str(self.directory)}).sealed()
        self.empty_tree = hashlib.new(object_format, b"tree 0\0").hexdigest()
        self._lock = threading.Lock()
        self._reader: Popen[bytes] | None = None

    def diff(self, base: str, head: str) -> tuple[FileDiff, ...]:
        # Copies are not detected: the lines of a copy are new code, and must be read.
        with self.git.stream("diff-tree", "-r", "-p", "-M", "-l1000", "--full-index", base, head) as output:
            data = read_limited(output)
        return read_diff(data)

    def blob(self, object_id: str) -> bytes | None:
        """The content, or None if it is too large to load."""
        with self._lock:
            if not self._reader or self._reader.returncode is not None:
                self._reader = self.git.start("cat-file", "--batch", stdin=PIPE, stderr=DEVNULL)
                self._stop = weakref.finalize(self, _end, self._reader)
            assert self._reader.stdin
            assert self._reader.stdout
            with suppress(BrokenPipeError, IndexError):
                os.write(self._reader.stdin.fileno(), f"{object_id}\n".encode())
                size = int(self._reader.stdout.readline().split()[2])
                if size > MAX_FILE_BYTES:
                    self._stop()  # cheaper than draining it
                    return None
                data = self._reader.stdout.read(size)
                if self._reader.stdout.read(1):
                    return data
            self._stop()
        raise GitError("cat-file", f"object {object_id} cannot be read; check the repository with git fsck")

    def close(self) -> None:
        with self._lock:
            if self._reader:
                self._stop()
        self._remove()


def _end(process: Popen[bytes]) -> None:
    with process:
        process.kill()


def compare(old: bytes, new: bytes) -> tuple[Hunk, ...]:
    """The hunks between two contents, read as text whatever bytes they hold."""
    if old == new:
        return ()
    with tempfile.TemporaryDirectory(prefix="pr-debate-") as name:
        directory = Path(name)
        (directory / "old").write_bytes(for_git(old))
        (directory / "new").write_bytes(for_git(new))
        git = Git(directory, {"GIT_DIR": os.devnull}).sealed()
        with git.stream("diff", "--no-index", "--text", "old", "new", ok=(0, 1)) as output:
            data = read_limited(output)
    return tuple(hunk for file in read_diff(data) for hunk in file.hunks)
