"""Time that a test moves on, so that nothing waits for a real timeout or deadline."""

import threading
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx2

from pr_debate.debate.engine import clock, log
from tests.standins.models import Raw

# The stand-in's answer for a model that stays silent until its caller gives up.
SILENCE = Raw("", 598)


class Clock:
    """The engine's clock. A pause moves it on at once. `SILENCE` moves it on by the request's timeout."""

    def __init__(self, monkeypatch):
        self.skipped = 0.0
        self._lock = threading.Lock()
        send = httpx2.HTTPTransport.handle_request

        def send_or_time_out(transport, request):
            response = send(transport, request)
            if response.status_code != SILENCE.status:
                return response
            response.close()
            self.skipped += request.extensions["timeout"]["read"]
            raise httpx2.ReadTimeout("timed out")

        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", send_or_time_out)
        monkeypatch.setattr(clock, "now", self.now)
        monkeypatch.setattr(clock, "sleep_until", lambda moment, stopping: self.skip_to(moment))
        # Debates are named by the second. All of a test's begin in the same one, on any machine,
        # and well before any debate of a process that the test starts.
        begun = datetime.now(UTC) - timedelta(minutes=2)
        monkeypatch.setattr(log, "datetime", SimpleNamespace(now=lambda zone: begun))

    def now(self):
        return time.monotonic() + self.skipped

    def skip_to(self, moment):
        with self._lock:
            self.skipped += max(0.0, moment - self.now())
