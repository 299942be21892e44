"""The debates that a case calls for. This is the only way from a case to a seat."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bench.cases import Case, Label
from pr_debate.change.types import Change
from pr_debate.debate.engine.events import Carried
from pr_debate.debate.findings.finding import Finding
from pr_debate.debate.formats.library import Library
from pr_debate.debate.formats.topic import REVIEW_MODE, YES_NO_MODE
from pr_debate.discovery.citations import check
from pr_debate.errors import UsageError
from pr_debate.review.plan import Job
from pr_debate.review.team import Team
from pr_debate.settings import Settings, read_toml

Kind = Literal["review", "hearing", "question"]

SOLO = "solo"
ARMS = (SOLO, "judged", REVIEW_MODE)
_FORMATS = Path(__file__).parents[1] / "formats"
# The web knows how each case ended, and nobody attends a benchmark.
_FIXED = {"web": False, "step": False, "review": False, "questions": ()}


@dataclass(frozen=True)
class Trial:
    case: Case
    kind: Kind
    mode: str
    claim: Label | None = None  # the false claim of a hearing

    @property
    def digest(self) -> str:
        """Of what the seats are given, so that a mended label keeps its debates and a new change does not."""
        case, claim = self.case, self.claim and (self.claim.path, self.claim.lines, self.claim.claim)
        given = (self.mode, case.base, case.head, case.omit, case.question, claim)
        return hashlib.sha256(repr(given).encode()).hexdigest()[:8]

    @property
    def name(self) -> str:
        return f"{self.case.id}/{self.mode if self.kind == 'review' else self.kind}-{self.digest}"

    def job(self, team: Team, change: Change) -> Job:
        team = team.with_options({"mode": self.mode}, "the arms")
        if self.kind == "question":
            # With an `expect`, which no seat sees, the question is put as written and never restated.
            return Job(team, change, self.case.question, expect="yes")
        if self.claim:
            carried = Carried(findings=(self._accusation(self.claim, change),), next_number=2)
            return Job(team, change, only=(), carried=carried)
        return Job(team, change)

    def _accusation(self, claim: Label, change: Change) -> Finding:
        citation = check(claim.path, code_at(change, claim), claim.lines[0], change, ())
        if not citation.verified:
            raise UsageError(f"{self.case.id}: a false claim's lines cannot be cited: {citation.problem}")
        title, *rest = re.split(r"(?<=[.!?])\s+", claim.claim.strip(), maxsplit=1)
        # Grave enough to block, so that it is judged in both orders if it is contested.
        return Finding(
            id="F1", title=title, consequence="".join(rest), severity="major", citations=(citation,)
        )


def trials_of(case: Case, arms: Sequence[str]) -> list[Trial]:
    hearings = [Trial(case, "hearing", REVIEW_MODE, c) for c in case.false_claims if not c.contested]
    if case.question:
        return [Trial(case, "question", YES_NO_MODE), *hearings]
    return [*(Trial(case, "review", arm) for arm in arms), *hearings]


def code_at(change: Change, label: Label) -> str:
    first, last = label.lines
    lines = change.head.lines(label.path) or ()
    if last > len(lines):
        raise UsageError(f"`{label.path}` has no line {last} at the head. Mend the label.")
    return "\n".join(line or "" for line in lines[first - 1 : last])


def load_team(config: Path | None, options: Mapping[str, Any]) -> Team:
    """The arms' formats, with a team's own `.debate` folder if it names one. No case's repository is read."""
    files = {f"formats/{file.name}": file.read_bytes() for file in sorted(_FORMATS.glob("*.toml"))}
    if config:
        if not config.is_dir():
            raise UsageError(f"--config: {config} is no folder. Name one laid out like `.debate`.")
        own = sorted(file for pattern in ("*.toml", "*.j2") for file in config.rglob(pattern))
        files |= {file.relative_to(config).as_posix(): file.read_bytes() for file in own}
    settings = Settings().override(read_toml(files.pop("config.toml", b""), "config.toml"), "config.toml")
    settings = settings.override(options, "the command line").model_copy(update=_FIXED)
    fingerprint = hashlib.sha256(repr(files).encode()).hexdigest()[:16]
    return Team(settings, Library(files), guidelines="", attributes=None, fingerprint=fingerprint)
