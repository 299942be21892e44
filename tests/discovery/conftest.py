import itertools

import pytest

from tests.discovery.changes import make_change


@pytest.fixture
def change_of(tmp_path):
    """Commits `before`, then `after` on top of it, in a repository of its own."""
    numbers = itertools.count()
    return lambda before, after: make_change(tmp_path / str(next(numbers)), before, after)
