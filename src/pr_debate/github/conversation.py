"""A pull request's comments: the bot's one summary, its replies, and the commands that lack a reply."""

from datetime import UTC, datetime, timedelta
from functools import cache, cached_property

from pr_debate.github import markers
from pr_debate.github.api import GitHub
from pr_debate.github.commands import is_command
from pr_debate.github.types import MAX_BODY_CHARS, Comment
from pr_debate.review.ledger import Ledger, Stored

ANSWER_CHARS = MAX_BODY_CHARS - 2_000  # the rest is for the marker
# How long before the bot's first post a command can have been waiting for it. Older ones were not for it.
_QUEUE_TIME = timedelta(hours=1)
_ABANDONED = "## No result\n\nThe run was stopped before it had a result. {}"


class Conversation:
    """`run` tells this run's "running" notices from those that another left behind."""

    def __init__(self, github: GitHub, number: int, run: str) -> None:
        self._github, self._number, self._run = github, number, run
        self._comments = github.comments(number)
        self._replies = {fields.get("to", ""): (comment, fields) for comment, fields in self._own("reply")}
        summaries = self._own("summary")
        self._summary: Comment | None
        self._summary, self._fields = summaries[-1] if summaries else (None, {})
        self.follows_pushes = "follows" in self._fields

    def _own(self, kind: str) -> list[tuple[Comment, dict[str, str]]]:
        marked = ((comment, markers.read(kind, comment.body)) for comment in self._comments)
        return [(c, fields) for c, fields in marked if fields is not None and c.author == self._github.login]

    # The summary

    @cached_property
    def _packed(self) -> str | None:
        packed = self._fields.get("ledger")
        return packed if packed and self._summary and self._github.is_authors_own(self._summary) else None

    def ledger(self) -> Ledger | None:
        return markers.unpack(self._packed) if self._packed else None

    def remember(self, ledger: Ledger) -> None:
        """From now on, whatever the summary says, it carries this ledger."""
        self._packed = markers.pack(ledger)

    @property
    def had_ledger(self) -> bool:
        return bool(self._fields.keys() & {"ledger", "shows"})

    @property
    def seen(self) -> str | None:
        """What the pull request was when the summary was written."""
        return self._fields.get("seen")

    @property
    def out_of_date(self) -> bool:
        """Whether a push overtook the latest review, which therefore gave no verdict."""
        return "stale" in self._fields

    def shows(self, ledger: Ledger) -> bool:
        """Whether the summary is this ledger's result, as the bot wrote it."""
        intact = self._packed is not None or "ledger" not in self._fields
        return intact and self._fields.get("shows") == str(ledger.serial)

    @property
    def summary_chars(self) -> int:
        return ANSWER_CHARS - len(self._packed or "")

    @property
    def summary_url(self) -> str | None:
        return self._summary.url if self._summary else None

    def show(
        self,
        text: str,
        *,
        seen: str | None,
        running: bool = False,
        stale: bool = False,
        of: Ledger | None = None,
    ) -> None:
        """Writes the summary. `of` is the ledger whose result `text` is."""
        body = markers.mark(
            "summary",
            text,
            running=running and self._run,
            stale=stale,
            seen=seen,
            follows=self.follows_pushes,
            shows=of and of.serial,
            answered=self._answered,
            ledger=self._packed,
        )
        self._summary = self._write(self._summary, body, markers.opening("summary"))
        self._fields = markers.read("summary", body) or {}

    def taken_over(self) -> bool:
        """Whether another run has written the summary since this one did."""
        return Conversation(self._github, self._number, self._run)._fields != self._fields

    # Commands

    @property
    def _answered(self) -> int:
        """The latest command that has had its reply. They are answered in order."""
        names = (*self._replies, self._fields.get("answered", ""))
        return max((int(name) for name in names if name.isdecimal()), default=0)

    def note_answered(self) -> None:
        """Records it in the summary too, so that deleting replies brings no command back."""
        if not self._summary or self._fields.get("answered") == str(self._answered):
            return
        now = Conversation(self._github, self._number, self._run)
        # An edit makes the whole comment the bot's own, so one that someone else has edited is left alone.
        if now._summary and now._fields == self._fields and self._github.is_authors_own(now._summary):
            fields = self._fields | {"answered": str(self._answered)}
            text = now._summary.body.partition("\n")[2]
            self._github.edit_comment(now._summary.id, markers.mark("summary", text, **fields))
            self._fields = fields

    def unanswered(self, trigger: int | None) -> list[Comment]:
        """The commands to carry out, oldest first. `trigger` is the comment that started this run."""
        posts = [comment for comment, _ in (*self._own("summary"), *self._replies.values())]
        since = min((post.created_at for post in posts), default=datetime.now(UTC)) - _QUEUE_TIME
        answered, access = self._answered, cache(self._github.access)
        return [
            comment
            for comment in self._comments
            if is_command(comment.body) and not comment.is_bot and str(comment.id) not in self._replies
            if comment.id == trigger or (comment.id > answered and comment.created_at >= since)
            if access(comment.author) in ("admin", "write") and self._github.is_authors_own(comment)
        ]

    def reply(
        self, to: str, text: str, *, running: bool = False, log: Stored | None = None, status: str = ""
    ) -> None:
        """Posts or edits the one reply to a command. `status` says why the debate in `log` can go on."""
        fields = {"running": running and self._run, "status": status} | (log.model_dump() if log else {})
        body = markers.mark("reply", text, to=to, **fields)
        earlier, _ = self._replies.get(to, (None, {}))
        written = self._write(earlier, body, markers.opening("reply", to=to))
        self._replies[to] = written, markers.read("reply", body) or {}

    def unfinished(self) -> list[tuple[str, Stored]]:
        """The questions that can go on, each with its status."""
        latest = {f["directory"]: (c, f) for c, f in self._replies.values() if "directory" in f}
        return [
            (fields["status"], Stored.model_validate(fields))
            for comment, fields in latest.values()
            if "status" in fields and self._github.is_authors_own(comment)
        ]

    def close_abandoned(self) -> str | None:
        """Replaces the notices of a run that was killed, and returns the summary's new text, if any.

        Runs on one pull request take turns, so another run's notice is never a live one.
        """
        for to, (_, fields) in list(self._replies.items()):
            if fields.get("running", self._run) != self._run:
                self.reply(to, _ABANDONED.format("Post the command again."))
        if self._fields.get("running", self._run) == self._run:
            return None
        text = _ABANDONED.format("Run the job again, or comment `/debate`.")
        self.show(text, seen=self.seen)
        return text

    def _write(self, earlier: Comment | None, body: str, marker: str) -> Comment:
        edited = self._github.edit_comment(earlier.id, body) if earlier else None
        return edited or self._github.create_comment(self._number, body, marker=marker)
