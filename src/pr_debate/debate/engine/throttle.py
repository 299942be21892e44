"""Keeps the calls to one provider within what it will take. Rate limits count per account, not per turn."""

import math
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pr_debate.debate.engine import clock
from pr_debate.errors import DebateError
from pr_debate.models.base import ModelError

_PAUSES = (1.0, 2.0, 4.0, 8.0, 15.0, 30.0)  # after each refusal in a row that names no wait
_LOOK_AGAIN_SECONDS = 0.5  # for a deadline or a signal, which wake nobody

Priority = tuple[float, ...]  # the lowest goes first


class Throttle:
    """When the provider is busy, all calls pause, and half as many go at once. Each answer adds one again."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._changed = threading.Condition()
        self._waiting: set[Priority] = set()
        self._running = 0
        self._most = math.inf
        self._slowdowns = 0
        self._refusals_in_a_row = 0
        self._paused_until = -math.inf
        self._cause: ModelError | None = None

    @contextmanager
    def call(self, priority: Priority, latest: float) -> Iterator[None]:
        """Waits for its turn until `latest`. If the pause lasts longer, it raises what the provider said."""
        slowdowns = self._enter(priority, latest)
        try:
            yield
        except ModelError as error:
            # A wait that this turn cannot afford fails the turn, and need not hold up the others.
            if error.busy and self.reopens_before(latest, error):
                self._slow_down(error, slowdowns)
            raise
        else:
            with self._changed:
                self._most += 1
                self._refusals_in_a_row = 0
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def reopens_before(self, latest: float, refusal: ModelError) -> bool:
        return max(self._paused_until, clock.now() + (refusal.retry_after or 0)) < latest

    def _enter(self, priority: Priority, latest: float) -> int:
        with self._changed:
            self._waiting.add(priority)
        try:
            while not self._stopping.is_set():
                if self._paused_until < latest:
                    clock.sleep_until(self._paused_until, self._stopping)
                with self._changed:
                    if self._cause and self._paused_until >= max(latest, clock.now()):
                        raise self._cause
                    if self._paused_until > clock.now():
                        continue
                    has_room = self._running < self._most and priority == min(self._waiting)
                    if has_room or clock.now() >= latest:
                        self._running += 1
                        return self._slowdowns
                    self._changed.wait(_LOOK_AGAIN_SECONDS)
            raise DebateError("the run was stopped.")
        finally:
            with self._changed:
                self._waiting.remove(priority)
                self._changed.notify_all()

    def _slow_down(self, error: ModelError, slowdowns_when_sent: int) -> None:
        with self._changed:
            # Calls that were sent together are refused together, which counts once.
            if slowdowns_when_sent == self._slowdowns:
                self._slowdowns += 1
                self._refusals_in_a_row += 1
                self._most = max(1, self._running // 2)
            pause = _PAUSES[min(max(self._refusals_in_a_row, 1), len(_PAUSES)) - 1]
            # Other jobs share the account, and should not all return in the same moment.
            seconds = (error.retry_after or pause) * random.uniform(1.0, 1.1)
            self._paused_until = max(self._paused_until, clock.now() + seconds)
            self._cause = error
