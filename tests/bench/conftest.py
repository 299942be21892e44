import pytest

from tests.bench.driver import Bench


@pytest.fixture
def bench(tmp_path, capsys, monkeypatch):
    # Drawing takes seconds, and has its own test.
    monkeypatch.setattr("bench.quality.plot.draw", lambda *args: None)
    return Bench(tmp_path, capsys)
