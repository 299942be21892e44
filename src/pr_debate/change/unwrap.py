"""Undoes what befalls a diff on its way here: a wide encoding, a mail's transfer encoding, colour."""

import codecs
import email
import re
from itertools import pairwise

from pr_debate.change.limits import check_size
from pr_debate.change.text import narrow
from pr_debate.errors import UsageError

_MAIL_START = re.compile(rb"^From \S+ +\w{3} \w{3} [ \d]?\d \d\d:\d\d", re.MULTILINE)
_MAIL_HEADER = re.compile(rb"From |[A-Za-z][\w-]{0,76}:")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_ENCODED = re.compile(
    rb"(?im)^Content-(?:Transfer-Encoding:\s{0,9}(?:quoted-printable|base64)|Type:\s{0,9}multipart/)"
)

_CODE = rb"\x1b\[[0-9;:]{0,40}[mK]"
_ANY_CODE = re.compile(_CODE)
_OPENING_CODES = re.compile(rb"(?:%s){0,4}" % _CODE)
_COLOURED_HEADER = re.compile(rb"(?:%s){1,4}(?:diff |--- |@@)" % _CODE)
_GIT_SEAM = re.compile(rb"\x1b\[m(?:([ \t]*)%s)?" % _CODE)
_CLOSING_CODES = re.compile(rb"(?:%s){1,2}(?=\r*$)" % _CODE)


def unwrap(data: bytes) -> list[bytes]:
    """The lines of the diff inside `data`, without their LF."""
    check_size(size=len(data))
    data = _unmarked(data)
    if _MAIL_HEADER.match(data) and _ENCODED.search(data):
        starts = sorted({0, len(data), *(mail.start() for mail in _MAIL_START.finditer(data))})
        data = b"".join(_mail_text(data[start:end]) for start, end in pairwise(starts))
        check_size(size=len(data), lines=data.count(b"\n"))
    check_size(files=max(data.count(b"diff --git "), data.count(b"\n+++ ")))
    lines = data.split(b"\n")
    if not lines[-1]:
        lines.pop()
    check_size(longest=max(map(len, lines), default=0))
    if b"\x1b" in data and any(map(_COLOURED_HEADER.match, lines)):
        return [_uncoloured(line) for line in lines]
    return lines


def _unmarked(data: bytes) -> bytes:
    data = narrow(data).removeprefix(codecs.BOM_UTF8)
    check_size(size=len(data), lines=data.count(b"\n"))
    return data.replace(b"\n" + codecs.BOM_UTF8, b"\n")  # where saved files were joined


def _mail_text(mail: bytes) -> bytes:
    end = _BLANK_LINE.search(mail)
    if not end or not _ENCODED.search(mail, 0, end.start()):
        return mail
    try:
        parts = [part.get_payload(decode=True) for part in email.message_from_bytes(mail).walk()]
    except (RecursionError, ValueError) as error:
        raise UsageError("The mail cannot be decoded. Save the patch itself and pass that.") from error
    texts = [_unmarked(part) for part in parts if isinstance(part, bytes)]
    return b"".join(text if text.endswith(b"\n") else text + b"\n" for text in texts)


def _uncoloured(line: bytes) -> bytes:
    """Takes codes from where a diff program puts them, so that those in the changed file stay."""
    opening = _OPENING_CODES.match(line)
    rest = line[opening.end() :] if opening else line
    if not rest.startswith((b"+", b"-", b" ")):
        return _ANY_CODE.sub(b"", rest)
    if b"\x1b[m" in rest:
        return _GIT_SEAM.sub(rb"\1", rest)
    return rest if len(rest) == len(line) else _CLOSING_CODES.sub(b"", rest)
