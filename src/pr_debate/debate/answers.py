"""What a seat returns. Field descriptions are part of the prompt.

A field with a default is left out of the compact profile. Reasons come before conclusions, because
a model writes the fields in order.
"""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field, StringConstraints

from pr_debate.record import Record
from pr_debate.settings import Severity

UNDECIDED = "undecided"

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Confidence = Annotated[float, Field(ge=0, le=1, description="From 0 to 1.")]
Category = Literal["correctness", "security", "contracts", "other"]
SpeechType = Literal["argument", "counter", "proposal", "agree", "question", "redirect"]


def option_names(typed: Iterable[str]) -> tuple[str, ...]:
    """Names that a judge can choose among: each on one line, and distinct in any letter case."""
    names: dict[str, str] = {}
    for name in (" ".join(text.split()) for text in typed):
        names.setdefault(name.casefold(), name)
    return tuple(name for key, name in names.items() if key not in ("", UNDECIDED))


class Spoken(NamedTuple):
    """An answer as a line of the transcript."""

    type: SpeechType
    what: str
    why: str
    text: str


class Quote(Record):
    path: str = Field(description="The file's path, a source's URL, or `topic`.")
    quote: str = Field(description="One to five consecutive lines, copied exactly, without line numbers.")
    line: int | None = Field(None, description="Where the quotation starts, if you know.")


Quotes = Annotated[tuple[Quote, ...], Field(description="The evidence. Each quotation is checked by code.")]
Assumptions = Annotated[
    tuple[str, ...],
    Field(description="Facts about a language or library that you rely on and no file shows."),
]


class BaseAnswer(Record):
    def quotes(self) -> tuple[Quote, ...]:
        return getattr(self, "citations", ())

    def spoken(self) -> Spoken | None:
        """None for clerical work, which is logged but is no turn of the debate."""
        return None


class Notes(BaseAnswer):
    kind: Literal["notes"] = "notes"
    citations: Quotes
    notes: Text = Field(description="What the code, dependencies and conventions mean for the topic.")


class Sources(BaseAnswer):
    """A researcher's prose. Search and structured output cannot share a call."""

    kind: Literal["sources"] = "sources"
    notes: str


class Question(BaseAnswer):
    kind: Literal["question"] = "question"
    assessment: Literal["checkable", "vague", "taste"]
    proposition: Text = Field(
        description="One checkable yes/no question. For a matter of taste, a better question to ask."
    )
    pro_claim: Text = Field(description="A concrete claim that makes the answer yes.")
    con_claim: Text = Field(description="A concrete claim that makes the answer no.")


class Proposed(BaseAnswer):
    kind: Literal["options"] = "options"
    options: Annotated[tuple[Text, ...], AfterValidator(option_names)] = Field(
        description="Each option's name, in a few words."
    )


class Speech(BaseAnswer):
    kind: Literal["speech"] = "speech"
    to: tuple[str, ...] = Field((), description="The seats that you answer. Empty if you have heard nobody.")
    citations: Quotes
    argument: Text = Field(description="Your speech, at most 200 words.")
    point: Text = Field(description="Your main point, in one line.")
    reason: str = Field("", description="Why it matters, in one line.")
    type: Literal["argument", "counter", "proposal", "agree", "question"] = "argument"
    assumptions: Assumptions = ()
    movement: Literal["holding", "shifting", "conceding"]
    prefers: str = Field(description="What you honestly think best now, whatever side you were given.")
    adds_something_new: bool = Field(True, description="False if all of this has been said before.")

    def spoken(self) -> Spoken:
        return Spoken(self.type, self.point, self.reason, self.argument)


class Moderation(BaseAnswer):
    kind: Literal["moderation"] = "moderation"
    assessment: Text = Field(description="Progress, balance, relevance, depth and engagement, in brief.")
    intervention: Literal["none", "stuck", "tunnel", "astray", "disconnected", "imbalance", "shallow"]
    seat: str = Field(description="The seat that must act on it.")
    instruction: str = Field(description="What that seat must do next. Empty with no intervention.")

    def spoken(self) -> Spoken | None:
        if self.intervention == "none":
            return None
        what = f"{self.intervention.capitalize()}: {self.instruction}"
        return Spoken("redirect", what, self.assessment, self.instruction)


class Claim(Record):
    citations: Quotes = Field(description="First the faulty code, then what else proves the claim.")
    trigger: str = Field("", description="The concrete input, state or sequence that sets it off.")
    consequence: Text = Field(description="What goes wrong, and for whom.")
    cause: str = Field("", description="How this change, rather than older code, brings it about.")
    title: Text = Field(description="The defect as one plain statement, under 80 characters.")
    category: Category = "other"
    severity: Severity
    assumptions: Assumptions = ()


class Findings(BaseAnswer):
    kind: Literal["findings"] = "findings"
    checked: str = Field(description="What you examined, in one or two sentences.")
    findings: tuple[Claim, ...] = Field(description="Empty if nothing meets the bar.")

    def quotes(self) -> tuple[Quote, ...]:
        return tuple(quote for claim in self.findings for quote in claim.citations)

    def spoken(self) -> Spoken:
        what = "; ".join(claim.title for claim in self.findings) or "No finding"
        text = "\n\n".join(f"{c.title}: {c.trigger} {c.consequence} {c.cause}".strip() for c in self.findings)
        return Spoken("argument", what, self.checked, text or self.checked)


class Duplicates(Record):
    ids: tuple[str, ...] = Field(description="Two or more ids that state the same defect.")


class Merge(BaseAnswer):
    kind: Literal["merge"] = "merge"
    duplicates: tuple[Duplicates, ...] = Field(description="Empty if all are distinct.")


class Challenge(BaseAnswer):
    kind: Literal["challenge"] = "challenge"
    citations: Quotes
    argument: Text = Field(description="The strongest objection and whether it holds, at most 200 words.")
    assumptions: Assumptions = ()
    position: Literal["stands", "refuted", "unproven"]
    severity: Severity | None = Field(None, description="Only if the claimed severity is wrong.")

    def spoken(self) -> Spoken:
        kind: SpeechType = "agree" if self.position == "stands" else "counter"
        what = {"stands": "The finding stands", "refuted": "Refuted", "unproven": "Unproven"}[self.position]
        return Spoken(kind, what, self.argument, self.argument)


class Defence(BaseAnswer):
    kind: Literal["defence"] = "defence"
    citations: Quotes
    argument: Text = Field(description="Your answer to the objection, at most 200 words.")
    assumptions: Assumptions = ()
    position: Literal["maintain", "withdraw"]

    def spoken(self) -> Spoken:
        if self.position == "withdraw":
            return Spoken("agree", "Withdraws the finding", self.argument, self.argument)
        return Spoken("counter", "Maintains the finding", self.argument, self.argument)


class Ruling(BaseAnswer):
    kind: Literal["ruling"] = "ruling"
    citations: Quotes = ()
    reasoning: Text = Field(description="What is true, and why the best objection holds or fails.")
    status: Literal["confirmed", "disputed", "rejected"]
    severity: Severity
    confidence: Confidence
    mitigation: str = Field(description="The fix, in a sentence or two. Empty if rejected.")
    suggestion: str = Field(
        "",
        description="Code to replace exactly the accused lines, indented to fit, if that is the whole fix.",
    )

    def spoken(self) -> Spoken:
        return Spoken("argument", f"Rules {self.status}, {self.severity}", self.reasoning, self.reasoning)


class Recheck(BaseAnswer):
    kind: Literal["recheck"] = "recheck"
    citations: Quotes
    reasoning: Text = Field(description="Whether the failing case still fails, in a few sentences.")
    status: Literal["open", "fixed"]

    def spoken(self) -> Spoken:
        what = "Still open" if self.status == "open" else "Fixed"
        return Spoken("argument", what, self.reasoning, self.reasoning)


class Judgement(BaseAnswer):
    kind: Literal["decision"] = "decision"
    citations: Quotes = ()
    reasoning: Text = Field(description="What the evidence shows, and which arguments held.")
    choice: str | None = None
    statement: Text = Field(description="The decision, in one or two sentences.")
    confidence: Confidence
    sections: dict[str, tuple[str, ...]] = Field({}, description="Short bullets under each heading.")
    next_steps: tuple[str, ...] = ()

    def spoken(self) -> Spoken:
        return Spoken("proposal", self.statement, self.reasoning, self.reasoning)


class Summary(BaseAnswer):
    kind: Literal["summary"] = "summary"
    overview: Text = Field(description="What was debated and how it went, in two or three sentences.")
    key_arguments: tuple[str, ...]
    turning_points: tuple[str, ...] = ()
    agreements: tuple[str, ...] = ()
    disagreements: tuple[str, ...] = ()


Answer = (
    Notes | Sources | Question | Proposed | Speech | Moderation | Findings | Merge
    | Challenge | Defence | Ruling | Recheck | Judgement | Summary
)  # fmt: skip
ANSWERS: dict[str, type[Answer]] = {kind.model_fields["kind"].default: kind for kind in Answer.__args__}
