import pytest

from pr_debate.models.lineup import choose, connect
from pr_debate.settings import Settings
from tests.standins.models import ModelServer


@pytest.fixture
def server():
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
