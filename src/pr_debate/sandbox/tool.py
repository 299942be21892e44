"""The tool with which a seat runs a short command in the sandbox."""

from pydantic import BaseModel, Field, ValidationError

from pr_debate.change.types import Side
from pr_debate.models.base import Tool
from pr_debate.sandbox.lab import Lab, SandboxUnavailable


class _Arguments(BaseModel, defer_build=True):
    command: str = Field(description="A shell command, run from the top of a fresh copy of the repository.")
    side: Side = Field("head", description="`head` is the code with the change, `base` the code before it.")


RUN = Tool.taking(
    "run",
    _Arguments,
    "Runs a short command in a sandbox with the project's dependencies and no network. Use it to read an "
    "installed library's source or to try a call. Nothing lasts between commands. Its output cannot be "
    "cited: say what it showed in your own words.",
)


def run(lab: Lab, arguments: str, seconds_left: float) -> str:
    try:
        asked = _Arguments.model_validate_json(arguments)
        ran = lab.command(asked.command, asked.side, seconds_left)
    except ValidationError:
        return "Not run: give a `command`, and `head` or `base` as the `side`."
    except SandboxUnavailable as error:
        return f"Not run: {error}"
    ended = f"It hit the limit on {ran.limit}." if ran.limit else f"Exit code {ran.exit_code}."
    return f"{ended}\n{ran.output}"
