"""How much input is accepted. Each limit is checked before the work that it guards."""

from typing import IO

from pr_debate.errors import UsageError

MEGABYTE = 1024 * 1024
MAX_DIFF_BYTES = 32 * MEGABYTE
MAX_DIFF_LINES = 500_000
MAX_LINE_BYTES = 4 * MEGABYTE
MAX_FILES = 20_000
MAX_HEADER_BYTES = 10_000
# A larger file is never loaded, so it counts as binary. Git needs 40 bytes a line to diff one.
MAX_FILE_BYTES = 6 * MEGABYTE
MAX_UNTRACKED_BYTES = 256 * MEGABYTE
SEARCH_SECONDS = 10.0  # for a regular expression, which may never end
LITERAL_SEARCH_SECONDS = 240.0  # it always ends, so a busy machine must not change its result


def check_size(*, size: int = 0, lines: int = 0, files: int = 0, longest: int = 0) -> None:
    for value, limit, fault in (
        (size, MAX_DIFF_BYTES, f"is larger than the limit of {MAX_DIFF_BYTES // MEGABYTE} MB"),
        (lines, MAX_DIFF_LINES, f"is longer than the limit of {MAX_DIFF_LINES:,} lines"),
        (files, MAX_FILES, f"has more than the limit of {MAX_FILES:,} files"),
        (longest, MAX_LINE_BYTES, f"has a line longer than the limit of {MAX_LINE_BYTES // MEGABYTE} MB"),
    ):
        if value > limit:
            raise UsageError(f"The change {fault}. Split the change, or review a part of it.")


def read_limited(stream: IO[bytes]) -> bytes:
    """All of `stream`. One that passes a limit is refused at that point, however much more it holds."""
    chunks = []
    size = lines = files = 0
    while chunk := stream.read(MEGABYTE // 4):
        size += len(chunk)
        lines += chunk.count(b"\n")
        files += chunk.count(b"\ndiff --git ")
        check_size(size=size, lines=lines, files=files)
        chunks.append(chunk)
    return b"".join(chunks)
