"""Sends calls within the budget, and tries again where that can help."""

import json
import random
import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

from pr_debate.debate.engine.budget import CHARS_PER_TOKEN, FOREVER_SECONDS, Budget, Grant, LimitReached
from pr_debate.debate.prompting.profiles import profile_of
from pr_debate.errors import DebateError
from pr_debate.models import providers
from pr_debate.models.base import Model, ModelError, ModelSpec, Reply, Request, Usage

BACKOFF_SECONDS = (1.0, 3.0, 8.0)
_RETRIES_AT_ONCE = 5  # an adapter may change its request several times to suit a server
_LONGEST_WAIT = 90.0
_OPTIONAL_TIMEOUT = 90.0  # work that the verdict does not need must not hold it up for long
_WORTH_WARMING = 6_000  # characters; a shorter prefix saves less than the extra call costs

T = TypeVar("T")


def _tokens(*texts: str) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts) // CHARS_PER_TOKEN


def tokens_in(request: Request) -> int:
    fixed = json.dumps([request.schema, [(tool.description, tool.parameters) for tool in request.tools]])
    # Each search puts its results into the input.
    return _tokens(request.system, request.prefix, request.prompt, fixed) + request.web_searches * 8_000


class ModelPool:
    """The models of one invocation, and what their calls share."""

    def __init__(self, models: Mapping[str, Model], budget: Budget, call_timeout: float) -> None:
        self.models = models
        self.budget = budget
        self.call_timeout = min(call_timeout, FOREVER_SECONDS)
        self.stopping = threading.Event()
        self.dead: dict[str, ModelError] = {}  # models to which no request can succeed
        self._warming: dict[int, threading.Lock] = {}
        self._warm: set[int] = set()

    def warm_once(self, spec: ModelSpec, request: Request, warm: Callable[[], None]) -> None:
        """The first caller warms a prefix, and the others wait until it can be read."""
        key = hash((str(spec), request.system, request.prefix, json.dumps(request.schema)))
        with self._warming.setdefault(key, threading.Lock()):
            if key not in self._warm:
                self._warm.add(key)
                warm()


class Caller:
    """Makes one turn's calls. `usage` counts every call, failed ones too."""

    def __init__(self, pool: ModelPool, spec: ModelSpec, share: float, *, optional: bool) -> None:
        self._pool, self._spec, self._ticket = pool, spec, pool.budget.ticket(share)
        self._model, self._optional = pool.models[str(spec)], optional
        self._delays = BACKOFF_SECONDS[:1] if optional else BACKOFF_SECONDS
        self._timeout = min(pool.call_timeout, _OPTIONAL_TIMEOUT) if optional else pool.call_timeout
        self.output_tokens = profile_of(spec).most_output(spec)
        self.usage = Usage()

    def seconds_left(self) -> float | None:
        """Of this turn's share of the deadline."""
        return self._pool.budget.seconds_left(self._ticket.share)

    def open(self, request: Request, *, shared: bool) -> None:
        self._conversation = self._model.open(request)
        self._input_tokens = tokens_in(request)
        if shared and providers.of(self._spec).can_cache and len(request.prefix) >= _WORTH_WARMING:
            self._pool.warm_once(self._spec, request, lambda: self._warm(request))

    def _warm(self, request: Request) -> None:
        try:
            self._spend(lambda grant: self._model.warm(request, self._seconds(grant, 30)), lambda used: used)
        except (ModelError, LimitReached):
            return  # it only saves money; the real call will meet the same fault and report it

    def say(self, text: str) -> None:
        self._conversation.add_message(text)
        self._input_tokens += _tokens(text)

    def answer_tools(self, results: Mapping[str, str]) -> None:
        self._conversation.add_results(results)
        self._input_tokens += _tokens(*results.values())

    def send(self, *, use_tools: bool) -> Reply:
        def once(grant: Grant) -> Reply:
            return self._conversation.send(grant.output_tokens, self._seconds(grant), use_tools=use_tools)

        delays, at_once = iter(self._delays), iter([0.0] * _RETRIES_AT_ONCE)
        while True:
            try:
                reply = self._spend(once, lambda reply: reply.usage)
            except ModelError as error:
                self._wait_to_retry(error, next(at_once if error.retry_after == 0 else delays, None))
            else:
                self._input_tokens = reply.usage.input_tokens + reply.usage.output_tokens
                return reply

    def _seconds(self, grant: Grant, most: float = float("inf")) -> float | None:
        if providers.of(self._spec).embedded:
            return grant.seconds
        return min(self._timeout, most, grant.seconds or most)

    def _spend(self, call: Callable[[Grant], T], usage_of: Callable[[T], Usage]) -> T:
        if dead := self._pool.dead.get(str(self._spec)):
            raise dead
        with self._pool.budget.call(
            self._ticket, self._spec, self._input_tokens, self.output_tokens
        ) as grant:
            grant.used = Usage()
            if self._pool.stopping.is_set():
                raise DebateError("the run was stopped.")
            try:
                result = call(grant)
            except ModelError as error:
                self.usage += Usage(calls=1)
                grant.used = None if error.maybe_billed else Usage()
                # A key may be refused the web search alone, which must not cost the verdict.
                if error.kind == "fatal" and not self._optional:
                    self._pool.dead[str(self._spec)] = error
                raise
            grant.used = usage_of(result)
            self.usage += grant.used
            return result

    def _wait_to_retry(self, error: ModelError, backoff: float | None) -> None:
        left = self.seconds_left()
        if error.kind == "transient" and left == 0:
            raise self._pool.budget.out_of_time() from error
        if error.kind != "transient" or backoff is None:
            raise error
        delay = backoff * random.uniform(0.75, 1.25) if error.retry_after is None else error.retry_after
        if delay > min(_LONGEST_WAIT, left or _LONGEST_WAIT):
            raise error
        self._pool.stopping.wait(delay)
