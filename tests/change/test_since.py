from dataclasses import replace

import pytest

from pr_debate.change import load
from pr_debate.change.since import since


def text(**edits):
    """Sixty lines; `n5="x"` puts "x" in the place of the fifth, and "" drops it."""
    lines = (edits.get(f"n{number}", f"line {number}") for number in range(1, 61))
    return "".join(f"{line}\n" for line in lines if line)


PULL = {"n10": "line 10\nguard", "n30": "thirty", "n50": ""}
WHOLE = ["+guard", "+thirty", "-line 30", "-line 50"]
UPSTREAM = {"n1": "up\nup\nline 1", "n32": "beside"}


@pytest.fixture
def again(repo, opened):
    """Reviews a pull request once, and returns what a second review reads after the given commits."""
    old_base = repo.commit({"a": text(), "other": "1\n"})
    repo.git("switch", "-qc", "topic")
    old_head = repo.commit({"a": text(**PULL), "new": "n\n", "pic": b"\0"})

    def review(pushed, upstream=None, *, merge=False):
        if upstream:
            repo.git("switch", "-q", "main")
            repo.commit(upstream)
            repo.git("switch", "-qC", "topic")
            if merge:
                repo.git("merge", "-q", "-s", "ours", "--no-commit", old_head)
            pushed = {"new": "n\n", "pic": b"\0"} | pushed
        repo.commit(pushed)
        change = load.from_commits(opened, "main", "topic")
        found = {}
        for file in since(opened, change, old_base, old_head):
            lines = [line for hunk in file.hunks for line in hunk.lines]
            assert all(change.head.lines(file.path)[n.new - 1] == n.text for n in lines if n.new)
            for numbers in ([n.old for n in lines if n.old], [n.new for n in lines if n.new]):
                assert numbers == sorted(set(numbers))
            found[file.path] = sorted(line.mark + line.text for line in lines if line.mark != " ")
        return found

    return review


@pytest.mark.parametrize(
    ("pushed", "expected"),
    [
        ({}, {}),
        ({"a": text(**PULL, n20="twenty"), "b": "b\n"}, {"a": ["+twenty", "-line 20"], "b": ["+b"]}),
        ({"a": text(**PULL | {"n10": "line 10"})}, {"a": ["-guard"]}),
        ({"a": text(**PULL | {"n10": "line 10\nline 11\nguard", "n11": ""})}, {"a": ["+guard", "-guard"]}),
        ({"a": text(**PULL | {"n50": "line 50"})}, {"a": ["+line 50"]}),
        ({"a": text(), "new": None}, {"a": ["+line 30", "+line 50", "-guard", "-thirty"], "new": ["-n"]}),
        ({"pic": b"\0\1"}, {"pic": []}),
        ({"a": None, "moved": text(**PULL)}, {"moved": WHOLE}),
    ],
    ids=["nothing", "push", "guard dropped", "guard moved", "line restored", "reverted", "binary", "renamed"],
)
def test_after_a_push(again, pushed, expected):
    assert again(pushed) == expected


@pytest.mark.parametrize("merge", [False, True], ids=["rebase", "merge"])
def test_the_base_branch_brings_nothing_back(again, merge):
    upstream = {"a": text(**UPSTREAM), "other": "2\n"}
    assert again({"a": text(**PULL, **UPSTREAM)}, upstream, merge=merge) == {}


def test_an_edit_hidden_in_a_force_push_is_found(again):
    pushed = {"a": text(**PULL | {"n10": "line 10", "n40": "forty"}, **UPSTREAM)}
    assert again(pushed, {"a": text(**UPSTREAM)}) == {"a": ["+forty", "-guard", "-line 40"]}


def test_a_merge_that_undoes_the_base_branch_is_found(again):
    found = again({"a": text(**PULL)}, {"a": text(n20="fix", n40="")}, merge=True)
    assert found == {"a": ["+line 20", "+line 40", "-fix"]}


def test_a_merge_can_both_undo_the_base_branch_and_drop_a_guard(again):
    found = again({"a": text(**PULL | {"n10": "line 10"})}, {"a": text(n12="fix")}, merge=True)
    assert found == {"a": ["+line 12", "-fix", "-guard"]}


def test_what_the_base_branch_took_over_does_not_return_but_a_renamed_file_is_read_again(again):
    assert again({"b": text(**PULL)}, {"a": None, "b": text(), "new": "n\n"}) == {"b": WHOLE}


def test_a_file_that_was_left_out_is_not_taken_for_reverted(repo, opened):
    base = repo.commit({"uv.lock": "1\n"})
    old_head = repo.commit({"uv.lock": "2\n"})
    change = replace(load.from_commits(opened, base, repo.commit({"uv.lock": "3\n"})), files=())
    assert since(opened, change, base, old_head) == ()
    assert since(opened, change, base, "1" * 40) is None


def test_code_that_was_left_out_is_read_when_a_push_brings_it_into_scope(repo, opened):
    header, evil = "# Generated. Do not edit.\n", text(n50="evil")
    base = repo.commit({"gen.py": header + text()})
    old_head = repo.commit({"gen.py": header + evil, "vendor/a.py": "evil\n"})
    head = repo.commit({"gen.py": evil, "vendor/a.py": None, "a.py": "evil\n"})
    files = since(opened, load.from_commits(opened, base, head), base, old_head)
    added = {file.path: [line.text for line in file.lines("+")] for file in files}
    assert added == {"a.py": ["evil"], "gen.py": ["evil"]}
