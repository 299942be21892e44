from contextlib import closing

import pytest

from pr_debate.change.git.repository import Repository
from tests.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def opened(repo):
    with closing(Repository.find(repo.path)) as repository:
        yield repository
