"""Failures that a user can act on. Every message names the cause and the remedy."""


class DebateError(Exception):
    """Work failed after it began, so the verdict is `incomplete`."""

    exit_code = 3


class UsageError(DebateError):
    """Bad usage, settings or input. Nothing was spent."""

    exit_code = 2


class Refused(UsageError):
    """What a person asked for cannot be done as asked. It gets a reply, and fails no job."""
