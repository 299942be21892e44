"""Carries out commands. Each gets one reply, which is posted before its work, so that none runs twice."""

from contextlib import suppress
from dataclasses import replace
from posixpath import basename
from typing import NamedTuple

from pr_debate.debate.engine.people import Action, Instruction
from pr_debate.debate.findings.finding import Plea
from pr_debate.errors import UsageError
from pr_debate.github import commands
from pr_debate.github.commands import Command
from pr_debate.github.conversation import ANSWER_CHARS, Conversation
from pr_debate.github.gate import exit_code
from pr_debate.github.publish import Publisher, going_on, undelivered
from pr_debate.github.reviews import Reviews
from pr_debate.github.session import Done, Session, debated
from pr_debate.github.transport import GitHubError
from pr_debate.github.types import Comment, PullRequest
from pr_debate.report import comments, wording
from pr_debate.report.sanitize import code, link, markdown
from pr_debate.review.ledger import Stored
from pr_debate.review.runner import Result


class _Reply(NamedTuple):
    done: Done
    text: str
    log: Stored | None = None
    status: str = ""


class Replies:
    def __init__(
        self,
        session: Session,
        pull: PullRequest,
        conversation: Conversation,
        publisher: Publisher,
        reviews: Reviews,
    ) -> None:
        self._session, self._pull, self._conversation = session, pull, conversation
        self._publisher, self._reviews = publisher, reviews

    def acknowledge(self, comment: Comment) -> None:
        with suppress(GitHubError):  # a courtesy; the reply meets the same fault, and tells
            self._session.github.react(comment.id, "eyes")

    def answer(self, comment: Comment) -> Done:
        to, heading = str(comment.id), f"In reply to {link(code(comment.author), comment.url)}:\n\n"
        try:
            command = commands.parse(comment.body)
        except UsageError as error:
            done = self._session.failed(error)
            return self._post(to, heading, _Reply(done, done.text))
        return self.carry_out(command, to, comment.author, heading)

    def carry_out(self, command: Command, to: str, by: str = "", heading: str = "") -> Done:
        if command.kind == "help":
            done = Done("skipped", "The commands were listed.", commands.HELP)
            return self._post(to, heading, _Reply(done, done.text))
        self._conversation.reply(
            to, heading + self._session.running("This command is under way."), running=True
        )
        try:
            reply = self._work(command, by)
        except (Exception, KeyboardInterrupt) as error:
            done = self._session.failed(error)
            reply = _Reply(self._publisher.fail(done) if self._publisher.under_way else done, done.text)
        return self._post(to, heading, reply)

    def _post(self, to: str, heading: str, reply: _Reply) -> Done:
        try:
            self._conversation.reply(to, heading + reply.text, log=reply.log, status=reply.status)
        except GitHubError as error:
            return undelivered(reply.done, error)
        return reply.done

    def _work(self, command: Command, by: str) -> _Reply:
        kind, reviews = command.kind, self._reviews
        assert kind != "help"
        if kind == "ask":
            return self._ask(command)
        if kind not in ("review", "appeal", "dismiss"):
            return self._go_on(kind, command.text, by)
        if self._pull.state != "open":
            raise UsageError("The pull request is closed. Reopen it, or ask a question about it.")
        if kind == "review":
            return self._point_to_summary(reviews.read_again(commands.team_for(command, self._session.team)))
        if kind == "dismiss":
            self._forbid_author(by, "dismiss its findings")
        amend = reviews.appeal if kind == "appeal" else reviews.dismiss
        done = amend(command.finding, Plea(by=by, text=command.text))
        if not done.outcome or done.outcome.wait:
            return self._point_to_summary(done)
        ruled = next((f for f in done.outcome.findings if f.id == command.finding), None)
        dismissed = f"{command.finding} is dismissed by {code(by)}: {markdown(command.text[:2_000])}"
        return self._point_to_summary(done, comments.ruling(ruled) if ruled else dismissed)

    def _point_to_summary(self, done: Done, lead: str = "") -> _Reply:
        if not done.outcome:
            return _Reply(done, done.text)
        verdict = f"**{wording.verdict(done.outcome)}.** {markdown(done.reason)}"
        pointer = f"{verdict} See {link('the summary', self._conversation.summary_url)}."
        return _Reply(done, "\n\n".join(filter(None, (lead[: ANSWER_CHARS - 2_000], pointer))))

    def _forbid_author(self, login: str, doing: str) -> None:
        allowed = login != self._pull.author or self._session.team.settings.author_may_dismiss
        if not allowed and self._session.github.access(login) != "admin":
            raise UsageError(
                f"A pull request's author may {doing} only as a repository admin. "
                "Ask another maintainer, or set `author-may-dismiss`."
            )

    def _ask(self, command: Command) -> _Reply:
        team, store = commands.team_for(command, self._session.team), self._publisher.store
        job = replace(self._reviews.whole_pull, team=team, topic=command.text)
        started = self._session.runner.plan(job)
        return self._answered(store.run(started, job.change, store.prepare(started)))

    def _go_on(self, action: Action, text: str, by: str) -> _Reply:
        """Resumes the latest debate that waits, or with a bare `continue`, the latest that was cut short."""
        review = self._reviews.current if self._pull.state == "open" else None
        candidates: list[tuple[bool, str, Stored | None]] = [
            (status == "waiting", basename(log.directory), log)
            for status, log in self._conversation.unfinished()
        ]
        if review and review.gaps:
            candidates.append((review.waiting, basename(review.log.directory) if review.log else "", None))
        waiting, _, log = max(candidates, key=lambda candidate: candidate[:2], default=(False, "", None))
        if not waiting and (text or action != "continue" or not candidates):
            raise UsageError(
                "No debate is waiting for a person here. "
                f'To ask a question that starts with "{action}", put it in quotes.'
            )
        word = Instruction(action, text, by) if waiting else None
        if not log:
            if action == "rule":
                self._forbid_author(by, "rule on its review")
            return self._point_to_summary(self._reviews.resume(word))
        if not (directory := self._publisher.store.restore(log)):
            raise UsageError(f"The log in `{log.directory}` is gone. Ask the question again.")
        return self._answered(self._session.resume(directory, word))

    def _answered(self, result: Result) -> _Reply:
        outcome, store = result.outcome, self._publisher.store
        stored, warnings = store.save(result)
        url, hints = store.url(stored), going_on(outcome, stored=stored is not None)
        text = comments.answer(outcome, report_url=url, notices=[*warnings, *hints], limit=ANSWER_CHARS)
        done = debated(result, text, exit_code(outcome, self._session.team.settings), url, warnings)
        return _Reply(done, text, stored, "waiting" if outcome.wait else "cut" if outcome.gaps else "")
