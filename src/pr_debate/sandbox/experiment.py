"""An experiment is data that a seat writes. Code runs it, and code decides what it showed."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from pr_debate.record import Record

ProofOutcome = Literal["reproduced", "not_reproduced", "also_at_base", "inconclusive"]
Tree = Literal["head", "base", "fix"]  # `fix` is the head with the experiment's edits
Step = Literal["control", "trigger", "command"]
Limit = Literal["time", "memory", "processes", "disk", "output"]

_WHERE = {"head": "at the head", "base": "at the base", "fix": "with the fix"}


class NewFile(Record):
    path: str = Field(description="A path from the top of the repository that no file has yet.")
    text: str = Field(description="The whole file.")


class Edit(Record):
    path: str = Field(description="A file of the repository at the head, never one of `files`.")
    old: str = Field(description="Text that stands exactly once in that file, copied with its indentation.")
    new: str = Field(description="The text to put in its place.")


class Experiment(Record):
    """The same files and commands run at the head, at the base and with the fix."""

    files: tuple[NewFile, ...] = Field(
        (), description="New files, such as a test that calls the real code and could be kept afterwards."
    )
    control: str = Field(
        description="A shell command that runs the accused code on harmless input and exits 0. "
        "It shows that the set-up works."
    )
    trigger: str = Field(
        description="A shell command that exits 0 on correct code, and fails on this defect."
    )
    symptom: str = Field(
        description="A short piece of one line, matched exactly, that the trigger prints only when this "
        "defect strikes. A missing import or stub must not print it."
    )
    fix: tuple[Edit, ...] = Field(
        (),
        description="The smallest edits that mend the defect, or none. "
        "Code that the base lacks can be proved faulty only with a fix.",
    )


class Run(Record):
    """One command on one fresh tree."""

    tree: Tree
    step: Step
    command: str
    exit_code: int
    output: str  # masked, and cut to its telling lines
    has_symptom: bool = False  # judged on the whole output
    limit: Limit | None = None

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.limit

    @property
    def struck(self) -> bool:
        """Whether it failed as the defect would make it fail."""
        return self.exit_code != 0 and self.has_symptom and not self.limit


class Proof(Record):
    outcome: ProofOutcome
    reason: str  # one plain sentence
    experiment: Experiment
    runs: tuple[Run, ...] = ()
    fixed: bool = False  # the trigger failed with the symptom at the head, and passed with the fix
    note: str = ""  # a sentence, if the change alters dependencies


def decide(runs: Sequence[Run]) -> tuple[ProofOutcome, str]:
    """The outcome of an experiment's runs, and the reason. The first rule that matches wins."""
    if early := _without_failure(runs):
        return early
    base, fix = _triggers(runs, "base"), _triggers(runs, "fix")
    if any(run.struck for run in base):
        return "also_at_base", "The trigger fails with the symptom at the base too."
    if unsteady := _unsteady(runs):
        return unsteady
    if passed := [_WHERE[run.tree] for run in (*base, *fix) if run.passed]:
        return (
            "reproduced",
            f"The trigger fails with the symptom at the head, and passes {' and '.join(passed)}.",
        )
    lack = "still fails with the fix" if fix else "there is no fix to compare with"
    return "inconclusive", f"The trigger fails at the base without the symptom, and {lack}."


def decide_again(runs: Sequence[Run]) -> tuple[ProofOutcome, str]:
    """The same for runs at a later head alone, where `reproduced` means that it still fails."""
    still: tuple[ProofOutcome, str] = "reproduced", "The trigger still fails with the symptom."
    return _without_failure(runs) or _unsteady(runs) or still


def is_fixed(runs: Sequence[Run]) -> bool:
    return not _unsteady(runs) and any(run.passed for run in _triggers(runs, "fix"))


def _triggers(runs: Sequence[Run], tree: Tree) -> list[Run]:
    return [run for run in runs if run.step == "trigger" and run.tree == tree]


def _without_failure(runs: Sequence[Run]) -> tuple[ProofOutcome, str] | None:
    """The outcome of runs that do not show the defect at the head."""
    for run in runs:
        if run.limit:
            return "inconclusive", f"The {run.step} hit the limit on {run.limit} {_WHERE[run.tree]}."
    if not any(run.step == "control" and run.passed for run in runs):
        return "inconclusive", "The control fails at the head, so the experiment itself does not work."
    head = _triggers(runs, "head")
    if any(not run.passed and not run.struck for run in head):
        return "inconclusive", "The trigger fails at the head without printing the symptom."
    if head and head[0].passed:
        return "not_reproduced", "The trigger passes at the head."
    return None


def _unsteady(runs: Sequence[Run]) -> tuple[ProofOutcome, str] | None:
    if sum(run.struck for run in _triggers(runs, "head")) < 2:
        return "inconclusive", "The trigger is flaky: it did not fail at the head a second time."
    return None
