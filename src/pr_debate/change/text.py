"""Bytes to lines, in the one way that diffs and snapshots share, so that their line numbers agree."""

import codecs
import re

_SAMPLE = 8000  # as much as git looks at to tell binary from text
_NOT_PLAIN = re.compile(r"[^\t\r\n -~]+")


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_SAMPLE]


def wide_encoding(data: bytes) -> str | None:
    """The codec of UTF-16 or UTF-32 text.

    A byte order mark alone is not believed: put before ASCII source, it would turn that into gibberish.
    """
    sample = data[:_SAMPLE]
    if b"\0" not in sample:
        return None
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        try:
            text = codecs.getincrementaldecoder(codec)().decode(sample)
        except UnicodeDecodeError:
            continue
        plain = len(_NOT_PLAIN.sub("", text))
        if "\0" not in text and plain > len(text) * (0.25 if text.startswith("\ufeff") else 0.9):
            return codec
    return None


def narrow(data: bytes) -> bytes:
    """UTF-16 or UTF-32 text as UTF-8; anything else as it is."""
    codec = wide_encoding(data)
    return data.decode(codec, "replace").removeprefix("\ufeff").encode() if codec else data


def decode(data: bytes) -> str:
    return data.decode(errors="replace")


def split_lines(data: bytes) -> list[str]:
    """Only LF ends a line, and takes a CR before it along."""
    lines = decode(narrow(data)).replace("\r\n", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]
