"""A sample as a pull request on the GitHub stand-in, with the endpoints that only PR-Agent needs."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl, unquote

from unidiff import PatchSet

from bench.speed.samples import Sample, borrow
from tests.standins import github_contract, github_shapes
from tests.standins.github import GitHubServer
from tests.standins.github_http import Handler

PULL = 1


@contextmanager
def pull_request(sample: Sample, *, for_peer: bool = False) -> Iterator[GitHubServer]:
    with _PeerServer(sample) if for_peer else GitHubServer() as github:
        borrow(sample.clone, github.bare.path)
        github.bare.git("update-ref", "refs/heads/main", sample.base)
        github.bare.git("update-ref", "refs/heads/change", sample.head)
        github.update_pull(github.open_issue("A change"), base="main", head_ref="change")
        github.branch_moved("change", sample.head)
        yield github


class _PeerServer(GitHubServer):
    def __init__(self, sample: Sample) -> None:
        super().__init__()
        self.sample = sample
        self.changed = [_entry(file) for file in PatchSet(sample.diff.decode(errors="replace"))]

    def __enter__(self):
        super().__enter__()
        self._http.RequestHandlerClass = _PeerHandler
        return self


def _entry(file) -> dict:
    status = "added" if file.is_added_file else "removed" if file.is_removed_file else "modified"
    entry = {"filename": file.path, "status": status, "patch": "".join(map(str, file))}
    if file.is_rename:
        entry |= {"status": "renamed", "previous_filename": file.source_file.removeprefix("a/")}
    return entry | {"additions": file.added, "deletions": file.removed}


class _PeerHandler(Handler):
    """PR-Agent reads a change through the API, where pr-debate fetches it with git."""

    def dispatch(self, raw):
        github, path = self.github, self.url.path.removeprefix("/api/v3")
        sample, query = github.sample, dict(parse_qsl(self.url.query))
        tail = unquote(path.removeprefix(f"/repos/{github.repository}"))
        if tail == f"/pulls/{PULL}":
            shape = github_shapes.pull_request(github, github.items[PULL])
            shape["issue_url"] = f"{github.repository_api}/issues/{PULL}"
            return 200, {}, shape | {"changed_files": len(github.changed), "commits": 1}
        if github_contract.route(self.command, path)[0]:
            return super().dispatch(raw)
        if tail == f"/pulls/{PULL}/files":
            return 200, *self.page_of(
                github.changed, int(query.get("per_page", 30)), int(query.get("page", 1))
            )
        if tail == f"/pulls/{PULL}/commits":
            page = f"{github.repository_url}/commit/{sample.head}"
            return 200, {}, [{"sha": sample.head, "html_url": page, "commit": {"message": "A change"}}]
        if tail.startswith("/compare/"):
            return 200, {}, {"merge_base_commit": {"sha": sample.base}}
        if tail.startswith("/contents/"):
            name = f"{query.get('ref', 'main')}:{tail.removeprefix('/contents/')}"
            if not (blob := github.bare.run("cat-file", "blob", name)).returncode:
                content = base64.b64encode(blob.stdout).decode()
                return 200, {}, {"type": "file", "encoding": "base64", "content": content}
        if tail == "/languages":
            return 200, {}, {}
        if tail == f"/issues/{PULL}/labels":
            return 200, {}, []
        if self.command == "DELETE" and (comment := re.fullmatch(r"/issues/comments/(\d+)", tail)):
            github.delete_comment(int(comment[1]))
            return 204, {}, b""
        return 404, {}, {"message": "Not Found"}
