"""Carries out commands. Each gets one reply, which is posted before its work, so that none runs twice."""

from contextlib import suppress
from dataclasses import replace
from posixpath import basename
from typing import NamedTuple

from pr_debate.action import commands
from pr_debate.action.commands import Command
from pr_debate.action.markers import TEXT_CHARS
from pr_debate.action.pull.posts import Posts
from pr_debate.action.pull.publish import going_on
from pr_debate.action.pull.reviews import Reviews
from pr_debate.action.reports import Reports
from pr_debate.action.results import WorkResult, debated, exit_code
from pr_debate.action.session import Session
from pr_debate.debate.engine.people import Action, Instruction
from pr_debate.debate.findings.finding import Plea
from pr_debate.errors import UsageError
from pr_debate.github.connection import GitHubError
from pr_debate.github.types import Comment, PullRequest
from pr_debate.report import comments, wording
from pr_debate.report.sanitize import code, link, markdown
from pr_debate.review.ledger import Stored
from pr_debate.review.runner import Result


class _Reply(NamedTuple):
    work: WorkResult
    text: str = ""  # if not the result's own
    log: Stored | None = None
    status: str = ""  # why the debate in `log` can go on


class Replies:
    def __init__(
        self, session: Session, pull: PullRequest, posts: Posts, reviews: Reviews, reports: Reports
    ) -> None:
        self._session, self._pull = session, pull
        self._posts, self._reviews, self._reports = posts, reviews, reports

    def answer(self, comment: Comment) -> WorkResult:
        to, heading = str(comment.id), f"In reply to {link(code(comment.author), comment.url)}:\n\n"
        try:
            command = commands.parse(comment.body)
        except UsageError as error:
            work = self._post(to, heading, _Reply(self._session.failed(error)))
        else:
            work = self.carry_out(command, to, comment.author, heading)
        with suppress(GitHubError):  # the reply itself shows that the command was answered
            self._posts.note_answered()
        return work

    def carry_out(self, command: Command, to: str, by: str = "", heading: str = "") -> WorkResult:
        if command.kind == "help":
            listed = WorkResult("skipped", "The commands were listed.", commands.HELP)
            return self._post(to, heading, _Reply(listed))
        self._posts.reply(to, heading + self._session.running("This command is under way."), running=True)
        try:
            reply = self._handle(command, by)
        except (Exception, KeyboardInterrupt) as error:
            reply = _Reply(self._session.failed(error))
        return self._post(to, heading, reply)

    def _post(self, to: str, heading: str, reply: _Reply) -> WorkResult:
        log = reply.log.model_dump() if reply.log else {}
        try:
            self._posts.reply(to, heading + (reply.text or reply.work.text), status=reply.status, **log)
        except GitHubError as error:
            return reply.work.undelivered(error)
        return reply.work

    def _handle(self, command: Command, by: str) -> _Reply:
        plea = Plea(by=by, text=command.text)
        match command.kind:
            case "ask":
                return self._ask(command)
            case "continue" | "synthesize" | "conclude" | "rule":
                return self._go_on(command.kind, command.text, by)
            case _ if self._pull.state != "open":
                raise UsageError("The pull request is closed. Reopen it, or ask a question about it.")
            case "review":
                team = commands.team_for(command, self._session.team)
                return self._point_to_summary(self._reviews.read_again(team))
            case "appeal":
                return self._ruled(self._reviews.appeal(command.finding, plea), command, by)
            case "dismiss":
                self._forbid_author(by, "dismiss its findings")
                return self._ruled(self._reviews.dismiss(command.finding, plea), command, by)
        raise NotImplementedError(command.kind)

    def _ruled(self, work: WorkResult, command: Command, by: str) -> _Reply:
        if not work.outcome or work.outcome.wait:
            return self._point_to_summary(work)
        ruled = next((f for f in work.outcome.findings if f.id == command.finding), None)
        dismissed = f"{command.finding} is dismissed by {code(by)}: {markdown(command.text[:2_000])}"
        return self._point_to_summary(work, comments.ruling(ruled) if ruled else dismissed)

    def _point_to_summary(self, work: WorkResult, lead: str = "") -> _Reply:
        if not work.outcome:
            return _Reply(work)
        verdict = f"**{wording.verdict(work.outcome)}.** {markdown(work.reason)}"
        pointer = f"{verdict} See {link('the summary', self._posts.summary_url)}."
        return _Reply(work, "\n\n".join(filter(None, (lead[: TEXT_CHARS - 2_000], pointer))))

    def _forbid_author(self, login: str, doing: str) -> None:
        allowed = login != self._pull.author or self._session.settings.author_may_dismiss
        if not allowed and self._session.github.access(login) != "admin":
            raise UsageError(
                f"A pull request's author may {doing} only as a repository admin. "
                "Ask another maintainer, or set `author-may-dismiss`."
            )

    def _ask(self, command: Command) -> _Reply:
        team, reports = commands.team_for(command, self._session.team), self._reports
        job = replace(self._reviews.whole_pull, team=team, topic=command.text)
        started = self._session.runner.plan(job)
        return self._answered(reports.run(started, job.change, reports.prepare(started)))

    def _go_on(self, action: Action, text: str, by: str) -> _Reply:
        """Resumes the latest debate that waits, or with a bare `continue`, the latest that was cut short."""
        review = self._reviews.current if self._pull.state == "open" else None
        candidates: list[tuple[bool, str, Stored | None]] = [
            (status == "waiting", basename(log.directory), log) for status, log in self._posts.unfinished()
        ]
        if review and review.gaps:
            candidates.append((review.waiting, basename(review.log.directory) if review.log else "", None))
        waiting, _, log = max(candidates, key=lambda candidate: candidate[:2], default=(False, "", None))
        if not waiting and (text or action != "continue" or not candidates):
            raise UsageError(
                "No debate is waiting for a person here. "
                f'To ask a question that starts with "{action}", put it in quotes.'
            )
        instruction = Instruction(action, text, by) if waiting else None
        if not log:
            if action == "rule":
                self._forbid_author(by, "rule on its review")
            return self._point_to_summary(self._reviews.resume(instruction))
        if not (directory := self._reports.restore(log)):
            raise UsageError(f"The log in `{log.directory}` is gone. Ask the question again.")
        return self._answered(self._session.resume(directory, instruction))

    def _answered(self, result: Result) -> _Reply:
        outcome, reports = result.outcome, self._reports
        stored, warnings = reports.save(result)
        url, hints = reports.url(stored), going_on(outcome, stored=stored is not None)
        text = comments.answer(outcome, report_url=url, notices=[*warnings, *hints], limit=TEXT_CHARS)
        work = debated(result, text, exit_code(outcome, self._session.settings), url, warnings)
        return _Reply(work, text, stored, "waiting" if outcome.wait else "cut" if outcome.gaps else "")
