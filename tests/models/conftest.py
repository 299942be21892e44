from types import SimpleNamespace

import pytest

from pr_debate.models.lineup import choose, connect
from pr_debate.settings import Settings
from tests.standins.models import ModelServer


@pytest.fixture(autouse=True)
def _only_pauses_take_time(monkeypatch):
    """A slow machine neither uses up a deadline nor refills a rate limit."""
    monkeypatch.setattr("tests.clock.time", SimpleNamespace(monotonic=lambda: 0.0))


@pytest.fixture
def server(monkeypatch, tmp_path):
    # It speaks plain HTTP, and each client would load the system's certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    with ModelServer() as server:
        yield server


@pytest.fixture
def reach(server):
    """Connects to a model of the stand-in, with some variables changed."""

    def reach(name, **variables):
        settings, environ = Settings(debater=name, judge="human"), server.env | variables
        spec = choose(settings, environ, embedded_fallback=False).debaters[0]
        return connect(spec, settings, environ, print)

    return reach
