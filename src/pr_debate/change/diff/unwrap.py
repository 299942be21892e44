"""Undoes what befalls a diff on its way here: a wide encoding, a mail's transfer encoding, colour."""

import binascii
import re
from itertools import pairwise

from pr_debate.change.limits import check_size
from pr_debate.errors import UsageError
from pr_debate.text import decode

_MAIL_START = re.compile(r"^From \S+ +\w{3} \w{3} [ \d]?\d \d\d:\d\d", re.MULTILINE)
_MAIL_HEADER = re.compile(r"From |[A-Za-z][\w-]{0,76}:")
_BLANK_LINE = re.compile(r"\n\r?\n")
_TRANSFER = re.compile(r"(?im)^Content-Transfer-Encoding:\s{0,9}(quoted-printable|base64)")
_ENCODED = re.compile(_TRANSFER.pattern + r"|^Content-Type:\s{0,9}(?:multipart/|message/rfc822)")
_BOUNDARY = re.compile(r'(?i)\bboundary=(?:"([^"\n]{1,200})"|([^\s;"]{1,200}))')
_MAX_MAIL_DEPTH = 6
_MARKS = re.compile(r"(?m)^\ufeff++")  # where saved files were joined

_CODE = r"\x1b\[[0-9;:]{0,40}[mK]"
_ANY_CODE = re.compile(_CODE)
_OPENING_CODES = re.compile(f"(?:{_CODE}){{0,4}}")
_COLOURED_HEADER = re.compile(f"(?:{_CODE}){{1,4}}(?:diff |--- |@@)")
_GIT_SEAM = re.compile(rf"\x1b\[m(?:([ \t]*){_CODE})?")
_CLOSING_CODES = re.compile(rf"(?:{_CODE}){{1,2}}(?=\r*$)")


def unwrap(data: bytes) -> list[str]:
    """The lines of the diff inside `data`, without their LF."""
    check_size(size=len(data))
    text = _text(data)
    if _MAIL_HEADER.match(text) and _ENCODED.search(text):
        mails = _MAIL_START.finditer(text) if text.startswith("From ") else ()
        starts = sorted({0, len(text), *(mail.start() for mail in mails)})
        check_size(files=len(starts) - 1)
        text = "".join(_mail_text(text[start:end]) for start, end in pairwise(starts))
    check_size(files=max(text.count("diff --git "), text.count("\n+++ ")))
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    check_size(longest=max(map(len, lines), default=0))
    if "\x1b" in text and any(map(_COLOURED_HEADER.match, lines)):
        return [_uncoloured(line) for line in lines]
    return lines


def _text(data: bytes) -> str:
    text = _MARKS.sub("", decode(data))
    check_size(size=len(text), lines=text.count("\n"))
    return text


def _mail_text(mail: str, depth: int = 0) -> str:
    """A mail, decoded. The `email` module takes gigabytes or minutes on some input within the limits."""
    end = _BLANK_LINE.search(mail)
    if not end or not _MAIL_HEADER.match(mail) or not _ENCODED.search(headers := mail[: end.start()]):
        return mail
    if depth == _MAX_MAIL_DEPTH:
        raise UsageError("The mail is nested too deeply. Save the patch itself and pass that.")
    parts = [mail[end.end() :]]
    if boundary := _BOUNDARY.search(headers):
        delimiter = "\n--" + (boundary[1] or boundary[2])
        parts = [part.partition("\n")[2] for part in ("\n" + parts[0]).split(delimiter)]
    elif encoding := _TRANSFER.search(headers):
        decoder = binascii.a2b_base64 if encoding[1].lower() == "base64" else binascii.a2b_qp
        try:
            parts = [_text(decoder(parts[0].encode()))]
        except binascii.Error as error:
            raise UsageError("The mail is truncated or damaged. Save the patch again.") from error
    texts = (_mail_text(_MARKS.sub("", part), depth + 1) for part in parts)
    # Of the headers, the reader needs only to know that prose follows.
    return "Subject: \n\n" + "".join(text if text.endswith("\n") else text + "\n" for text in texts)


def _uncoloured(line: str) -> str:
    """Takes codes from where a diff program puts them, so that those in the changed file stay."""
    opening = _OPENING_CODES.match(line)
    rest = line[opening.end() :] if opening else line
    if not rest.startswith(("+", "-", " ")):
        return _ANY_CODE.sub("", rest)
    if "\x1b[m" in rest:
        return _GIT_SEAM.sub(r"\1", rest)
    return rest if len(rest) == len(line) else _CLOSING_CODES.sub("", rest)
