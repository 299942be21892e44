import json

import pytest

from bench import cases
from bench.cases import Case, Clones
from pr_debate.errors import UsageError
from tests.repos import Repo

CASE = {"id": "one", "repo": "acme/shop", "base": "0" * 40, "head": "1" * 40}


def test_the_bundled_cases_load():
    bundled = cases.read(cases.COMMITS)
    assert len(bundled) == 20
    assert all(case.scored or case.question for case in bundled)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "Cannot read"),
        (CASE, "no list"),
        ([CASE, CASE], "used twice"),
        ([CASE | {"repo": "../shop"}], "`repo`"),
        ([CASE | {"id": "../one"}], "`id`"),
        ([CASE | {"head": "main"}], "`head`"),
        ([CASE | {"question": "Is it?"}], "both `question` and `answer`"),
        ([CASE | {"defects": [{"path": "a", "lines": [2, 1], "claim": "x"}]}], "first line"),
    ],
)
def test_a_bad_cases_file_is_refused(tmp_path, content, message):
    file = tmp_path / "cases.json"
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(UsageError, match=message):
        cases.read(file)


def test_missing_commits_are_fetched_once_and_a_change_may_run_backwards(tmp_path):
    origin = Repo(tmp_path / "host/acme/shop")
    broken = origin.commit({"a.py": "bug\n", "old.txt": "kept\n"})
    fixed = origin.commit({"a.py": "fix\n", "old.txt": None, "test_a.py": "proof\n"})
    origin.commit({"later.txt": "later\n"})
    case = Case(**CASE | {"base": fixed, "head": broken, "omit": ["test_a.py", "old.txt"]})
    # The default folder lies inside the project's own repository.
    folder = Repo(tmp_path / "project").path / "clones"

    for host in ((tmp_path / "host").as_uri(), (tmp_path / "gone").as_uri()):
        with Clones(folder, host).open(case) as (repo, change):
            [file] = change.files
            assert (file.path, [line.text for line in file.lines("+")]) == ("a.py", ["bug"])
            assert change.base.paths() == change.head.paths() == ("a.py", "old.txt")
            assert repo.root == folder / "acme/shop"

    for wrong, message in (({"head": "1" * 40}, "put a clone of acme/shop"), ({"omit": ["b.py"]}, "b.py")):
        with (
            pytest.raises(UsageError, match=message),
            Clones(folder, host).open(case.model_copy(update=wrong)),
        ):
            pass


def test_fetching_into_a_full_clone_keeps_its_history(tmp_path):
    origin = Repo(tmp_path / "host/acme/shop")
    base = origin.commit({"a.py": "one\n"})
    clone = Repo(tmp_path / "clones/acme/shop")
    clone.git("pull", "-q", str(origin.path))
    head = origin.commit({"a.py": "two\n"})
    clones = Clones(tmp_path / "clones", (tmp_path / "host").as_uri())
    with clones.open(Case(**CASE | {"base": base, "head": head})) as (_, change):
        assert change.head.read("a.py") == b"two\n"
    assert clone.git("rev-parse", "--is-shallow-repository") == "false"
