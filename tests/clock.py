"""Time that a test moves on, so that nothing waits for a real timeout or deadline."""

import time

import httpx2

from pr_debate.debate.engine import budget
from tests.standins.models import Raw

# The stand-in's answer for a model that stays silent until its caller gives up.
SILENCE = Raw("", 598)


class Clock:
    """The budget's clock. `SILENCE` moves it on by the request's timeout, and ends as a timeout does."""

    def __init__(self, monkeypatch):
        self.skipped = 0.0
        send = httpx2.HTTPTransport.handle_request

        def send_or_time_out(transport, request):
            response = send(transport, request)
            if response.status_code != SILENCE.status:
                return response
            response.close()
            self.skipped += request.extensions["timeout"]["read"]
            raise httpx2.ReadTimeout("timed out")

        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", send_or_time_out)
        monkeypatch.setattr(budget, "time", self)

    def monotonic(self):
        return time.monotonic() + self.skipped
