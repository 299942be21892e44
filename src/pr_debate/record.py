"""The base of every value that is stored in the log."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable. Unknown keys are ignored, so a field can be added without a new format version."""

    # Deferred schemas keep a run from paying for types that it never meets.
    model_config = ConfigDict(frozen=True, defer_build=True, populate_by_name=True)
