"""The judge rules on a finding. Code has the last word on what the rulings come to."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from pr_debate.debate.findings import hearing, transitions
from pr_debate.debate.findings.finding import Finding, gravity
from pr_debate.debate.phases.base import Answer, Checked, Confidence, Quotes, Spoken, Text
from pr_debate.settings import Severity

if TYPE_CHECKING:
    from pr_debate.debate.engine.state import State
    from pr_debate.debate.formats.format import Phase


class Ruling(Answer):
    stage = "finding"
    speakers = ("judge",)
    share = 1.0
    judges = True
    person_says = ("confirmed", "disputed", "rejected")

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

    @classmethod
    def orders(cls, state: "State", phase: "Phase", subject: str) -> int:
        """A contested finding that would block is judged twice."""
        finding, bar = state.findings[subject], state.settings.block_on
        if not (state.swaps_sides(phase) and hearing.contested(finding, state.about(subject))):
            return 1
        grave = finding.reaches(bar) or any(ruling.reaches(bar) for ruling in state.answers(cls, subject))
        return 2 if grave else 1

    def reaches(self, bar: Severity) -> bool:
        return self.status != "rejected" and gravity(self.severity) >= gravity(bar)

    def fault(self, turn: Checked) -> str | None:
        return turn.invention(clears=self.status == "rejected")

    @classmethod
    def settle(cls, state: "State", finding: Finding) -> Finding:
        ruled = sorted(state.turns_with(cls, finding.id), key=lambda pair: pair[0].key.order)
        if not ruled or len(ruled) < cls.orders(state, state.phases[ruled[0][0].key.phase], finding.id):
            return transitions.left_unruled(finding)
        ruling = combined([answer for _, answer in ruled], finding, state.settings.block_on)
        cited = [citation for turn in state.about(finding.id) for citation in turn.verified]
        return transitions.ruled(finding, cited, **ruling.model_dump(exclude={"kind", "citations"}))

    def spoken(self) -> Spoken:
        return Spoken("argument", f"Rules {self.status}, {self.severity}", self.reasoning, self.reasoning)


def combined(rulings: Sequence[Ruling], finding: Finding, bar: Severity) -> Ruling:
    """The gravest of the rulings. It is only `disputed` if they differ, or the finding misquotes."""
    gravest = max(rulings, key=lambda ruling: (ruling.status != "rejected", gravity(ruling.severity)))
    gravest = gravest.model_copy(update={"confidence": min(ruling.confidence for ruling in rulings)})
    if len({(ruling.status, ruling.reaches(bar)) for ruling in rulings}) > 1:
        both = " and ".join(f"{ruling.status} ({ruling.severity})" for ruling in rulings)
        doubt = f"The ruling changed with the order of the arguments: {both}."
    elif gravest.status == "confirmed" and finding.misquotes:
        doubt = "The judge agreed, but the finding also quotes code that does not exist."
    else:
        return gravest
    return gravest.model_copy(update={"status": "disputed", "reasoning": f"{doubt} {gravest.reasoning}"})
