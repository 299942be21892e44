"""GitHub's JSON objects, with every field that its webhook schemas require."""

import zlib

_USER_LINKS = "events followers following gists organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare contents
contributors deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events
issues keys labels languages merges milestones notifications pulls releases stargazers statuses subscribers
subscription tags teams trees"""
_REPOSITORY_COUNTS = (
    "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
)
_REACTIONS = "total_count +1 -1 laugh confused heart hooray eyes rocket"
_LONG_AGO = "2020-01-01T00:00:00Z"


def _ids(kind, key):
    number = key if isinstance(key, int) else zlib.crc32(key.encode())
    return {"id": number, "node_id": f"{kind}_{number}"}


def _links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _each(names, value):
    return dict.fromkeys(names.split(), value)


def user(server, login):
    if login is None:  # a deleted account
        return None
    url = f"{server.api_url}/users/{login}"
    return {
        **_ids("U", login),
        **_links(url, f"avatar {_USER_LINKS}"),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") or login == "Copilot" else "User",
        "url": url,
        "html_url": f"{server.url}/{login}",
        "gravatar_id": "",
        "site_admin": False,
    }


def repository(server, fork_owner=None):
    owner, name = server.repository.split("/")
    full_name = f"{fork_owner or owner}/{name}"
    url, page = f"{server.api_url}/repos/{full_name}", f"{server.url}/{full_name}"
    return {
        **_ids("R", full_name),
        **_links(url, _REPOSITORY_LINKS),
        **_each(_REPOSITORY_COUNTS, 0),
        **_each("description homepage language license mirror_url", None),
        **_each("archived disabled has_downloads has_pages has_projects has_wiki", False),
        **_each("created_at updated_at pushed_at", _LONG_AGO),
        **_each("clone_url git_url ssh_url svn_url", f"{page}.git"),
        "name": name,
        "full_name": full_name,
        "owner": user(server, fork_owner or owner),
        "private": server.private,
        "visibility": "private" if server.private else "public",
        "fork": fork_owner is not None,
        "default_branch": server.default_branch,
        "has_issues": True,
        "has_discussions": False,
        "topics": [],
        "url": url,
        "html_url": page,
    }


def label(server, name):
    url = f"{server.repository_api}/labels/{name}"
    return {
        **_ids("LA", name),
        "name": name,
        "url": url,
        "color": "ededed",
        "default": False,
        "description": None,
    }


def issue(server, item):
    """An issue, or a pull request as the issue endpoints show it."""
    url = f"{server.repository_api}/issues/{item.number}"
    page = f"{server.repository_url}/{'pull' if item.head_ref else 'issues'}/{item.number}"
    shape = {
        **_ids("I", item.number),
        **_links(url, "comments events labels"),
        **_each("active_lock_reason assignee closed_at milestone", None),
        **_each("created_at updated_at", _LONG_AGO),
        "number": item.number,
        "title": item.title,
        "body": item.body,
        "state": item.state,
        "user": user(server, item.author),
        "labels": [label(server, name) for name in item.labels],
        "url": url,
        "html_url": page,
        "repository_url": server.repository_api,
        "assignees": [],
        "locked": False,
        "comments": len(item.comments),
        "author_association": "CONTRIBUTOR",
        "reactions": {"url": f"{url}/reactions", **_each(_REACTIONS, 0)},
    }
    if item.head_ref:
        links = {
            "html_url": page,
            "diff_url": f"{page}.diff",
            "patch_url": f"{page}.patch",
            "merged_at": None,
        }
        shape["pull_request"] = {"url": f"{server.repository_api}/pulls/{item.number}", **links}
        shape["draft"] = item.draft
    return shape


def pull_request(server, pull):
    def side(ref, sha, repo):
        owner = repo["owner"]
        return {"label": f"{owner['login']}:{ref}", "ref": ref, "sha": sha, "repo": repo, "user": owner}

    shape = issue(server, pull)
    shape |= shape.pop("pull_request")
    for key in ("events_url", "labels_url", "reactions", "repository_url"):
        del shape[key]
    relations = "comments commits statuses html issue review_comments review_comment self"
    return shape | {
        **_links(shape["url"], "commits issue review_comment review_comments statuses"),
        **_each("additions changed_files commits deletions", 0),
        "review_comments": len(pull.review_comments),
        **_each("auto_merge merge_commit_sha mergeable merged_by rebaseable", None),
        **_each("maintainer_can_modify merged", False),
        **_each("requested_reviewers requested_teams", ()),
        "_links": _each(relations, {"href": shape["url"]}),
        "mergeable_state": "unknown",
        "head": side(pull.head_ref, pull.head_sha, repository(server, pull.author if pull.fork else None)),
        "base": side(pull.base_ref, pull.base_sha, repository(server)),
    }


def comment(server, item, comment_id, author, body, time):
    url = f"{server.repository_api}/issues/comments/{comment_id}"
    parent = issue(server, item)
    return {
        **_ids("IC", comment_id),
        **_each("created_at updated_at", time),
        "body": body,
        "user": user(server, author),
        "url": url,
        "html_url": f"{parent['html_url']}#issuecomment-{comment_id}",
        "issue_url": parent["url"],
        # The same for everyone, because it says nothing of permission.
        "author_association": "CONTRIBUTOR",
        "performed_via_github_app": None,
        "reactions": {"url": f"{url}/reactions", **_each(_REACTIONS, 0)},
    }


def review_comment(server, pull, thread, comment_id, author, body, time):
    url, first = (
        f"{server.repository_api}/pulls/comments/{comment_id}",
        int(thread["id"].removeprefix("PRRT_")),
    )
    page = f"{server.repository_url}/pull/{pull.number}#discussion_r{comment_id}"
    pull_url = f"{server.repository_api}/pulls/{pull.number}"
    return {
        **_ids("PRRC", comment_id),
        **_each("created_at updated_at", time),
        **_each("commit_id original_commit_id", thread["commit_id"]),
        **_each("line original_line position original_position", thread.get("line")),
        **_each("start_line original_start_line", thread.get("start_line")),
        **({} if comment_id == first else {"in_reply_to_id": first}),
        "start_side": thread.get("start_side"),
        "side": thread.get("side", "RIGHT"),
        "path": thread.get("path"),
        "diff_hunk": "@@ -1 +1 @@",
        "body": body,
        "user": user(server, author),
        "url": url,
        "html_url": page,
        "pull_request_url": pull_url,
        "pull_request_review_id": comment_id,
        "author_association": "CONTRIBUTOR",
        "reactions": {"url": f"{url}/reactions", **_each(_REACTIONS, 0)},
        "_links": {"self": {"href": url}, "html": {"href": page}, "pull_request": {"href": pull_url}},
    }
