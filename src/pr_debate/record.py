"""The base of every value that is stored in the log."""

from typing import Any

from pydantic import AliasPath, BaseModel, ConfigDict, Field


class Record(BaseModel):
    """Immutable. Unknown keys are ignored, so a field can be added without a new format version."""

    # Deferred schemas keep a run from paying for types that it never meets.
    model_config = ConfigDict(frozen=True, defer_build=True, populate_by_name=True)


def at(first: str, *rest: str | int, default: Any = ...) -> Any:
    """A field that is read from a path into someone else's JSON."""
    return Field(default, validation_alias=AliasPath(first, *rest))
