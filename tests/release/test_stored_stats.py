"""`stats` over reports that release 1 stored, whole and damaged."""

import json

import pytest

from tests.release.stored import LOG, files_in
from tests.repos import Repo

REPORTS = ".debate/reports"
TEAM_LOG = f"{REPORTS}/pr-3/20261225-152827_debate/{LOG}"
STORED = {
    path: text
    for number, name in enumerate(("settled", "unfinished", "team"), 1)
    for path, text in files_in(f"pulls/{name}/reports", under=f"{REPORTS}/pr-{number}/").items()
}


@pytest.fixture
def stats(cli, tmp_path):
    repo = Repo(tmp_path / "clone")
    repo.commit({"README.md": "# Shop\n"})

    def run(*args, files=STORED):
        if files:
            repo.git("checkout", "-q", "-B", "debate-reports", "main")
            repo.commit(files)
        return cli("stats", "--repo", str(tmp_path / "clone"), *args)

    return run


def logged_cost(text):
    return sum(json.loads(line).get("usage", {}).get("cost_usd", 0) for line in text.splitlines())


def test_the_releases_reports_are_counted(stats):
    found = stats("--json").json

    assert (found["reviewed"], found["blocked"], found["unreadable"]) == (3, 3, [])
    assert found["findings"] == {"fixed": 2, "dismissed": 2, "overturned": 0, "open": 6}
    assert found["by_kind"] == {"unknown": found["findings"]}
    logs = (text for path, text in STORED.items() if path.endswith(LOG))
    assert found["cost"]["at_least_usd"] == pytest.approx(sum(map(logged_cost, logs)), abs=0.0001)


def test_what_blocked_goes_by_the_bar_of_its_own_review(stats):
    files = {path: text for path, text in STORED.items() if "/pr-3/" in path}
    ledger = f"{REPORTS}/pr-3/ledger.json"
    files[ledger] = files[ledger].replace('"major"', '"minor"')

    assert stats("--json", files=files).json["blocking"]["open"] == 2


def test_damaged_and_newer_files_are_counted_and_named(stats):
    files = STORED | {
        f"{REPORTS}/pr-1/ledger.json": '{"version": 1, "of',
        f"{REPORTS}/pr-2/ledger.json": '{"version": 2}',
        TEAM_LOG: STORED[TEAM_LOG][:-40],
        f"{REPORTS}/pr-4/20270101-000000_debate/{LOG}": '{"version": 2}\n',
    }

    ran = stats(files=files)

    assert (ran.code, "4 files could not be read" in ran.out) == (0, True)
    for words in (
        "pr-1/ledger.json`: It is damaged",
        "pr-2/ledger.json`: The stored state has format",
        TEAM_LOG,
    ):
        assert words in ran.out
    assert "It has format version 2" in ran.out
    assert "0.00 USD" not in ran.out


def test_a_deleted_log_is_an_unknown_cost_and_not_zero(stats):
    cost = stats("--json", files={p: text for p, text in STORED.items() if p != TEAM_LOG}).json["cost"]

    assert (cost["total_usd"], cost["pull_requests"][2]) == (None, {"pr": 3, "usd": None})


@pytest.mark.parametrize(("since", "reviewed"), [("2026-12-25", 3), ("2026-12-26", 0)])
def test_since_includes_its_own_day(stats, since, reviewed):
    assert stats("--since", since, "--json").json["reviewed"] == reviewed


def test_a_clone_without_the_branch_is_told_how_to_fetch_it(stats):
    ran = stats(files=None)

    assert (ran.code, "git fetch origin debate-reports" in ran.err) == (2, True)


def test_of_many_damaged_files_ten_are_named_and_the_json_has_all(stats):
    files = STORED | {f"{REPORTS}/pr-{number}/ledger.json": "{" for number in range(10, 22)}

    ran = stats(files=files)

    assert ("12 files could not be read" in ran.out, ran.out.count("It is damaged")) == (True, 10)
    assert len(stats("--json", files=None).json["unreadable"]) == 12
