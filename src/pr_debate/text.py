"""Bytes to text."""

import json
import re

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")


def decode(data: bytes) -> str:
    """A diff or code, in any form of Unicode. Like JSON, these begin with a byte order mark or with ASCII."""
    return data.decode(json.detect_encoding(data), errors="replace")


def decode_typed(data: bytes) -> str:
    """What a person typed, in any form of Unicode or else as Windows saves it."""
    import chardet

    among = (*_UNICODE, "cp1252")
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among, no_match_encoding="cp1252")
    return data.decode(found["encoding"] or "utf-8", errors="replace")


def decode_text(data: bytes) -> str:
    """Typed text, such as settings, with any line ending."""
    return re.sub(r"\r\n?", "\n", decode_typed(data))


def utf8(data: bytes) -> str:
    """What git prints. One diff holds many files, so a stray byte must not change how the others read."""
    return data.decode(errors="replace")


def is_binary(data: bytes) -> bool:
    """Git's own rule."""
    return b"\0" in data[:8000]


def for_git(data: bytes) -> bytes:
    """Content that git can diff: it takes UTF-16 for binary."""
    return decode(data).encode() if is_binary(data) else data


def split_lines(data: bytes) -> list[str]:
    """Numbered as in a diff: only LF ends a line."""
    lines = utf8(for_git(data)).replace("\r\n", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]
