"""The check run that carries the verdict, and the status of the job."""

from collections.abc import Sequence

from pr_debate.debate.outcome import EXIT_CODES, Outcome
from pr_debate.github.api import GitHub
from pr_debate.github.transport import GitHubError
from pr_debate.github.types import Check, Conclusion, PullRequest
from pr_debate.settings import Settings, Verdict

NAME = "pr-debate"

_LETS_MERGE = ("success", "neutral", "skipped")
_HELD = "Held for another pull request"


def conclusion(verdict: Verdict) -> Conclusion:
    """GitHub lets `neutral` and `skipped` merge, so no verdict but `pass` may lead to one of those."""
    if verdict == "pass":
        return "success"
    return "action_required" if verdict == "needs_human" else "failure"


def exemption(pull: PullRequest, settings: Settings) -> str | None:
    """Why the settings let it merge with no review."""
    labels = {label.casefold() for label in settings.skip_labels}
    if label := next((label for label in pull.labels if label.casefold() in labels), None):
        return f"The label `{label}` exempts this pull request from review (`skip-labels`)."
    if pull.author.casefold() in {author.casefold().removeprefix("@") for author in settings.skip_authors}:
        return f"Pull requests by `{pull.author}` are exempt from review (`skip-authors`)."
    return None


def exit_code(outcome: Outcome, settings: Settings, *, unchecked: bool = False) -> int:
    """With `unchecked`, no check run holds the verdict of a review, so the job must."""
    failing = {*settings.fail_on, *(("changes_requested", "needs_human", "incomplete") * unchecked)}
    if outcome.verdict in failing:
        return outcome.exit_code or 1
    return EXIT_CODES["incomplete"] if outcome.gaps and "incomplete" in failing else 0


class Gate:
    """The check on one pull request. `heads` is its head, followed by the bot's own commits on top."""

    def __init__(self, github: GitHub, pull: PullRequest) -> None:
        self._github, self._number = github, pull.number
        self.heads = [pull.head_sha]
        self._running: tuple[str, int] | None = None

    def latest(self, commit: str) -> Check | None:
        """Of the checks that were written on a commit for this pull request."""
        checks = self._github.checks(NAME, commit)
        return next((check for check in reversed(checks) if check.pull == self._number), None)

    def begin(self, check: Check) -> None:
        self._running = self.heads[-1], self._create(check)

    def finish(self, check: Check, *, create: bool = True) -> None:
        """Without `create`, it only ends the run that `begin` made, which a newer one outranks."""
        others: list[Check] = []
        if check.conclusion in _LETS_MERGE:
            others = [c for c in self._github.checks(NAME, self.heads[-1]) if c.pull != self._number]
            check = self._held_by(others) or check
        commit, run = self._running or (None, None)
        if run:
            self._github.update_check(run, check)
            self._running = None
        if create and (commit != self.heads[-1] or others):  # another's run may be newer than ours
            self._create(check)

    def fail(self, why: str) -> None:
        self.finish(Check(title="No review", summary=why, conclusion="failure"))

    def move_to(self, commit: str) -> GitHubError | None:
        """Follows a commit of reports, which changes no code. Returns why the check could not follow."""
        old = self.heads[-1]
        if commit == old:
            return None
        self.heads.append(commit)
        try:
            if not self._running and (check := self.latest(old)) and check.conclusion:
                self._create(check)
        except GitHubError as error:
            return error
        return None

    def _create(self, check: Check) -> int:
        return self._github.create_check(
            NAME, self.heads[-1], check.model_copy(update={"pull": self._number})
        )

    def _held_by(self, others: Sequence[Check]) -> Check | None:
        """A check belongs to a commit, so a pass would also open every other pull request with this head."""
        for number, check in {check.pull: check for check in others}.items():
            if not number or check.conclusion in _LETS_MERGE or check.title == _HELD:
                continue
            other = self._github.pull_request(number)
            if other.state == "open" and other.head_sha == self.heads[-1]:
                summary = (
                    f"Nothing blocks this pull request, but it shares its head, and so this check, with pull "
                    f"request {number}, which has not passed. Settle that one, or push a commit to this one. "
                    "If that one is closed or has moved on, run this job again."
                )
                return Check(title=_HELD, summary=summary, conclusion="failure")
        return None
