"""Commits files through the Git Data API: four calls however many files there are, and never by force."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from pr_debate.github.transport import Call, Forbidden, GitHubError, NotFound, Rejected, Transport

RACES = 8

_LOST_RACE = re.compile(r"fast.forward|already exists|cannot be updated|cannot lock", re.IGNORECASE)
_PROTECTED = re.compile(r"protected|rule violation|through a pull request|status check", re.IGNORECASE)


class ProtectedBranch(GitHubError):
    """A branch protection or a ruleset refused the commit."""


class BranchMoved(GitHubError):
    """The branch is not where the commit needs it to be."""


class _Tip(NamedTuple):
    commit: str
    tree: str


class Branch:
    def __init__(self, transport: Transport, root: str, name: str) -> None:
        self._transport = transport
        self._root = root
        self._name = name
        self._doing = f"commit to the branch `{name}`"

    def commit(self, files: Mapping[str, str], message: str, parent: str | None) -> str:
        entries = [
            {"path": path, "mode": "100644", "type": "blob", "content": text} for path, text in files.items()
        ]
        for attempt in range(RACES):
            tip = self._tip()
            if parent and (not tip or tip.commit != parent):
                raise BranchMoved(
                    self._doing, f"it is no longer at {parent[:7]}", "Run again on its new head"
                )
            # Without `base_tree`, every other file would be deleted.
            tree = self._write("POST", "trees", {"tree": entries} | ({"base_tree": tip.tree} if tip else {}))
            if tip and tree["sha"] == tip.tree:
                return tip.commit
            # With no author of our own, GitHub signs the commit as the bot.
            commit = {"message": message, "tree": tree["sha"], "parents": [tip.commit] if tip else []}
            sha: str = self._write("POST", "commits", commit)["sha"]
            if self._advance(sha, exists=tip is not None):
                return sha
            self._transport.back_off(attempt)
        raise BranchMoved(self._doing, f"other runs moved it {RACES} times in a row", "Run again")

    def _tip(self) -> _Tip | None:
        call = Call("GET", f"{self._root}/branches/{quote(self._name)}", self._doing, "contents: write")
        try:
            head = self._transport.send(call)["commit"]
        except NotFound:
            return None
        return _Tip(head["sha"], head["commit"]["tree"]["sha"])

    def _advance(self, sha: str, *, exists: bool) -> bool:
        """Points the branch at `sha`; False if another run got there first."""
        try:
            if exists:
                self._write("PATCH", f"refs/heads/{quote(self._name)}", {"sha": sha, "force": False})
            else:
                self._write("POST", "refs", {"ref": f"refs/heads/{self._name}", "sha": sha})
        except (Rejected, Forbidden) as error:
            if _PROTECTED.search(error.reason):
                remedy = "Exempt this branch from the rule, or choose another `report-branch` or `commit-to`"
                raise ProtectedBranch(self._doing, error.reason, remedy) from error
            if _LOST_RACE.search(error.reason):
                return False
            raise
        return True

    def _write(self, method: str, path: str, body: Mapping[str, Any]) -> Any:
        # Each is safe to resend: a spare object is unreachable, and a ref moves to a commit only once.
        call = Call(method, f"{self._root}/git/{path}", self._doing, "contents: write", body)
        return self._transport.send(call)
