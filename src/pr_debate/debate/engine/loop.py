"""The one loop. Starting, resuming and recovering from a crash all run it."""

import queue
import threading
import time
from collections.abc import Callable

from pr_debate.change.types import Change
from pr_debate.debate.engine.caller import Caller, ModelPool
from pr_debate.debate.engine.events import Ended, Event, Failed, Key, Resumed, Turn
from pr_debate.debate.engine.log import Log
from pr_debate.debate.engine.schedule import Task, schedule
from pr_debate.debate.engine.state import State
from pr_debate.debate.engine.turn import Speaker
from pr_debate.debate.prompting.briefing import Prompter

_GRACE_SECONDS = 2.0  # for a call that outlives its timeout, as when a server keeps sending spaces

_IDLE_SECONDS = 0.2

# Called with each task as it begins, with each event once it is stored, and with None when all turns wait.
Observer = Callable[[State, Event | Task | None], None]
_Result = Turn | Failed | Exception


class Debate:
    """A log and its state, kept in step."""

    def __init__(self, log: Log, state: State, observe: Observer) -> None:
        self.log, self.state, self._observe = log, state, observe

    def append(self, event: Event) -> None:
        stored = self.log.append(event)
        self.state.apply(stored)
        self._observe(self.state, stored)

    def run(self, change: Change, pool: ModelPool, concurrency: int) -> None:
        """Runs until the debate is done, waits for a person, or is interrupted."""
        began, interrupted = time.monotonic(), None
        if self.state.failures or self.state.interrupted:
            self.append(Resumed())
        try:
            self._loop(Prompter(self.state, change), pool, concurrency)
        except KeyboardInterrupt as signal:
            interrupted = f"stopped by {str(signal) or 'Ctrl-C'}"
            pool.stopping.set()
        except Exception:
            pool.stopping.set()
            raise
        self.append(Ended(seconds=round(time.monotonic() - began, 2), interrupted=interrupted))

    def _loop(self, prompter: Prompter, pool: ModelPool, concurrency: int) -> None:
        results: queue.SimpleQueue[_Result] = queue.SimpleQueue()
        running: dict[Key, Caller] = {}
        while True:
            step = schedule(self.state)
            if step.record:
                self.append(step.record)
                continue
            ready = [task for task in step.tasks if task.key not in running]
            for task in ready[: concurrency - len(running)]:
                self._observe(self.state, task)
                assert task.seat.model  # the scheduler makes a person's turn a wait
                caller = Caller(pool, task.seat.model, task.phase.kind.share, optional=task.seat.optional)
                running[task.key] = caller
                # A daemon thread, so that a call which hangs cannot keep the process alive.
                work = (Speaker(task, prompter.frozen(), caller), results.put)
                threading.Thread(target=_speak, args=work, daemon=True).start()
            if not running:
                return
            if (result := _take(results, _IDLE_SECONDS)) is None:
                self._observe(self.state, None)
                shares = [left for each in running.values() if (left := each.seconds_left()) is not None]
                result = _take(results, min(shares) + _GRACE_SECONDS if shares else None)
            if result is None:
                cause = str(pool.budget.out_of_time())
                for key in [key for key, each in running.items() if each.seconds_left() == 0]:
                    self.append(Failed(key=key, cause=cause, limit=True, usage=running.pop(key).usage))
                continue
            if isinstance(result, Exception):
                raise result
            if running.pop(result.key, None):
                self.append(result)


def _take(results: "queue.SimpleQueue[_Result]", seconds: float | None) -> _Result | None:
    try:
        return results.get(timeout=seconds)
    except queue.Empty:
        return None


def _speak(speaker: Speaker, deliver: Callable[[_Result], None]) -> None:
    try:
        deliver(speaker.speak())
    except Exception as error:  # a bug; the loop raises it, rather than wait for ever
        deliver(error)
