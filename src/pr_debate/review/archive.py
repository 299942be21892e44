"""The reports that are kept in a repository: where they lie, and how to read them back."""

import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pr_debate.change.git.repository import Repository
from pr_debate.debate.engine.log import LOG_NAME, Log
from pr_debate.debate.engine.state import fold
from pr_debate.debate.findings.finding import Finding
from pr_debate.errors import UsageError
from pr_debate.review.ledger import Ledger, Stored, read_ledger

LEDGER_NAME = "ledger.json"
_PRECEDENTS = 50


def folder_of(report_dir: str, number: int | None) -> str:
    """Where a pull request's reports lie, or with no number, those of audits."""
    path = posixpath.normpath(report_dir.strip())
    if re.search(r"^/|^[A-Za-z]:|[\\\0-\x1f]", path) or {"..", ".git"} & set(path.lower().split("/")):
        raise UsageError(
            f"`report-dir`: {report_dir!r} is not in the repository. Give a folder such as `.debate/reports`."
        )
    return posixpath.normpath(f"{path}/pr-{number}") if number else path


class Archive:
    """The reports at one commit."""

    def __init__(self, repo: Repository, commit: str) -> None:
        self._commit, self._files = commit, repo.snapshot(commit)

    @staticmethod
    def fetch(repo: Repository, branch: str) -> "Archive | None":
        ref = f"refs/heads/{branch}"
        return Archive(repo, repo.resolve(ref)) if repo.try_fetch(ref) else None

    def debates(self, folder: str) -> list[str]:
        """The names of the debates in a folder, oldest first."""
        places = {posixpath.split(posixpath.dirname(path)) for path in self._files.paths()}
        return sorted(
            name for parent, name in places if (parent or ".") == folder and name.endswith("_debate")
        )

    def ledger(self, folder: str) -> Ledger | None:
        ledger = read_ledger(self._files.read(f"{folder}/{LEDGER_NAME}") or b"")
        if not ledger or not ledger.log:
            return ledger
        # A file cannot name the commit that holds it.
        return ledger.model_copy(update={"log": Stored(commit=self._commit, directory=ledger.log.directory)})

    def dismissed_elsewhere(self, folder: str, paths: Collection[str]) -> tuple[Finding, ...]:
        """What was dismissed in these files on the other pull requests, the latest last."""
        found: list[Finding] = []
        ledgers = posixpath.normpath(f"{folder}/../pr-*/{LEDGER_NAME}")
        # They are only advice, so a search that is too slow or a ledger that is too new is passed over.
        with suppress(ValueError, UsageError):
            hits = self._files.search(['"status": "dismissed"'], under=ledgers, limit=5_000, per_file=1)
            others = {posixpath.dirname(hit.path) for hit in hits} - {folder}
            for other in sorted(others, key=lambda name: (len(name), name)):
                if ledger := self.ledger(other):
                    found += [f for f in ledger.findings if f.dismissal and f.place.path in paths]
        return tuple(found[-_PRECEDENTS:])

    def restore(self, directory: str, into: Path) -> Path | None:
        """A local copy of a debate's log, beside those that it links. None if it is gone."""
        folder, name = posixpath.split(directory)
        if not self._copy_log(folder, name, into):
            return None
        for linked in fold(Log(into / name).read()).links:
            self._copy_log(folder, linked, into)
        return into / name

    def _copy_log(self, folder: str, name: str, into: Path) -> bool:
        data = self._files.read(posixpath.join(folder, name, LOG_NAME))
        if not data or not re.fullmatch(r"[\w-]+", name):
            return False
        (into / name).mkdir(exist_ok=True)
        (into / name / LOG_NAME).write_bytes(data)
        return True
