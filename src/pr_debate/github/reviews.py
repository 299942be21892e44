"""The review that gates a pull request, from its first reading to appeals and dismissals."""

from dataclasses import replace
from functools import cached_property

from pr_debate.change import load
from pr_debate.change.select import select
from pr_debate.debate.engine.events import Carried
from pr_debate.debate.engine.people import Instruction
from pr_debate.debate.findings.finding import Plea
from pr_debate.errors import DebateError, UsageError
from pr_debate.github import inline
from pr_debate.github.conversation import Conversation
from pr_debate.github.publish import Publisher
from pr_debate.github.session import Done, Session
from pr_debate.github.source import fetch_pull
from pr_debate.github.types import PullRequest
from pr_debate.review import rereview
from pr_debate.review.ledger import Ledger, Reviewed, ledger_of
from pr_debate.review.plan import Job
from pr_debate.review.runner import Result, render
from pr_debate.review.team import Team

LOST = "No state of an earlier review was found, so the whole pull request was read."


class Reviews:
    def __init__(
        self, session: Session, pull: PullRequest, conversation: Conversation, publisher: Publisher
    ) -> None:
        self._session, self._pull, self._conversation, self._publisher = (
            session,
            pull,
            conversation,
            publisher,
        )
        self._just_read: Done | None = None  # this run's latest result, once it has read everything

    @cached_property
    def whole_pull(self) -> Job:
        session = self._session
        return fetch_pull(session.repo, self._pull, session.team, session.workflow.repository_url)

    @cached_property
    def ledger(self) -> Ledger | None:
        """Either copy can miss a write, so the later one counts."""
        copies = filter(None, (self._publisher.store.ledger(), self._conversation.ledger()))
        return max(copies, key=lambda ledger: ledger.serial, default=None)

    @cached_property
    def _job(self) -> Job:
        """The pull request without the reports that were committed on top of the head last reviewed."""
        job, repo, settings = self.whole_pull, self._session.repo, self._session.team.settings
        head, last = self._pull.head_sha, self.ledger and self.ledger.of
        if settings.commit_to != "pull-request" or not last or last.head == head or not repo.has(last.head):
            return job
        on_top = load.from_commits(repo, last.head, head)
        folder = f"{self._publisher.store.folder}/"
        to_read, left_out = select(on_top, ignore=("!*",), attributes=None, report_dir=settings.report_dir)
        only_reports = not to_read.files and all(f.path.startswith(folder) and not f.gap for f in left_out)
        if only_reports and (on_top.source.base, job.change.source.base) == (last.head, last.base):
            return replace(job, change=load.from_commits(repo, last.base, last.head))
        return job

    @property
    def _now(self) -> Reviewed:
        source, fingerprint = self._job.change.source, self._session.team.fingerprint
        assert source.head
        assert source.base
        return Reviewed(
            head=source.head, base=source.base, base_branch=self._pull.base_ref, fingerprint=fingerprint
        )

    @property
    def current(self) -> Ledger | None:
        """The ledger, if it is of the pull request as it stands."""
        return self.ledger if self._now == (self.ledger and self.ledger.of) else None

    def update(self, *, pushed: bool = False, may_resume: bool = True) -> Done:
        """Does what the pull request still needs, which may be nothing."""
        if not (ledger := self.current):
            return self._review(self._job, whole=False, expected=pushed)
        # A report's own commit must not start the work that commits the next one.
        own_push = pushed and ledger.of.head != self._pull.head_sha
        if not ledger.gaps or ledger.waiting or own_push or not may_resume:
            return self._publisher.repeat(self._recall(ledger), ledger)
        return self.resume(None)

    def read_again(self, team: Team) -> Done:
        if self._just_read and team == self._session.team:
            return self._just_read
        if (ledger := self.current) and not ledger.gaps and any(q.id == "Q0" for q in ledger.standing):
            return self.update()  # a review that is one question has only its ruling, and that stays
        return self._review(replace(self._job, team=team), whole=True)

    def resume(self, word: Instruction | None) -> Done:
        """Goes on with the current review: from its log, or where that is gone, from its ledger."""
        ledger, store = self.current, self._publisher.store
        directory = store.restore(ledger.log) if ledger and ledger.log and ledger.resumable else None
        if not directory and word:
            raise UsageError("The log of the waiting review is gone. Comment `/debate` to start it again.")
        if not directory:
            return self._review(self._job, whole=False)
        if not word:  # a wrong word must leave the waiting review on show
            self._publisher.begin()
        return self._deliver(self._session.resume(directory, word))

    def appeal(self, name: str, plea: Plea) -> Done:
        """The gate stands as it is until there is a ruling."""
        earlier, store = self._settled(), self._publisher.store
        job = rereview.appeal(self._job, earlier, name, plea)
        started = self._session.runner.plan(job)
        result = store.run(started, job.change, store.prepare(started))
        outcome = result.outcome
        if not (outcome.wait or any(f.id == name and f.appeal for f in outcome.findings)):
            store.save(result)
            causes = " ".join(gap for gap in outcome.gaps if gap not in earlier.gaps)
            raise DebateError(f"The appeal was not heard, and is not used up: appeal again. {causes}")
        return self._deliver(result)

    def dismiss(self, name: str, plea: Plea) -> Done:
        job = rereview.dismiss(self._job, self._settled(), name, plea)
        return self._deliver(self._publisher.store.run(self._session.runner.plan(job), job.change, None))

    def _settled(self) -> Ledger:
        if not (ledger := self.current):
            raise UsageError("The pull request has no review as it now stands. Comment `/debate` first.")
        if ledger.waiting:
            raise UsageError("The review is waiting for a person. Finish it first, as its summary says.")
        return ledger

    def _review(self, job: Job, *, whole: bool, expected: bool = False) -> Done:
        """With `expected`, there should have been an earlier review."""
        store = self._publisher.store
        if self.ledger:
            job = rereview.rereview(job, self._session.repo, self.ledger, self._now, whole=whole)
        elif (threads := self._publisher.threads()) or expected or self._conversation.had_ledger:
            job = replace(job, notes=(LOST,), carried=Carried(next_number=inline.next_number(threads)))
        precedents = store.dismissed_elsewhere({file.path for file in job.change.files})
        job = replace(job, carried=job.carried.model_copy(update={"precedents": precedents}))
        started = self._session.runner.plan(job)
        prepared = store.prepare(started)
        self._publisher.begin()
        done = self._deliver(store.run(started, job.change, prepared))
        self._just_read = done if job.only is None else None
        return done

    def _deliver(self, result: Result) -> Done:
        earlier = self.ledger
        ledger = ledger_of(result.outcome, self._now, earlier)
        done, self.ledger = self._publisher.deliver(result, ledger, earlier)
        self._just_read = self._just_read and done
        return done

    def _recall(self, ledger: Ledger) -> Result:
        """The result that a ledger records: from its log, or else from a debate with nothing to do."""
        if ledger.log and (directory := self._publisher.store.restore(ledger.log)):
            return render(directory)
        job = rereview.unchanged(self._job, ledger)
        return self._publisher.store.run(self._session.runner.plan(job), job.change, None)
