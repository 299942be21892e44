"""What a finding holds. Only `transitions` changes one."""

from typing import Literal, get_args

from pr_debate.discovery.types import Citation
from pr_debate.record import Record
from pr_debate.settings import Severity

Category = Literal["correctness", "security", "contracts", "other"]
Status = Literal["confirmed", "disputed", "unheard", "fixed", "dismissed", "rejected"]


def gravity(severity: Severity) -> int:
    """Higher is graver."""
    return -get_args(Severity).index(severity)


class Plea(Record):
    """A person's appeal or dismissal."""

    by: str
    text: str


class Finding(Record):
    id: str
    title: str
    severity: Severity
    category: Category = "other"
    trigger: str = ""
    consequence: str = ""
    cause: str = ""
    assumptions: tuple[str, ...] = ()
    citations: tuple[Citation, ...] = ()  # verified ones only; the first is the accused code
    misquotes: tuple[Citation, ...] = ()  # with any of these it is never confirmed
    found_by: tuple[str, ...] = ()  # the first is its author
    also: tuple[str, ...] = ()  # its duplicates, in their own words

    status: Status = "unheard"
    agreed_by: tuple[str, ...] = ()
    objection: str = ""  # the best one
    reasoning: str = ""  # the judge's
    mitigation: str = ""
    suggestion: str = ""  # replaces exactly the accused lines
    confidence: float | None = None
    basis: tuple[Citation, ...] = ()  # other code cited in its hearing and ruling
    appeal: Plea | None = None
    dismissal: Plea | None = None  # outlives a new hearing, as advice to the judge

    # What this debate does with it. An earlier review's finding is `carried` unless something calls it up.
    entry: Literal["hearing", "recheck", "appeal", "carried"] = "hearing"
    outdated: bool = False  # the accused code is no longer there, so its line is not current

    @property
    def place(self) -> Citation:
        return (self.citations or self.misquotes or (Citation(path="", quote="", verified=False),))[0]

    @property
    def is_open(self) -> bool:
        return self.status in ("confirmed", "disputed")

    def reaches(self, block_on: Severity) -> bool:
        return gravity(self.severity) >= gravity(block_on)


class Standing(Record):
    """A standing question on a change, and its answer once there is one."""

    id: str  # Q1, Q2, ...
    question: str
    paths: tuple[str, ...] = ()
    expect: Literal["yes", "no"]
    answer: Literal["yes", "no", "undecided"] | None = None
    reasoning: str = ""
    gaps: tuple[str, ...] = ()
    directory: str | None = None  # its own debate, beside this one
    dismissal: Plea | None = None

    @property
    def satisfied(self) -> bool:
        return self.dismissal is not None or (self.answer == self.expect and not self.gaps)
