"""The reports that are kept in a repository: where they lie, and how to read them back."""

import hashlib
import posixpath
import re
from collections.abc import Collection, Iterable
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
_ABOUT_THE_INDEX = """\
Each file here says that a finding was dismissed in one path on one pull request, so that a review reads only
the ledgers that concern it. Delete this folder to have it made again.
"""


def folder_of(report_dir: str, number: int | None) -> str:
    """Where a pull request's reports lie, or with no number, those of audits."""
    path = posixpath.normpath(report_dir.strip())
    if re.search(r"^/|^[A-Za-z]:|[\\\0-\x1f]", path) or {"..", ".git"} & set(path.lower().split("/")):
        raise UsageError(
            f"`report-dir`: {report_dir!r} is not in the repository. Give a folder such as `.debate/reports`."
        )
    return posixpath.normpath(f"{path}/pr-{number}") if number else path


def ledger_files(folder: str, ledger: Ledger) -> dict[str, str]:
    """What to commit for a pull request's ledger."""
    text = ledger.model_dump_json(indent=1, exclude_none=True) + "\n"
    return {f"{folder}/{LEDGER_NAME}": text, **_index_entries(folder, ledger)}


def _index_entries(folder: str, ledger: Ledger) -> dict[str, str]:
    """A file for each pull request and path, so that runs on different pull requests never collide."""
    paths = {finding.place.path for finding in ledger.findings if finding.dismissal}
    return {f"{_index(folder)}/{_key(path)}-{posixpath.basename(folder)}": f"{path}\n" for path in paths}


def _index(folder: str) -> str:
    return posixpath.normpath(f"{folder}/../dismissed")


def _key(path: str) -> str:
    return hashlib.sha256(path.encode(errors="replace")).hexdigest()[:16]


class Archive:
    """The reports at one commit. In a `names_only` repository, it fetches just what it reads."""

    def __init__(self, repo: Repository, commit: str) -> None:
        self._repo, self._commit, self._files = repo, commit, repo.snapshot(commit)
        self.unindexed: dict[str, str] = {}  # index files that the next commit should add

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

    def unfinished(self, folder: str) -> str | None:
        """The directory of the folder's latest debate, if its log was stored but its run never ended."""
        latest = [f"{folder}/{name}" for name in self.debates(folder)[-1:]]
        return next((path for path in latest if f"{path}/decisions.md" not in self._files.entries), None)

    def ledger(self, folder: str) -> Ledger | None:
        ledger = read_ledger(self._read(f"{folder}/{LEDGER_NAME}") or b"")
        if not ledger or not ledger.log:
            return ledger
        # A file cannot name the commit that holds it.
        return ledger.model_copy(update={"log": Stored(commit=self._commit, directory=ledger.log.directory)})

    def dismissed_elsewhere(self, folder: str, paths: Collection[str]) -> tuple[Finding, ...]:
        """What was dismissed in these files on the other pull requests, the latest last."""
        index, keys = _index(folder), set(map(_key, paths))
        ledgers = {
            other
            for other, name in map(posixpath.split, self._files.paths())
            if name == LEDGER_NAME and other != folder and _index(other) == index
        }
        # Reports from before the index are all read, once.
        indexed = f"{index}/README.md" in self._files.entries
        if indexed:
            entries = (name for parent, name in map(posixpath.split, self._files.paths()) if parent == index)
            named = {pull for key, _, pull in (name.partition("-") for name in entries) if key in keys}
            ledgers = {other for other in ledgers if posixpath.basename(other) in named}
        elif ledgers:
            self.unindexed[f"{index}/README.md"] = _ABOUT_THE_INDEX
        self._fetch(f"{other}/{LEDGER_NAME}" for other in ledgers)
        found: list[Finding] = []
        for other in sorted(ledgers, key=lambda name: (len(name), name)):
            data = self._files.read(f"{other}/{LEDGER_NAME}") or b""
            with suppress(UsageError):  # they are only advice, so a ledger that is too new is passed over
                if b'"dismissal"' in data and (ledger := read_ledger(data)):
                    found += [f for f in ledger.findings if f.dismissal and f.place.path in paths]
                    if not indexed:
                        self.unindexed |= _index_entries(other, ledger)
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
        data = self._read(posixpath.join(folder, name, LOG_NAME))
        if not data or not re.fullmatch(r"[\w-]+", name):
            return False
        (into / name).mkdir(exist_ok=True)
        (into / name / LOG_NAME).write_bytes(data)
        return True

    def _read(self, path: str) -> bytes | None:
        self._fetch([path])
        return self._files.read(path)

    def _fetch(self, paths: Iterable[str]) -> None:
        entries = self._files.entries
        self._repo.fetch_content(entries[path][1] for path in paths if path in entries)
