"""The hidden first line by which the bot knows its own posts, and the ledger that it can carry."""

import base64
import re
import zlib
from urllib.parse import quote, unquote

from pr_debate.github.types import MAX_BODY_CHARS
from pr_debate.review.ledger import Ledger, read_ledger

TEXT_CHARS = MAX_BODY_CHARS - 2_000  # the rest is for the marker
LEDGER_CHARS = 32_000  # half a comment

_MARKER = re.compile(r"<!-- pr-debate (\w+) ((?:\w+=\S+ )*)-->")
_LEDGER_BYTES = 8 * 2**20
# What a closed finding can do without: its claim, its code and its status keep it settled.
_PROSE = {"also": (), "objection": "", "reasoning": "", "mitigation": "", "suggestion": "", "assumptions": ()}


def opening(kind: str, **fields: object) -> str:
    """The start of a marker, which stays the same when later fields change."""
    pairs = (f"{name}={quote(str(value), safe='/+=')} " for name, value in fields.items() if value)
    return f"<!-- pr-debate {kind} {''.join(pairs)}"


def mark(kind: str, text: str, **fields: object) -> str:
    return f"{opening(kind, **fields)}-->\n{text}"


def read(kind: str, body: str) -> dict[str, str] | None:
    """The fields of a post of this kind. Only the very start counts, where no quoted text can be."""
    found = _MARKER.match(body)
    if not found or found[1] != kind:
        return None
    return {name: unquote(value) for name, _, value in (pair.partition("=") for pair in found[2].split())}


def pack(ledger: Ledger) -> str | None:
    """None if it does not fit a comment."""
    brief = tuple(f if f.is_open else f.model_copy(update=_PROSE) for f in ledger.findings)
    for candidate in (ledger, ledger.model_copy(update={"findings": brief})):
        data = candidate.model_dump_json(exclude_none=True).encode()
        if len(packed := base64.b64encode(zlib.compress(data, 9)).decode()) <= LEDGER_CHARS:
            return packed
    return None


def unpack(packed: str) -> Ledger | None:
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(packed), _LEDGER_BYTES)
    except (ValueError, zlib.error):
        return None
    return read_ledger(data)
