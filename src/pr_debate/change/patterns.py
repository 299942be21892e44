"""Gitignore-style patterns."""

import re
from collections.abc import Sequence
from functools import lru_cache

import pathspec

from pr_debate.errors import UsageError


def matches(patterns: Sequence[str], path: str) -> bool:
    return bool(decide(patterns, path))


def decide(patterns: Sequence[str], path: str) -> bool | None:
    """True if the patterns take `path`, False if a `!` pattern takes it back, None if none speaks of it."""
    return _compiled(tuple(patterns)).check_file(path).include


@lru_cache(maxsize=256)
def _compiled(patterns: tuple[str, ...]) -> pathspec.GitIgnoreSpec:
    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns)
    except (ValueError, re.error) as error:
        raise UsageError(f"Bad pattern ({error}). Write a gitignore pattern such as 'docs/**'.") from error
