"""Delivers a review: its report, its inline comments, the summary and the check."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from pr_debate.debate.outcome import Outcome
from pr_debate.errors import DebateError, UsageError
from pr_debate.github import inline
from pr_debate.github.conversation import Conversation
from pr_debate.github.gate import Gate, conclusion, exit_code
from pr_debate.github.session import Done, Session, debated
from pr_debate.github.store import Store
from pr_debate.github.transport import Forbidden, GitHubError
from pr_debate.github.types import Check, PullRequest
from pr_debate.report import comments
from pr_debate.report.sanitize import link
from pr_debate.review.ledger import Ledger
from pr_debate.review.runner import Result


class CannotComment(UsageError):
    """The token is read-only, so a review would reach nobody."""


def going_on(outcome: Outcome, *, stored: bool) -> list[str]:
    """How to go on with a debate that has not finished."""
    if outcome.wait and not stored:
        return ["Its log is stored nowhere, so it cannot go on. Mend that, and start it again."]
    resumable = outcome.state.failures or outcome.status == "in progress"
    hint = "Comment `/debate continue` to go on from here; no finished turn is repeated."
    return [hint] if stored and outcome.gaps and resumable else []


def undelivered(done: Done, error: GitHubError) -> Done:
    """The job fails, and its summary holds the result."""
    return replace(done, code=done.code or DebateError.exit_code, warnings=(*done.warnings, str(error)))


class Publisher:
    def __init__(self, session: Session, pull: PullRequest, conversation: Conversation) -> None:
        self._session, self._pull, self._conversation, self._github = (
            session,
            pull,
            conversation,
            session.github,
        )
        self.gate = Gate(session.github, pull)
        self.under_way = False  # the summary says "running"
        self.overtaken = False  # the pull request has changed since this run read it
        self._threads: list[inline.Placed] | None = None

    @cached_property
    def store(self) -> Store:
        return Store(self._session, self._pull, self.gate)

    def threads(self) -> list[inline.Placed]:
        if self._threads is None:
            self._threads = inline.own_threads(self._github, self._pull.number)
        return self._threads

    @property
    def seen(self) -> str:
        """The pull request as this run knows it, for the summary to record."""
        return f"{self.gate.heads[-1]}/{self._pull.base_ref}"

    def begin(self) -> None:
        """Takes an earlier verdict off show before anything is spent."""
        text = self._session.running(f"The review of {self._pull.head_sha[:7]} is under way.")
        try:
            self._conversation.show(text, seen=self.seen, running=True)
        except Forbidden as error:
            raise CannotComment(str(error)) from error
        except GitHubError as error:  # it may pass before there is a result
            self._session.workflow.log(str(error))
        self.under_way = True
        with suppress(GitHubError):  # `finish` meets it again, and tells
            self.gate.begin(Check(title="Running", summary=text, details_url=self._session.workflow.run_url))

    def fail(self, done: Done) -> Done:
        """Shows that there is no review. The summary keeps the ledger that it has."""
        self.under_way = False
        try:
            self.gate.fail(done.text)
        except GitHubError as error:
            done = undelivered(done, error)
        try:
            if self._is_current() or not self._conversation.taken_over():
                self._conversation.show(done.text, seen=self.seen)
        except GitHubError as error:
            done = undelivered(done, error)
        return done

    def deliver(self, result: Result, ledger: Ledger, earlier: Ledger | None) -> tuple[Done, Ledger]:
        """Stores a new result and shows it. The log comes first, since a stopped job has seconds left."""
        current = self._is_current()
        superseded = not current and self._conversation.taken_over()
        stored, notices = self.store.save(result, None if superseded else ledger)
        ledger = ledger.model_copy(update={"log": stored})
        self._conversation.remember(ledger)
        if not current:
            return self._deliver_stale(result, self.store.url(stored), superseded), ledger
        return self.show(result, ledger, earlier, notices), ledger

    def show(
        self, result: Result, ledger: Ledger, earlier: Ledger | None, trouble: Sequence[str] = ()
    ) -> Done:
        outcome, url, warnings = result.outcome, self.store.url(ledger.log), list(trouble)
        unplaced = self._comment_inline(outcome, ledger, earlier, warnings)

        def text() -> str:
            notices = [*warnings, *going_on(outcome, stored=ledger.log is not None and ledger.resumable)]
            limit = self._conversation.summary_chars
            return comments.summary(outcome, report_url=url, unplaced=unplaced, notices=notices, limit=limit)

        code = self._conclude(outcome, text(), url, warnings)
        done = debated(result, text(), code, url, warnings)
        self.under_way = False
        try:
            self._conversation.show(done.text, seen=self.seen, of=ledger)
        except GitHubError as error:
            return undelivered(done, error)
        return done

    def repeat(self, result: Result, ledger: Ledger) -> Done:
        """For a pull request that has not changed. An exemption or a failure may have replaced its check."""
        if not self._conversation.shows(ledger):
            self._conversation.remember(ledger)
            return self.show(result, ledger, None)
        outcome, url, warnings = result.outcome, self.store.url(ledger.log), list[str]()
        text = comments.summary(outcome, report_url=url, limit=self._conversation.summary_chars)
        code = self._conclude(outcome, text, url, warnings)
        return debated(result, text, code, url, warnings)

    def _is_current(self) -> bool:
        """In doubt it is: the summary names its commit, and the check sits on that commit alone."""
        try:
            now = self._github.pull_request(self._pull.number)
        except GitHubError:
            return True
        self.overtaken = now.head_sha not in self.gate.heads or now.base_ref != self._pull.base_ref
        return not self.overtaken

    def _deliver_stale(self, result: Result, url: str | None, superseded: bool) -> Done:
        reason = f"The pull request changed while {self._pull.head_sha[:7]} was under review."
        text = f"## Out of date\n\n{reason} As it now stands, it has no verdict until its own review is done."
        text += f"\n\n{link('The report on the earlier commit', url)}" if url else ""
        done = Done("skipped", reason, text, directories=tuple(result.directories), report_url=url)
        self.under_way = False
        try:
            self.gate.finish(Check(title="Out of date", summary=text, conclusion="cancelled"), create=False)
            if not superseded:
                self._conversation.show(text, seen=self.seen, stale=True)
        except GitHubError as error:
            return undelivered(done, error)
        return done

    def _conclude(self, outcome: Outcome, text: str, url: str | None, warnings: list[str]) -> int:
        """Writes the check, and returns the job's exit code."""
        settings = self._session.team.settings
        check = Check(
            title=comments.title(outcome),
            summary=text,
            conclusion=conclusion(outcome.verdict),
            details_url=url or self._session.workflow.run_url,
        )
        try:
            self.gate.finish(check)
        except GitHubError as error:
            warnings.append(f"{error} With no check, the job's status is the gate.")
            lost = 0 if isinstance(error, Forbidden) else DebateError.exit_code
            return exit_code(outcome, settings, unchecked=True) or lost
        return exit_code(outcome, settings)

    def _comment_inline(
        self, outcome: Outcome, ledger: Ledger, earlier: Ledger | None, warnings: list[str]
    ) -> list[str]:
        """Posts what is new and resolves what is closed. Returns the open findings that have no thread."""
        findings = outcome.findings
        reopened = [f.id for f in (earlier.findings if earlier else ()) if not f.is_open]
        fresh, posted = [finding for finding in findings if finding.is_open], set[str]()
        try:
            threads = self.threads() if findings else []
            self._threads = None  # they are about to change
            fresh = inline.unthreaded(findings, threads, reopened)
            cap, key = self._session.team.settings.max_inline_comments, f"{self._session.key}-{ledger.serial}"
            drafts = inline.draft(findings, fresh, cap, with_ids=True)
            posted = inline.post(self._github, self._pull.number, ledger.of.head, drafts, key)
            inline.resolve_closed(self._github, findings, threads)
        except GitHubError as error:
            warnings.append(str(error))
        return [finding.id for finding in fresh if finding.id not in posted]
