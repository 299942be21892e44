"""What a search means, whichever snapshot runs it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from pr_debate.change.types import Hit

TOO_SLOW = "The search took too long. Use a simpler pattern, or search a smaller folder."

_MAX_PATTERN_CHARS = 30_000
_MAX_HIT_CHARS = 2_000


def alternation(patterns: Sequence[str], *, regex: bool) -> str:
    """All patterns as one expression, which git runs many times faster than a list of them."""
    if any(not pattern or re.search("[\0\n\ud800-\udfff]", pattern) for pattern in patterns):
        raise ValueError("A pattern must be one line of text, and not empty.")
    if sum(map(len, patterns)) > _MAX_PATTERN_CHARS:
        raise ValueError("The patterns are too long. Search for fewer or shorter ones.")
    if regex:
        return patterns[0] if len(patterns) == 1 else "|".join(f"({pattern})" for pattern in patterns)
    # `re.escape` also escapes characters that POSIX expressions do not allow to be.
    return "|".join(re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", pattern) for pattern in patterns)


def whole_words(expression: str) -> str:
    return rf"(?<!\w)(?:{expression})(?!\w)"


def scope(under: str) -> str:
    """`under` as a path from the top; empty for everything."""
    parts = [part for part in under.split("/") if part not in ("", ".")]
    if ".." in parts or (under.startswith("/") and parts) or re.search("[\0\ud800-\udfff]", under):
        raise ValueError("Give a folder, file or glob inside the repository, relative to its top.")
    return "/".join(parts)


def is_glob(under: str) -> bool:
    return any(char in under for char in "*?[")


def first(hits: Iterable[Hit], limit: int, per_file: int | None) -> list[Hit]:
    seen: Counter[str] = Counter()

    def wanted(hit: Hit) -> bool:
        seen[hit.path] += 1
        return per_file is None or seen[hit.path] <= per_file

    kept = islice(hits if per_file is None else filter(wanted, hits), limit)
    return [h if len(h.text) <= _MAX_HIT_CHARS else h._replace(text=h.text[:_MAX_HIT_CHARS]) for h in kept]
