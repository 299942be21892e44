"""The check run that carries the verdict."""

from collections.abc import Sequence

from pr_debate.github.api import GitHub
from pr_debate.github.connection import GitHubError
from pr_debate.github.types import Check, Conclusion, PullRequest
from pr_debate.settings import Verdict

NAME = "pr-debate"

_LETS_MERGE = ("success", "neutral", "skipped")
_HELD = "Held for another pull request"


def conclusion(verdict: Verdict) -> Conclusion:
    """GitHub lets `neutral` and `skipped` merge, so no verdict but `pass` may lead to one of those."""
    if verdict == "pass":
        return "success"
    return "action_required" if verdict == "needs_human" else "failure"


class Gate:
    """The check on one pull request. `heads` is its head, followed by the bot's own commits on top."""

    def __init__(self, github: GitHub, pull: PullRequest) -> None:
        self._github, self._number, self._base = github, pull.number, pull.base_ref
        self.heads = [pull.head_sha]
        self._running: tuple[str, int] | None = None

    @property
    def head(self) -> str:
        return self.heads[-1]

    @property
    def seen(self) -> str:
        """The pull request as this run knows it, for the summary to record."""
        return f"{self.head}/{self._base}"

    def latest(self, commit: str | None = None) -> Check | None:
        """Of the checks that were written for this pull request on a commit, by default the head."""
        checks = self._github.checks(NAME, commit or self.head)
        return next((check for check in reversed(checks) if check.pull == self._number), None)

    def begin(self, check: Check) -> None:
        self._running = self.head, self._create(check)

    def finish(self, check: Check, *, create: bool = True) -> None:
        """Without `create`, it only ends the run that `begin` made, so that a newer run still counts."""
        others: list[Check] = []
        if check.conclusion in _LETS_MERGE:
            others = [c for c in self._github.checks(NAME, self.head) if c.pull != self._number]
            check = self._held_by(others) or check
        commit, run = self._running or (None, None)
        if run:
            self._github.update_check(run, check)
            self._running = None
        if create and (commit != self.head or others):  # the newest run counts, whoever's it is
            self._create(check)

    def fail(self, why: str) -> None:
        self.finish(Check(title="No review", summary=why, conclusion="failure"))

    def move_to(self, commit: str) -> list[str]:
        """Follows a commit of reports, which changes no code. Returns a warning if the check could not."""
        old = self.head
        self.heads.append(commit)
        try:
            if commit != old and not self._running and (check := self.latest(old)) and check.conclusion:
                self._create(check)
        except GitHubError as error:
            return [str(error)]
        return []

    def _create(self, check: Check) -> int:
        return self._github.create_check(NAME, self.head, check.model_copy(update={"pull": self._number}))

    def _held_by(self, others: Sequence[Check]) -> Check | None:
        """A check belongs to a commit, so a pass would also open every other pull request with this head."""
        for number, check in {check.pull: check for check in others}.items():
            if not number or check.conclusion in _LETS_MERGE or check.title == _HELD:
                continue
            other = self._github.pull_request(number)
            if other.state == "open" and other.head_sha == self.head:
                summary = (
                    f"Nothing blocks this pull request, but it shares its head, and so this check, with pull "
                    f"request {number}, which has not passed. Settle that one, or push a commit to this one. "
                    "If that one is closed or has moved on, run this job again."
                )
                return Check(title=_HELD, summary=summary, conclusion="failure")
        return None
