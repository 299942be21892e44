"""One run on a pull request. GitHub drops queued runs, so each run also does what those would have done."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from pr_debate.errors import DebateError, UsageError
from pr_debate.github.commands import Command
from pr_debate.github.conversation import Conversation
from pr_debate.github.events import Changed, Commented
from pr_debate.github.gate import Gate, exemption
from pr_debate.github.publish import CannotComment, Publisher
from pr_debate.github.replies import Replies
from pr_debate.github.reviews import Reviews
from pr_debate.github.session import Done, Session, skipped
from pr_debate.github.transport import GitHubError
from pr_debate.github.types import Check, PullRequest
from pr_debate.models import lineup
from pr_debate.models.endpoints import MissingKeys

_ASK_A_MAINTAINER = "A maintainer's `/debate` comment will review it."


def on_change(session: Session, change: Changed) -> Iterator[Done]:
    if change.restricted and (lack := _lack_of_keys(session, change.pull)):
        yield skipped(f"This run, for a fork or Dependabot, lacks a key. {_ASK_A_MAINTAINER} ({lack})")
        return
    try:
        visit = Visit(session, session.github.pull_request(change.pull.number))
    except GitHubError as error:
        done = session.failed(error)
        with suppress(GitHubError):
            Gate(session.github, change.pull).fail(done.text)
        yield done
        return
    visit.conversation.follows_pushes = not change.restricted
    done = visit.follow(pushed=change.pushed, restricted=change.restricted)
    yield done
    if not (change.restricted and done.verdict == "skipped"):
        yield from visit.attend(None)


def on_comment(session: Session, comment: Commented) -> Iterator[Done]:
    visit = Visit(session, session.github.pull_request(comment.number))
    yield from visit.attend(comment.comment, catch_up=True)


def on_dispatch(session: Session, pull: PullRequest, topic: str | None) -> Iterator[Done]:
    visit = Visit(session, pull)
    if topic:
        yield visit.replies.carry_out(Command("ask", topic), f"run-{session.key}")
        # These were chosen for the topic, and must not shape the review that gates or anyone's command.
        if session.workflow.inputs.keys() & {"mode", "agents", "rounds"}:
            return
    else:
        yield visit.review(visit.reviews.update, show_refusal=False)
    yield from visit.attend(None, catch_up=True)


def _lack_of_keys(session: Session, pull: PullRequest) -> str | None:
    settings = session.team.settings
    try:
        if not exemption(pull, settings):
            lineup.choose(settings, session.workflow.model_environ, embedded_fallback=False)
    except MissingKeys as error:
        return str(error)
    return None


class Visit:
    def __init__(self, session: Session, pull: PullRequest) -> None:
        self._session, self._pull = session, pull
        self.conversation = Conversation(session.github, pull.number, session.key)
        self._publisher = Publisher(session, pull, self.conversation)
        self.reviews = Reviews(session, pull, self.conversation, self._publisher)
        self.replies = Replies(session, pull, self.conversation, self._publisher, self.reviews)

    def follow(self, *, pushed: bool, restricted: bool = False, may_resume: bool = True) -> Done:
        """The review that nobody asked for, which the settings can waive."""

        def work() -> Done:
            pull, settings = self._pull, self._session.team.settings
            if pull.state != "open":
                return skipped("The pull request is closed.")
            if reason := exemption(pull, settings):
                return self._exempt(skipped(reason))
            if pull.draft and settings.skip_drafts:  # no check: it must not merge once it is ready
                return skipped("A draft is not reviewed until it is ready (`skip-drafts`).")
            if not restricted and self.conversation.seen != self._publisher.seen:
                lineup.preload(settings, self._session.workflow.model_environ)
            try:
                return self.reviews.update(pushed=pushed, may_resume=may_resume)
            except CannotComment as error:
                if not restricted:
                    raise
                return skipped(f"This run's token is read-only. {_ASK_A_MAINTAINER} ({error})")

        return self.review(work, show_refusal=True)

    def review(self, work: Callable[[], Done], *, show_refusal: bool) -> Done:
        try:
            return work()
        except (Exception, KeyboardInterrupt) as error:
            done = self._session.failed(error)
            return self._publisher.fail(done) if show_refusal or self._publisher.under_way else done

    def attend(self, trigger: int | None, *, catch_up: bool = False) -> Iterator[Done]:
        """Answers every command that lacks an answer. `trigger` is the comment that started this run."""
        commands = self.conversation.unanswered(trigger)
        for comment in commands:
            self.replies.acknowledge(comment)
        with suppress(GitHubError):  # the next run tries again
            self._close_abandoned()
        if catch_up and self._pull.state == "open":
            if self._owes_review():
                yield self.follow(pushed=True, may_resume=False)
            else:
                with suppress(DebateError):  # the commands meet the same fault, and tell
                    self._end_lapsed_exemption()
        for comment in commands:
            if self._session.signals.received:
                return
            if self._publisher.overtaken:
                afresh = Visit(self._session, self._session.github.pull_request(self._pull.number))
                yield from afresh.attend(trigger if trigger and trigger >= comment.id else None)
                return
            done = self.replies.answer(comment)
            with suppress(GitHubError):  # the reply says as much, until someone deletes it
                self.conversation.note_answered()
            # Someone else's slip has its reply, and is no fault of this run.
            slip = done.code == UsageError.exit_code and comment.id != trigger
            yield replace(done, code=0) if slip else done
        if trigger and not commands:
            yield skipped("The command has its answer already, or its author lacks write access.")

    def _owes_review(self) -> bool:
        """A new head alone is no proof: the workflow may pass over pushes, by its filters or `[skip ci]`."""
        conversation, gate, seen = self.conversation, self._publisher.gate, self.conversation.seen
        if not (conversation.follows_pushes and seen) or seen == self._publisher.seen:
            return False
        check, dropped = None, False
        with suppress(GitHubError):  # the summary alone may show it
            check = gate.latest(gate.heads[-1])
            dropped = not check and self._session.github.has_cancelled_job(gate.heads[-1])
        if seen.partition("/")[2] != self._pull.base_ref:  # a verdict on the old base must not stand
            return not check or check.conclusion != "neutral"
        return not check and (dropped or conversation.out_of_date)

    def _close_abandoned(self) -> None:
        """Ends what a killed run left running."""
        gate = self._publisher.gate
        if text := self.conversation.close_abandoned():
            check = gate.latest(gate.heads[-1])
            if check and not check.conclusion:
                gate.fail(text)

    def _end_lapsed_exemption(self) -> None:
        """The run for a removed label may have been dropped in favour of this one."""
        gate = self._publisher.gate
        check = gate.latest(gate.heads[-1])
        if check and check.conclusion == "neutral" and not exemption(self._pull, self._session.team.settings):
            gate.fail("The pull request is no longer exempt. Comment `/debate` to review it.")

    def _exempt(self, done: Done) -> Done:
        try:
            self._publisher.gate.finish(Check(title="Exempt", summary=done.text, conclusion="neutral"))
        except GitHubError as error:
            return replace(done, warnings=(str(error),))
        return done
