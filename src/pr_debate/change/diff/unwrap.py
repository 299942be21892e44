"""Undoes what befalls a diff on its way here: a wide encoding, a mail's transfer encoding, colour."""

import binascii
import codecs
import re
from itertools import pairwise

from pr_debate.change.limits import check_size
from pr_debate.change.text import narrow, wide_encoding
from pr_debate.errors import UsageError

_MAIL_START = re.compile(rb"^From \S+ +\w{3} \w{3} [ \d]?\d \d\d:\d\d", re.MULTILINE)
_MAIL_HEADER = re.compile(rb"From |[A-Za-z][\w-]{0,76}:")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_TRANSFER = re.compile(rb"(?im)^Content-Transfer-Encoding:\s{0,9}(quoted-printable|base64)")
_ENCODED = re.compile(_TRANSFER.pattern + rb"|^Content-Type:\s{0,9}(?:multipart/|message/rfc822)")
_BOUNDARY = re.compile(rb'(?i)\bboundary=(?:"([^"\n]{1,200})"|([^\s;"]{1,200}))')
_MAX_MAIL_DEPTH = 6
_MARKS = re.compile(rb"(?m)^(?:\xef\xbb\xbf)++")  # also where saved files were joined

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
        mails = (
            _MAIL_START.finditer(data) if data.startswith(b"From ") else ()
        )  # only a mailbox holds several
        starts = sorted({0, len(data), *(mail.start() for mail in mails)})
        check_size(files=len(starts) - 1)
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
    data = narrow(data)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # empty, or with little ASCII in it
        data = data.decode("utf-16", "replace").encode()
    if wide_encoding(data):
        raise UsageError(
            "The diff was saved as UTF-16 twice over. Make it again with `git diff --output=FILE`."
        )
    check_size(size=len(data), lines=data.count(b"\n"))
    return _MARKS.sub(b"", data) if codecs.BOM_UTF8 in data else data


def _mail_text(mail: bytes, depth: int = 0) -> bytes:
    """A mail, decoded. The `email` module takes gigabytes or minutes on some input within the limits."""
    end = _BLANK_LINE.search(mail)
    if not end or not _MAIL_HEADER.match(mail) or not _ENCODED.search(headers := mail[: end.start()]):
        return mail
    if depth == _MAX_MAIL_DEPTH:
        raise UsageError("The mail is nested too deeply. Save the patch itself and pass that.")
    parts = [mail[end.end() :]]
    if boundary := _BOUNDARY.search(headers):
        delimiter = b"\n--" + (boundary[1] or boundary[2])
        parts = [part.partition(b"\n")[2] for part in (b"\n" + parts[0]).split(delimiter)]
    elif encoding := _TRANSFER.search(headers):
        decoder = binascii.a2b_base64 if encoding[1].lower() == b"base64" else binascii.a2b_qp
        try:
            parts = [decoder(parts[0])]
        except binascii.Error as error:
            raise UsageError("The mail is truncated or damaged. Save the patch again.") from error
    texts = (_mail_text(_unmarked(part), depth + 1) for part in parts)
    # Of the headers, the reader needs only to know that prose follows.
    return b"Subject: \n\n" + b"".join(text if text.endswith(b"\n") else text + b"\n" for text in texts)


def _uncoloured(line: bytes) -> bytes:
    """Takes codes from where a diff program puts them, so that those in the changed file stay."""
    opening = _OPENING_CODES.match(line)
    rest = line[opening.end() :] if opening else line
    if not rest.startswith((b"+", b"-", b" ")):
        return _ANY_CODE.sub(b"", rest)
    if b"\x1b[m" in rest:
        return _GIT_SEAM.sub(rb"\1", rest)
    return rest if len(rest) == len(line) else _CLOSING_CODES.sub(b"", rest)
