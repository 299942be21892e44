import pytest

from pr_debate.cli import pull_request
from pr_debate.errors import UsageError
from pr_debate.review.request import ReviewRequest
from tests.standins.github import GitHubServer
from tests.standins.seats import TITLE, UNSAFE_LINE

TOKENS = {"GITHUB_TOKEN": "plain", "GH_ENTERPRISE_TOKEN": "enterprise"}
CORP = "https://git.example.invalid"


@pytest.fixture
def github(shop, monkeypatch):
    with GitHubServer() as github:
        github.login = "maintainer"
        github.push(shop, "main")
        github.page = f"{github.repository_url}/pull/{github.open_pull(shop, 'feature', fork=True)}"
        monkeypatch.setenv("GITHUB_SERVER_URL", github.url)
        yield github


def test_a_public_pull_request_is_read_with_no_token_and_resumed_from_its_origin(github, models, cli):
    ran = cli("review", "--pr", f"{github.page}/files#diff", "--json")
    assert (ran.code, ran.json["findings"][0]["title"]) == (1, TITLE)
    assert cli("resume", ran.directory).code == 1
    assert {request.method for request in github.requests} == {"GET"}


def test_posting_writes_no_check_and_no_state_and_repeats_no_inline_comment(github, models, cli, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", github.token)
    assert [cli("review", "--pr", github.page, "--post").code for _ in range(2)] == [1, 1]
    assert cli("ask", "Is it safe?", "-r", 1, "--pr", github.page, "--post").code == 0
    first, _, answer = (comment["body"] for comment in github.comments(1))
    assert (TITLE in first, "ledger" in first, "Go ahead with it." in answer) == (True, False, True)
    assert ([thread["line"] for thread in github.threads(1)], github.checks) == ([UNSAFE_LINE], [])


def test_a_missing_token_is_named_before_anything_is_spent(github):
    environ = {"GITHUB_API_URL": github.api_url}
    with pytest.raises(UsageError, match="needs a token: set GITHUB_TOKEN"):
        pull_request.open_pull_request(ReviewRequest(pr=github.page), environ, posting=True).__enter__()
    assert "no token" in pull_request.check_access(f"{github.repository_url}.git", environ)
    github.private = True
    with pytest.raises(UsageError, match="If it is private, set GITHUB_SERVER_URL"):
        pull_request.check_access(github.repository_url, {"GITHUB_TOKEN": github.token})
    assert "maintainer" in pull_request.check_access(
        github.repository_url, environ | {"GH_TOKEN": github.token}
    )


@pytest.mark.parametrize(
    ("url", "environ", "api_url", "token"),
    [
        ("http://www.GitHub.com/a/b/pull/7/", {}, "https://api.github.com", "plain"),
        (
            "git@github.com:a/b.git",
            {"GITHUB_API_URL": "https://api.github.com"},
            "https://api.github.com",
            "plain",
        ),
        ("github.com/a/b", {"GITHUB_API_URL": f"{CORP}/api/v3"}, "https://api.github.com", ""),
        (f"{CORP}:8443/a/b/pull/7", {"GITHUB_SERVER_URL": CORP}, f"{CORP}:8443/api/v3", ""),
        (f"{CORP}/a/b/pull/7", {}, f"{CORP}/api/v3", ""),
        (f"{CORP}/a/b/pull/7", {"GITHUB_API_URL": f"{CORP}/rest/"}, f"{CORP}/rest", "plain"),
        (f"{CORP}/a/b/pull/7", {"GH_HOST": "git.example.invalid"}, f"{CORP}/api/v3", "enterprise"),
        ("http://corp.invalid/a/b", {"GH_HOST": "corp.invalid"}, "http://corp.invalid/api/v3", ""),
        ("https://github.com@corp.invalid/a/b", {}, "https://corp.invalid/api/v3", ""),
        ("https://acme.ghe.com/a/b", {"GH_HOST": "acme.ghe.com"}, "https://api.acme.ghe.com", "plain"),
    ],
)
def test_a_token_goes_only_to_the_server_that_it_is_meant_for(url, environ, api_url, token):
    place = pull_request._locate(url, TOKENS | environ)
    assert (place.name, place.api_url, place.token) == ("a/b", api_url, token)


@pytest.mark.parametrize(
    "url", ["7", "https://github.com/a", "https://github.com/a/b/issues/7", "file:///a/b"]
)
def test_what_is_no_pull_request_is_refused(url):
    with pytest.raises(UsageError, match="OWNER/NAME/pull/7"):
        pull_request.open_pull_request(ReviewRequest(pr=url), {}, posting=False).__enter__()
