"""Answers a reply in a finding's thread, in that thread."""

from contextlib import suppress

from pr_debate.action import markers
from pr_debate.action.commands import is_command
from pr_debate.action.pull.posts import Posts
from pr_debate.action.pull.replies import Replies
from pr_debate.action.pull.state import own_posts
from pr_debate.action.results import WorkResult, skipped
from pr_debate.action.session import Session
from pr_debate.action.triggers import Replied
from pr_debate.debate.findings.finding import Plea
from pr_debate.github.connection import GitHubError
from pr_debate.github.types import Comment

MAX_PLAIN_REPLIES = 5  # that a model reads, in one thread
_EARLIER = 8  # comments that it is shown

_LIMIT = (
    f"I have read {MAX_PLAIN_REPLIES} replies here, which is the limit for a thread. Commands still work: "
    "`/debate explain QUESTION`, `/debate appeal ARGUMENT` and `/debate dismiss REASON`."
)


class Threads:
    def __init__(self, session: Session, posts: Posts, replies: Replies) -> None:
        self._github, self._posts, self._replies = session.github, posts, replies

    def answer(self, replied: Replied) -> WorkResult:
        github = self._github
        thread = [
            c for c in github.review_comments(replied.number) if replied.thread in (c.id, c.in_reply_to_id)
        ]
        opening = own_posts(github, thread[:1], "finding")
        comment = next((c for c in thread if c.id == replied.comment), None)
        if not (comment and opening and (finding := opening[0].fields.get("id"))):
            return skipped("The reply is in no finding's thread.")
        handled = {post.fields.get("to") for post in own_posts(github, thread, "reply")} | {
            *self._posts.passed_over
        }
        if str(comment.id) in handled:
            return skipped("The reply has been handled already.")
        if github.access(comment.author) not in ("admin", "write") or not github.is_authors_own(comment):
            return skipped("The reply's author lacks write access, or someone else has edited it.")

        read = sum(str(c.id) in handled and not is_command(c.body) for c in thread)
        earlier = [self._said(c) for c in thread[1 : thread.index(comment)][-_EARLIER:]]
        if is_command(comment.body):
            with suppress(GitHubError):
                github.react(comment.id, "eyes", in_thread=True)
        elif read > MAX_PLAIN_REPLIES:
            return skipped("The thread has had its share of replies.")
        elif read == MAX_PLAIN_REPLIES:
            return self._post(
                replied, WorkResult("skipped", "The thread has had its share of replies.", _LIMIT)
            )
        work = self._replies.in_thread(comment, finding, earlier)
        if work.text:
            return self._post(replied, work)
        with suppress(GitHubError):  # it would only be read again, if someone ran this job again
            self._posts.pass_over(comment.id)
        return work

    def _post(self, replied: Replied, work: WorkResult) -> WorkResult:
        to = str(replied.comment)
        body, marker = markers.mark("reply", work.text, to=to), markers.opening("reply", to=to)
        try:
            self._github.reply_in_thread(replied.number, replied.thread, body, marker=marker)
        except GitHubError as error:
            return work.undelivered(error)
        return work

    def _said(self, comment: Comment) -> Plea:
        if comment.author == self._github.login and markers.is_marked(comment.body):
            return Plea(by="pr-debate", text=comment.body.partition("\n")[2][:2_000])
        return Plea(by=comment.author, text=comment.body[:2_000])
