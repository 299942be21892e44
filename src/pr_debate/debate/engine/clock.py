"""The time that deadlines and pauses go by. Tests put their own in its place."""

import threading
import time


def now() -> float:
    return time.monotonic()


def sleep_until(moment: float, stopping: threading.Event) -> None:
    stopping.wait(moment - now())
