"""The check run that carries the verdict, and the status of the job."""

from pr_debate.debate.outcome import EXIT_CODES, Outcome
from pr_debate.github.api import GitHub
from pr_debate.github.transport import GitHubError
from pr_debate.github.types import Check, Conclusion, PullRequest
from pr_debate.settings import Settings, Verdict

NAME = "pr-debate"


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

    def __init__(self, github: GitHub, head: str) -> None:
        self._github = github
        self.heads = [head]
        self._running: tuple[str, int] | None = None

    def begin(self, check: Check) -> None:
        self._running = self.heads[-1], self._github.create_check(NAME, self.heads[-1], check)

    def finish(self, check: Check, *, create: bool = True) -> None:
        """Without `create`, it only ends the run that `begin` made, which a newer one outranks."""
        commit, run = self._running or (None, None)
        if run:
            self._github.update_check(run, check)
            self._running = None
        if create and commit != self.heads[-1]:
            self._github.create_check(NAME, self.heads[-1], check)

    def move_to(self, commit: str) -> GitHubError | None:
        """Follows a commit of reports, which changes no code. Returns why the check could not follow."""
        old = self.heads[-1]
        if commit == old:
            return None
        self.heads.append(commit)
        try:
            if not self._running and (check := self._github.check(NAME, old)) and check.conclusion:
                self._github.create_check(NAME, commit, check)
        except GitHubError as error:
            return error
        return None
