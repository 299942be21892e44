"""What a kind of phase can say about itself.

A kind is a subclass of `Answer`. Its fields are what a seat returns, and their descriptions are part of
the prompt. Reasons come before conclusions, because a model writes the fields in order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, StringConstraints

from pr_debate.change.types import Change, Side
from pr_debate.debate.findings.finding import Finding
from pr_debate.discovery.types import Citation, Evidence
from pr_debate.models.base import WebSource
from pr_debate.record import Record
from pr_debate.sandbox.experiment import Experiment

if TYPE_CHECKING:
    from pr_debate.debate.engine.events import Turn
    from pr_debate.debate.engine.schedule import Task
    from pr_debate.debate.engine.state import State
    from pr_debate.debate.formats.format import Phase

UNDECIDED = "undecided"
TOPIC = "topic"  # the subject of a turn that is about no one part or finding, and the topic's citable path
ACCOUNT = "description"  # the citable path of the author's account
RUN_AGAIN = "Run again, or use a stronger model."

Stage = Literal["discovery", "talk", "part", "finding", "end"]
SpeechType = Literal["argument", "counter", "proposal", "agree", "question", "redirect"]
NonEmpty = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Confidence = Annotated[float, Field(ge=0, le=1, description="From 0 to 1.")]


class Quote(Record):
    path: str = Field(description="The file's path, a source's URL, or `topic`.")
    quote: str = Field(description="One to five consecutive lines, copied exactly, without line numbers.")
    line: int | None = Field(None, description="Where the quotation starts, if you know.")
    side: Side | None = Field(None, description="`base` for code as it was before the change.")


Quotes = Annotated[tuple[Quote, ...], Field(description="The evidence. Each quotation is checked by code.")]
Assumptions = Annotated[
    tuple[str, ...],
    Field(description="Facts about a language or library that you rely on and no file shows."),
]


class Spoken(NamedTuple):
    """An answer as a line of the log."""

    type: SpeechType
    what: str
    why: str
    text: str


class Entry(NamedTuple):
    """An answer as the transcript shows it."""

    passages: Sequence[tuple[str, str]]  # each is a lead in bold and the text that follows it
    body: str = ""
    bullets: Sequence[str] = ()
    footer: str = ""
    prefers: str = ""  # the option or seat that ends the footer


@dataclass(frozen=True)
class Checked:
    """A turn whose quotations have been checked."""

    state: State
    task: Task
    change: Change
    citations: Sequence[Citation]
    sources: Sequence[WebSource]  # what its web searches returned

    @property
    def verified(self) -> list[Citation]:
        return [citation for citation in self.citations if citation.verified]

    def invention(self, *, clears: bool) -> str | None:
        """A judge's turn fails if it quotes only invented code, or clears a change while quoting any."""
        misses = len(self.citations) - len(self.verified)
        if misses and (not self.verified or (clears and self.state.started.gates)):
            return f"it ruled on quotations that do not exist. {RUN_AGAIN}"
        return None


class Answer(Record):
    stage: ClassVar[Stage]  # what it runs over: a part, a finding, or else the topic
    prompt: ClassVar[str] = ""  # its template where a format names none, if not the kind's own name
    speakers: ClassVar[tuple[str, ...]] = ()  # "role" is any of the format's; with none, no format names it
    conditions: ClassVar[tuple[str, ...]] = ()  # what `when` may be, beside `always`
    repeats: ClassVar[bool] = False  # whether a format may hold it more than once
    share: ClassVar[float] = 0.85  # how far into the budget and the deadline it may go
    optional: ClassVar[bool] = False  # the verdict stands if it fails
    runs_code: ClassVar[bool] = False  # it is of no use without the sandbox
    clerical: ClassVar[bool] = False  # it gets no evidence and no tool
    web_searches: ClassVar[int] = 0  # with any, it answers in prose: a search allows no schema
    argues: ClassVar[bool] = False  # it carries no weight without a verified quotation
    judges: ClassVar[bool] = False
    sees_change: ClassVar[bool] = False  # in a batch it gets the accused files' changes, beside excerpts
    cites_account: ClassVar[bool] = False  # it may read and quote what the author says of the change
    document: ClassVar[str] = "transcript.md"  # where its entry stands
    person_says: ClassVar[tuple[str, ...]] = ()  # the statuses from which a human judge chooses

    @classmethod
    def name(cls) -> str:
        return str(cls.model_fields["kind"].default)

    # Scheduling

    @classmethod
    def is_due(cls, state: State) -> bool:
        return True

    @classmethod
    def is_due_on(cls, state: State, finding: Finding, heard: Sequence[Turn]) -> bool:
        return True

    @classmethod
    def ends_debate(cls, state: State) -> bool:
        """Whether nothing can follow, now that it has been held."""
        return False

    @classmethod
    def orders(cls, state: State, phase: Phase, subject: str) -> int:
        """How often each speaker takes it, such as twice for a judge who sees the sides swapped."""
        return 1

    @classmethod
    def is_foreseen(cls, state: State) -> bool:
        """Whether an estimate counts it. An estimate expects no finding."""
        return cls.stage != "finding"

    # Asking and checking

    @classmethod
    def choices(cls, state: State, task: Task) -> dict[str, Sequence[str]]:
        """The values that a field may take, or the keys of a table. A field with none is not asked for."""
        return {}

    @classmethod
    def variables(cls, state: State, task: Task) -> dict[str, Any]:
        """What its template gets beyond the usual."""
        return {}

    def misfit(self, state: State, subject: str) -> str | None:
        """What is wrong beyond the schema, in words for the model."""
        return None

    def quotes(self) -> tuple[Quote, ...]:
        return getattr(self, "citations", ())

    def mended(self, second: Self, check: Callable[[Sequence[Quote]], list[Citation]]) -> Self:
        """What counts once the seat has answered again to mend its quotations."""
        return second

    def fault(self, turn: Checked) -> str | None:
        """Why the turn has failed, if it has, and the remedy."""
        return None

    # Effects

    def exhibits(self, turn: Checked) -> list[Evidence]:
        """What it adds to the numbered evidence."""
        return []

    def to_run(self) -> Experiment | None:
        return None

    def claims(self, seat: str, citations: Sequence[Citation]) -> list[Finding]:
        return []

    @classmethod
    def settle(cls, state: State, finding: Finding) -> Finding:
        """The finding after this kind's turns on it."""
        return finding

    def objects(self) -> bool:
        """Whether it contests a finding."""
        return False

    def withdraws(self) -> bool:
        return False

    def wants_reply(self) -> bool:
        return self.objects()

    # Showing

    def spoken(self) -> Spoken | None:
        """None for clerical work, which is logged but is no turn of the debate."""
        return None

    def addressees(self, state: State, task: Task) -> list[str]:
        if finding := state.findings.get(task.key.subject):
            heard = [state.parties(finding)[0].name, *(turn.speaker for turn in task.seen)]
            return [name for name in dict.fromkeys(heard) if name != task.seat.name] or ["judge"]
        return [seat.name for seat in state.debaters] if self.judges else ["judge"]

    def stance(self, *, verified: bool) -> str:
        """A few words by which other seats know its side."""
        return ""

    def entry(self, speaker: str) -> Entry:
        spoken = self.spoken()
        return Entry([(spoken.what, "")], spoken.text) if spoken else Entry([])
