"""What a search means, whichever snapshot runs it."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, islice

from pr_debate.change import limits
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
        return "|".join(patterns)
    # `re.escape` also escapes characters that POSIX expressions do not allow to be.
    return "|".join(re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", pattern) for pattern in patterns)


def seconds(regex: bool) -> float:
    return limits.SEARCH_SECONDS if regex else limits.LITERAL_SEARCH_SECONDS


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


def first(
    hits: Iterable[Hit], limit: int, per_file: int | None, skip: Callable[[str], bool] | None
) -> list[Hit]:
    by_file = (own for path, own in groupby(hits, key=lambda hit: hit.path) if not (skip and skip(path)))
    kept = islice((hit for own in by_file for hit in islice(own, per_file)), limit)
    return [hit._replace(text=hit.text[:_MAX_HIT_CHARS]) for hit in kept]
