"""The closed vocabulary of a format file: seats and phases."""

from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from pr_debate.debate.phases import kinds
from pr_debate.debate.phases.base import Answer, Stage
from pr_debate.debate.phases.challenge import Challenge
from pr_debate.debate.phases.decision import Judgement
from pr_debate.debate.phases.findings import Findings
from pr_debate.debate.phases.options import Proposed
from pr_debate.debate.phases.ruling import Ruling
from pr_debate.debate.phases.speech import Speech
from pr_debate.settings import Table, Words, key_name, nearest

Duty = Literal["debater", "judge", "moderator", "secretary", "explorer", "researcher"]

_STAGES: tuple[Stage, ...] = ("talk", "part", "finding", "end")
RESERVED = ("debaters", "minority", "author", "refuter", "judge", "moderator", "secretary", "explorer")

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,30}$")]


def _for_every_size(count: Any) -> Any:
    return [count] * 4 if isinstance(count, int) else count


def _any_case(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_any_case(item) for item in value]
    return key_name(value) if isinstance(value, str) else value


Count = Annotated[int, Field(ge=0, le=5)]


class SeatRule(Table):
    role: Name
    # How many such seats there are with 2, 3, 4 and 5 agents.
    count: Annotated[tuple[Count, Count, Count, Count], BeforeValidator(_for_every_size)] = (1, 1, 1, 1)
    holds: Literal["nothing", "pro", "con", "options"] = "nothing"
    stance: str = ""
    lenses: Words = ()
    archetype: str | None = None

    _words = field_validator("role", "holds", mode="before")(_any_case)


class Phase(Table):
    name: Name
    speakers: Words = Field(min_length=1)
    returns: Literal[*kinds()]  # type: ignore[valid-type]
    prompt: str = ""
    order: Literal["together", "in-turn", "divergent-first"] = "together"
    sees: Literal["debate", "nothing"] = "debate"
    repeat: bool = False
    when: Literal["always", "contested", "tested", "no-options", "majority", "synthesis"] = "always"
    batch: int = Field(1, ge=1, le=40)  # the most findings in one turn
    both_orders: bool = False
    exhibit: bool = False  # its speeches can be quoted as evidence
    sections: tuple[str, ...] = ()  # the headings of a decision

    _words = field_validator("name", "speakers", "returns", "order", "sees", "when", mode="before")(_any_case)

    @property
    def kind(self) -> type[Answer]:
        return kinds()[self.returns]

    @property
    def template(self) -> str:
        return f"{self.prompt or self.kind.prompt or self.returns}.j2"


class Options(Table):
    least: int = Field(2, ge=2)
    most: int = Field(8, ge=2, le=8)
    one_each: bool = False  # the options set the number of debaters


class Format(Table):
    name: Name
    description: str
    keywords: Words = ()
    rounds: int = Field(2, ge=1, le=10)
    most_rounds: int = Field(10, ge=1, le=10)
    judge_title: str = "judge"
    options: Options | None = None
    seats: tuple[SeatRule, ...] = Field(min_length=1)
    phases: tuple[Phase, ...] = Field(min_length=1)

    @property
    def yes_no(self) -> bool:
        return any(seat.holds == "pro" for seat in self.seats)

    @property
    def shape(self) -> Literal["issue list", "choice", "synthesis"]:
        if self.returning(Findings):
            return "issue list"
        return "choice" if self.yes_no or self.options else "synthesis"

    def returning(self, kind: type[Answer]) -> Phase | None:
        return next((phase for phase in self.phases if phase.kind is kind), None)

    def at(self, stage: Stage) -> list[Phase]:
        return [phase for phase in self.phases if phase.kind.stage == stage]

    def blocks(self, stage: Stage) -> tuple[list[Phase], list[Phase], list[Phase]]:
        """A stage's phases: those before the repeated ones, the repeated ones, and those after."""
        phases = self.at(stage)
        first = next((i for i, phase in enumerate(phases) if phase.repeat), len(phases))
        repeated = [phase for phase in phases if phase.repeat]
        return phases[:first], repeated, phases[first + len(repeated) :]

    @model_validator(mode="after")
    def _check(self) -> Self:
        roles = [seat.role for seat in self.seats]
        _unique("seats", "role", [*RESERVED, "researcher", *roles])
        _unique("phases", "name", [phase.name for phase in (*PROCEDURE, *self.phases)])
        _unique("phases", "returns", [phase.kind.name() for phase in self.phases if not phase.kind.repeats])
        for number, phase in enumerate(self.phases, 1):
            if problem := _phase_problem(phase, roles):
                raise ValueError(f"`phases[{number}].{problem[0]}`: {problem[1]}")
        if problem_text := self._shape_problem() or self._seating_problem():
            raise ValueError(problem_text)
        return self

    def _shape_problem(self) -> str | None:
        stages = [phase.kind.stage for phase in self.phases]
        holds = {seat.holds for seat in self.seats}
        if stages != sorted(stages, key=_STAGES.index):
            return "`phases`: put speeches first, then findings and merge, the hearing, decision and summary"
        if bool(self.returning(Findings)) == bool(self.returning(Judgement)):
            return "`phases`: exactly one must return `findings` or `decision`"
        if not self.returning(Findings) and {"part", "finding"} & set(stages):
            return "`phases`: a merge or a hearing needs a phase that returns `findings`"
        if self.returning(Judgement) and not self.returning(Speech):
            return "`phases`: a decision needs a phase that returns `speech`"
        if self.returning(Ruling) not in (None, *self.at("finding")[-1:]):
            return "`phases`: the ruling must end the hearing"
        for stage in _STAGES:
            runs = [repeat for repeat, _ in groupby(p.repeat for p in self.at(stage))]
            if runs.count(True) > 1:
                return "`phases`: those with `repeat` must follow one another"
        if ("pro" in holds) != ("con" in holds):
            return "`seats`: `holds` needs both `pro` and `con`, or neither"
        if "pro" in holds and not self.returning(Judgement):
            return "`phases`: with `pro` and `con`, one must return `decision`"
        if ("options" in holds or self.returning(Proposed)) and not self.options:
            return "`options`: add this table, since a seat holds options or a phase proposes them"
        if self.rounds > self.most_rounds:
            return "`rounds`: must not be above `most-rounds`"
        if not all(sum(seat.count[size] for seat in self.seats) for size in range(4)):
            return "`seats`: `count` must give a seat for every number of agents"
        return None

    def _seating_problem(self) -> str | None:
        """With any number of agents, someone must speak, and someone else must oppose each finding."""
        opening = self.returning(Findings) or self.returning(Speech)
        opposing = self.returning(Challenge)
        if opposing and (opposing is not self.at("finding")[0] or opposing.when != "always"):
            return "`phases`: a hearing must begin with a `challenge` that has no `when`"
        if opening and opening.when != "always":
            return f"`phases`: `{opening.name}` opens the debate, so it can have no `when`"
        needed = [phase for phase in (opening, opposing) if phase]
        for size in range(4):
            for phase in needed:
                if not self._seated([phase], size):
                    return f"`seats`: with {size + 2} agents, `count` leaves nobody for `{phase.name}`"
            if opposing and self._seated(needed, size) < 2:
                return f"`seats`: with {size + 2} agents, a finding's author would be its only opponent"
        return None

    def _seated(self, phases: Sequence[Phase], size: int) -> int:
        names = {name for phase in phases for name in phase.speakers}
        return sum(seat.count[size] for seat in self.seats if names & {seat.role, "debaters", "refuter"})


def _unique(table: str, key: str, values: Sequence[str]) -> None:
    for value in values:
        if values.count(value) > 1:
            raise ValueError(f"`{table}.{key}`: `{value}` is already taken; use it once, or choose another")


def _phase_problem(phase: Phase, roles: Sequence[str]) -> tuple[str, str] | None:
    allowed = [
        name for speaker in phase.kind.speakers for name in (roles if speaker == "role" else [speaker])
    ]
    if not allowed:
        return "returns", f"`{phase.returns}` is run by the engine itself; remove this phase"
    for speaker in phase.speakers:
        if speaker not in allowed:
            return "speakers", f"`{speaker}` cannot return `{phase.returns}`; {nearest(speaker, allowed)}"
    if phase.when not in ("always", *phase.kind.conditions):
        suited = sorted(name for name, kind in kinds().items() if phase.when in kind.conditions)
        return "when", f"`{phase.when}` suits only {' or '.join(suited)}"
    if phase.batch > 1 and phase.kind.stage != "finding":
        return "batch", f"`{phase.returns}` is not about findings, so it has no batch; remove this key"
    if phase.batch > 1 and phase.kind.runs_code:
        return "batch", "each experiment is a turn of its own; remove this key"
    if phase.batch > 1 and "refuter" in phase.speakers:
        return "batch", "each finding has its own `refuter`; give the phase a role, as `critic` does"
    if phase.repeat and not phase.kind.repeats:
        return "repeat", f"a phase that returns `{phase.returns}` runs once"
    return None


# The same in every format: discovery by a model, and what happens to a finding of an earlier review.
EXPLORATION = Phase(name="exploration", speakers=("explorer",), returns="notes", sees="nothing")
RESEARCH = Phase(name="research", speakers=("researcher",), returns="sources", sees="nothing")
RECHECK = Phase(name="recheck", speakers=("judge",), returns="recheck", batch=12)
APPEAL = Phase(name="appeal", speakers=("author",), returns="defence")
APPEAL_RULING = Phase(name="appeal-ruling", speakers=("judge",), returns="ruling", both_orders=True)
PROCEDURE = (EXPLORATION, RESEARCH, RECHECK, APPEAL, APPEAL_RULING)
# All that an inquiry holds, in place of its format's phases.
ASSISTANCE = (
    Phase(name="sorting", speakers=("assistant",), returns="intent"),
    Phase(name="explanation", speakers=("assistant",), returns="explanation"),
)
