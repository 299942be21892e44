"""What the turns on one provider share."""

import math
import queue
import threading
from contextlib import ExitStack, suppress

import pytest

from pr_debate.debate.engine.throttle import Throttle
from pr_debate.models.base import ModelError


def refuse(throttle, retry_after=None):
    with suppress(ModelError), throttle.call((0,), math.inf):
        raise ModelError("Busy.", "transient", retry_after, status=429)


def test_one_turns_refusal_pauses_the_next_turn(clock):
    throttle = Throttle(threading.Event())
    refuse(throttle, 40)
    with throttle.call((1,), math.inf):
        assert 40 <= clock.skipped <= 44


def test_a_turn_that_cannot_outwait_the_pause_gets_its_cause(clock):
    throttle = Throttle(threading.Event())
    refuse(throttle, 40)
    with pytest.raises(ModelError, match="Busy"), throttle.call((1,), clock.now() + 10):
        pytest.fail("It was let through")


def test_a_refusal_halves_the_calls_at_once_and_an_answer_makes_room(monkeypatch):
    throttle, steps = Throttle(threading.Event()), queue.SimpleQueue()
    wait = throttle._changed.wait
    monkeypatch.setattr(throttle._changed, "wait", lambda seconds: (steps.put("waits"), wait()))

    def another():
        with throttle.call((9,), math.inf):
            steps.put("enters")

    with ExitStack() as under_way:
        for number in range(3):
            under_way.enter_context(throttle.call((number,), math.inf))
        refuse(throttle)
        threading.Thread(target=another, daemon=True).start()
        assert steps.get(timeout=120) == "waits"
    while steps.get(timeout=120) != "enters":
        pass
