"""Trees travel into a sandbox as tar archives, so no file of a change is ever written outside one."""

import mmap
import posixpath
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from pr_debate.change.limits import MEGABYTE
from pr_debate.change.types import EXECUTABLE, SUBMODULE, SYMLINK, Snapshot
from pr_debate.sandbox.engine import SandboxUnavailable
from pr_debate.text import utf8

MAX_TREE_BYTES = 1024 * MEGABYTE
_PAGE = 4096
_END = bytes(2 * tarfile.BLOCKSIZE)


@dataclass(frozen=True)
class Tarball:
    parts: tuple[bytes | mmap.mmap, ...] = ()  # each a run of tar entries; a later entry replaces an earlier
    files: int = 0

    @property
    def size(self) -> int:
        return sum(map(len, self.parts)) + len(_END) if self.parts else 0

    @property
    def room(self) -> int:
        """The most that it takes when unpacked."""
        return self.size + self.files * _PAGE

    def chunks(self) -> Iterator[bytes]:
        for part in self.parts:
            for start in range(0, len(part), MEGABYTE):
                yield part[start : start + MEGABYTE]
        if self.parts:
            yield _END

    def plus(self, files: Mapping[str, tuple[str | None, bytes]]) -> "Tarball":
        """With more files, each given a git mode and its content."""
        entries = tuple(_entry(path, mode, data) for path, (mode, data) in files.items())
        return replace(self, parts=self.parts + entries, files=self.files + len(files))


def pack(snapshot: Snapshot) -> Tarball:
    """All that `snapshot` will give. It waits in a file with no name, which not even a kill leaves behind."""
    with tempfile.TemporaryFile() as file:
        for path in snapshot.paths():
            if (data := snapshot.read(path)) is not None:
                file.write(_entry(path, snapshot.mode(path), data))
            if file.tell() > MAX_TREE_BYTES:
                raise SandboxUnavailable(
                    f"The repository's files pass the sandbox's limit of {MAX_TREE_BYTES // MEGABYTE} MB. "
                    "Set `sandbox` to `none`."
                )
        file.flush()
        if not file.tell():
            return Tarball()
        return Tarball((mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ),), len(snapshot.paths()))


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, nearest first, without the top."""
    while (path := posixpath.dirname(path)).strip("/"):
        yield path


def folders(paths: Iterable[str]) -> set[str]:
    return {folder for path in paths for folder in parents(path)}


def _entry(path: str, mode: str | None, data: bytes) -> bytes:
    entry = tarfile.TarInfo(path)
    entry.mtime = int(time.time()) - 60  # a virtual machine's clock may lag
    entry.mode = 0o755 if mode in (EXECUTABLE, SUBMODULE) else 0o644
    if mode == SYMLINK:
        entry.type, entry.linkname, data = tarfile.SYMTYPE, utf8(data), b""
    elif mode == SUBMODULE:
        entry.type, data = tarfile.DIRTYPE, b""
    entry.size = len(data)
    return entry.tobuf(tarfile.GNU_FORMAT, "utf-8") + data + bytes(-len(data) % tarfile.BLOCKSIZE)
