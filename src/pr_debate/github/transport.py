"""Sends requests to GitHub: bounded retries, rate limits, and refusals turned into errors with a remedy."""

import itertools
import json
import random
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pr_debate import __version__
from pr_debate.errors import DebateError, UsageError

if TYPE_CHECKING:
    from github.Requester import Requester

ATTEMPTS = 4
MAX_WAIT_SECONDS = 150  # for all of one client's rate limits together
TIMEOUT_SECONDS = 30
PAGE_SIZE = 100

_GRAPHQL_STATUS = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404, "RATE_LIMITED": 429}
_FORBIDDEN_REMEDIES = {
    "GitHub App": "Only the workflow's own token or a GitHub App's can do this; use one, with `{}`",
    "enabled": "Turn the feature on in the repository's settings; the token also needs `{}`",
    "locked|archived": "Unlock it and run again; the token also needs `{}`",
    "": "The token needs `{}`; grant it under `permissions:` in the workflow, or in the token's settings",
}


class GitHubError(DebateError):
    """A request failed. `reason` holds GitHub's own words."""

    def __init__(self, doing: str, reason: str, remedy: str) -> None:
        super().__init__(f"Could not {doing}: {reason.rstrip('.')}. {remedy}.")
        self.reason = reason


class Forbidden(GitHubError):
    """The token may not do this. `permission` is spelled as in a workflow, such as `checks: write`."""

    def __init__(self, doing: str, reason: str, permission: str) -> None:
        remedy = next(text for words, text in _FORBIDDEN_REMEDIES.items() if re.search(words, reason))
        super().__init__(doing, reason, remedy.format(permission))
        self.permission = permission


class NotFound(GitHubError):
    """It does not exist, was deleted, or is hidden from the token."""


class Rejected(GitHubError):
    """GitHub refused the request's content, so sending it again would not help."""


class RateLimited(GitHubError):
    """A rate limit lasts longer than we wait."""


class Unavailable(GitHubError):
    """GitHub kept failing, or could not be reached."""


@dataclass(frozen=True)
class Call:
    """One request. `doing` completes "Could not ...", and `permission` is what the token needs for it."""

    method: str
    path: str
    doing: str
    permission: str
    body: Mapping[str, Any] | None = None
    query: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class _Reply:
    status: int  # 0: no usable answer arrived
    headers: Mapping[str, str]
    data: Any = None
    reason: str = ""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def in_doubt(self) -> bool:
        """The request may or may not have taken effect."""
        return self.status in (0, 408) or self.status >= 500

    @property
    def rate_limited(self) -> bool:
        return self.status == 429 or (
            self.status in (403, 422)
            and bool(re.search("rate limit|abuse detection|submitted too quickly", self.reason))
        )

    @property
    def limit_seconds(self) -> float:
        """How long a rate limit lasts, by GitHub's documented rule."""
        if (after := self.headers.get("retry-after", "")).isdigit():
            return int(after)
        reset = self.headers.get("x-ratelimit-reset", "")
        if self.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
            return max(0, int(reset) + 1 - time.time())
        return 60


class Transport:
    """For one thread at a time: PyGithub keeps a request's state on its connection."""

    def __init__(self, api_url: str, graphql_url: str, token: str, sleep: Callable[[float], None]) -> None:
        token = token.strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise UsageError("The GitHub token holds a space or an odd character. Copy it again.")
        graphql = urlsplit(graphql_url)
        self._rest = _requester(api_url, token)
        self._graphql = _requester(f"{graphql.scheme}://{graphql.netloc}", token)
        self._graphql_path = graphql.path
        self._sleep = sleep
        self._waited = 0.0

    def send(self, call: Call) -> Any:
        """Sends a call that does no harm if it arrives twice."""
        return self._retry(self._rest, call).data

    def create(self, call: Call, find: Callable[[], Any]) -> Any:
        """Sends a call that must arrive once. While that is in doubt, `find` returns what it made, if any."""
        return self._retry(self._rest, call, find).data

    def pages(self, call: Call, key: str | None = None) -> Iterator[Any]:
        """The items of a list, which `key` names where GitHub wraps it in an object."""
        for page in itertools.count(1):
            query = {**(call.query or {}), "per_page": PAGE_SIZE, "page": page}
            reply = self._retry(self._rest, replace(call, query=query))
            yield from reply.data[key] if key else reply.data
            if 'rel="next"' not in reply.headers.get("link", ""):
                return

    def graphql(self, query: str, variables: Mapping[str, Any], doing: str, permission: str) -> Any:
        """Runs a query, or a mutation that does no harm if it arrives twice."""
        call = Call("POST", self._graphql_path, doing, permission, {"query": query, "variables": variables})
        return self._retry(self._graphql, call).data["data"]

    def back_off(self, attempt: int) -> None:
        """Waits a random, growing time, so that runs which collided do not collide again."""
        self._sleep(min(8, 2**attempt) * random.uniform(0.25, 0.75))

    def _retry(self, requester: "Requester", call: Call, find: Callable[[], Any] = lambda: None) -> _Reply:
        for attempt in range(ATTEMPTS):
            reply = _exchange(requester, call)
            if reply.ok:
                return reply
            if reply.rate_limited:
                seconds = reply.limit_seconds
                if attempt == ATTEMPTS - 1 or self._waited + seconds > MAX_WAIT_SECONDS:
                    break
                self._waited += seconds
                self._sleep(seconds)
            elif reply.in_doubt:
                self.back_off(attempt)  # before looking, because a write takes a moment to show
                if (made := find()) is not None:
                    return _Reply(200, {}, made)
            else:
                break
        raise _error(call, reply)


def _requester(url: str, token: str) -> "Requester":
    from github import Auth, Github

    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise UsageError(f"{url!r} is no address of GitHub's API. Give one such as https://api.github.com.")
    # PyGithub's own retry resends POSTs, and its pacing adds a second to every write.
    return Github(
        auth=Auth.Token(token) if token else None,
        base_url=url.rstrip("/"),
        user_agent=f"pr-debate/{__version__}",
        timeout=TIMEOUT_SECONDS,
        retry=None,
        seconds_between_requests=None,
        seconds_between_writes=None,
    ).requester


def _exchange(requester: "Requester", call: Call) -> _Reply:
    accept = {"Accept": "application/vnd.github+json"}
    try:
        status, headers, text = requester.requestJson(
            call.method, call.path, dict(call.query or {}), accept, call.body
        )
    except OSError as error:  # the base of every error of `requests`
        return _Reply(0, {}, reason=f"no answer from {requester.hostname} ({type(error).__name__})")
    except RuntimeError as error:  # a redirect that PyGithub will not follow
        return _Reply(301, {}, reason=str(error))
    try:
        data = json.loads(text)
    except ValueError:
        data = None
    if status < 300 and not isinstance(data, dict | list):
        return _Reply(0, headers, reason=f"the answer from {requester.hostname} is not GitHub's JSON")
    problem = data if isinstance(data, dict) else {}
    errors = problem.get("errors") or []
    errors = errors if isinstance(errors, list) else [errors]
    if status == 200 and errors:  # GraphQL's way to fail; with no type, a timeout or a fault of its own
        kind = errors[0].get("type")
        status = _GRAPHQL_STATUS.get(kind, 422) if kind else 502
    if status < 300:
        return _Reply(status, headers, data)
    words = [problem.get("message"), *(e.get("message", e) if isinstance(e, dict) else e for e in errors)]
    reason = "; ".join(" ".join(str(word).split()) for word in words if word)
    return _Reply(status, headers, reason=reason[:500] or f"HTTP {status}")


def _error(call: Call, reply: _Reply) -> GitHubError:
    doing, reason = call.doing, reply.reason
    if reply.rate_limited:
        return RateLimited(doing, reason, f"Run again in {reply.limit_seconds // 60 + 1:.0f} min")
    if reply.in_doubt:
        return Unavailable(doing, reason, "Check the API's address and GitHub's status, then run again")
    if reply.status < 400:
        return GitHubError(doing, reason, "The repository or the API has moved; use its present address")
    if reply.status == 401:
        return GitHubError(doing, reason, "Give a GitHub token that is valid and has not expired")
    if reply.status == 403:
        return Forbidden(doing, reason, call.permission)
    if reply.status in (404, 410):
        return NotFound(doing, reason, f"Check that it exists and that the token has `{call.permission}`")
    return Rejected(doing, reason, "Mend what GitHub names, then run again")
