"""Keeps reports in the repository, and reads logs and ledgers back."""

import posixpath
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from pr_debate.change.types import Change, Snapshot
from pr_debate.debate.engine.events import Started
from pr_debate.debate.engine.log import LOG_NAME, Log
from pr_debate.debate.engine.state import fold
from pr_debate.debate.findings.finding import Finding
from pr_debate.errors import UsageError
from pr_debate.github.gate import Gate
from pr_debate.github.session import Session
from pr_debate.github.transport import GitHubError
from pr_debate.github.types import PullRequest
from pr_debate.review.ledger import Ledger, Stored, read_ledger
from pr_debate.review.runner import Result

LEDGER_NAME = "ledger.json"
_PRECEDENTS = 50


class Store:
    """The reports of one pull request, or with none, of audits. `gate` follows commits on its branch."""

    def __init__(self, session: Session, pull: PullRequest | None = None, gate: Gate | None = None) -> None:
        self._session, self._gate, settings = session, gate, session.team.settings
        self._root = _inside_repository(settings.report_dir)
        self.folder = posixpath.normpath(f"{self._root}/pr-{pull.number}" if pull else self._root)
        self._on_pull = settings.commit_to == "pull-request" and pull is not None and gate is not None
        self._branch = pull.head_ref if pull and self._on_pull else settings.report_branch
        self._wanted = settings.commit_to != "none"
        self._obstacle = None if self._wanted else "`commit-to` is `none`"
        if pull and self._on_pull and (pull.fork or pull.state != "open"):
            self._obstacle = "`commit-to` is `pull-request`, and this pull request takes no commit from here"
        elif pull and not (self._on_pull or pull.fork) and pull.head_ref == self._branch:
            self._obstacle = "the report branch is this pull request's own"

    def url(self, stored: Stored | None) -> str | None:
        base = self._session.workflow.repository_url
        return f"{base}/tree/{stored.commit}/{quote(stored.directory)}" if stored else None

    # Reading

    @cached_property
    def _tip(self) -> str | None:
        return self._fetch_tip()

    def _fetch_tip(self) -> str | None:
        """Of the report branch. A pull request's own files are never read as state."""
        repo, ref = self._session.repo, f"refs/heads/{self._branch}"
        return None if self._obstacle or self._on_pull or not repo.try_fetch(ref) else repo.resolve(ref)

    def _files(self) -> Snapshot | None:
        return self._session.repo.snapshot(self._tip) if self._tip else None

    def ledger(self) -> Ledger | None:
        files = self._files()
        ledger = read_ledger(files.read(f"{self.folder}/{LEDGER_NAME}") or b"") if files else None
        if not ledger or not ledger.log:
            return ledger
        return ledger.model_copy(update={"log": ledger.log.model_copy(update={"commit": self._tip})})

    def dismissed_elsewhere(self, paths: Collection[str]) -> tuple[Finding, ...]:
        """What was dismissed in these files on other pull requests, the latest last."""
        if not (files := self._files()):
            return ()
        found: list[Finding] = []
        ledgers = posixpath.normpath(f"{self._root}/pr-*/{LEDGER_NAME}")
        # They are only advice, so a search that is too slow or a ledger that is too new is passed over.
        with suppress(ValueError, UsageError):
            hits = files.search(['"status": "dismissed"'], under=ledgers, limit=5_000, per_file=1)
            for path in sorted((hit.path for hit in hits), key=lambda path: (len(path), path)):
                if posixpath.dirname(path) != self.folder and (
                    ledger := read_ledger(files.read(path) or b"")
                ):
                    found += [f for f in ledger.findings if f.dismissal and f.place.path in paths]
        return tuple(found[-_PRECEDENTS:])

    def restore(self, stored: Stored) -> Path | None:
        """A local copy of a debate's log, beside those that it links. None if it is gone."""
        repo = self._session.repo
        if not (repo.has(stored.commit) or repo.try_fetch(stored.commit)):
            return None
        files, (folder, name) = repo.snapshot(stored.commit), posixpath.split(stored.directory)

        def copy(name: str) -> Log | None:
            data = files.read(posixpath.join(folder, name, LOG_NAME))
            if not data or not re.fullmatch(r"[\w-]+", name):
                return None
            log = Log(self._local / name)
            log.directory.mkdir(exist_ok=True)
            log.path.write_bytes(data)
            return log

        if not (log := copy(name)):
            return None
        for linked in fold(log.read()).links:
            copy(linked)
        return log.directory

    # Writing

    @cached_property
    def _local(self) -> Path:
        """Where debates run. An empty directory stands for each stored one, so that no name is used twice."""
        local = self._session.scratch / "reports"
        local.mkdir(exist_ok=True)
        files = self._session.repo.snapshot(self._gate.heads[0]) if self._on_pull and self._gate else None
        for name in self._names(files or self._files())[-50:]:
            (local / name).mkdir(exist_ok=True)
        return local

    def _names(self, files: Snapshot | None) -> list[str]:
        """The debates in this folder, oldest first."""
        directories = (posixpath.dirname(path) for path in (files.paths() if files else ()))
        own = {
            d for d in directories if d.endswith("_debate") and (posixpath.dirname(d) or ".") == self.folder
        }
        return sorted(map(posixpath.basename, own))

    def prepare(self, started: Started) -> Path | None:
        """Stores the first line of a debate that will wait for a person, to prove that it can be kept."""
        if not started.settings.step and all(seat.model for seat in started.cast):
            return None
        problem = "This debate waits for a person between runs, so its log must be stored"
        remedy = "Set `commit-to: branch`, or debate without `step` and a human judge."
        if self._obstacle:
            raise UsageError(f"{problem}, but {self._obstacle}. {remedy}")
        log = Log.create(self._local)
        log.append(started)
        try:
            self._commit([log.directory], None)
        except GitHubError as error:
            raise UsageError(f"{problem}. {error}") from error
        return log.directory

    def run(self, started: Started, change: Change, prepared: Path | None) -> Result:
        if prepared:
            return self._session.resume(prepared)
        return self._session.start(started, change, self._local)

    def save(self, result: Result, ledger: Ledger | None = None) -> tuple[Stored | None, list[str]]:
        """Where the debate now is, and what a reader must be told. A failure here costs no result."""
        if self._obstacle:
            return None, [f"The report was not committed: {self._obstacle}."] * self._wanted
        try:
            return self._commit(result.directories, ledger)
        except GitHubError as error:
            return None, [f"The report was not committed. {error}"]

    def rename_if_taken(self, result: Result) -> Result:
        """Audits share a folder and do not take turns, so another may have begun in the same second."""
        self._tip = self._fetch_tip()
        taken, directory = self._names(self._files()), result.directory
        if directory.name not in taken:
            return result
        for name in taken[-50:]:
            (self._local / name).mkdir(exist_ok=True)
        return Result(result.outcome, directory.replace(Log.create(self._local).directory))

    def _commit(self, directories: Sequence[Path], ledger: Ledger | None) -> tuple[Stored, list[str]]:
        def place(*names: str) -> str:
            return posixpath.normpath(posixpath.join(self.folder, *names))

        files = {
            place(directory.name, file.name): file.read_text(encoding="utf-8")
            for directory in directories
            for file in sorted(directory.glob("*"))
        }
        stored = Stored(commit="", directory=place(directories[0].name))
        if ledger and not self._on_pull:
            text = ledger.model_copy(update={"log": stored}).model_dump_json(indent=1, exclude_none=True)
            files[place(LEDGER_NAME)] = text + "\n"
        gate = self._gate if self._on_pull else None
        parent = gate.heads[-1] if gate else None
        message = f"Record the debate {stored.directory}"
        commit = self._session.github.commit_files(self._branch, files, message, parent=parent)
        trouble = gate and gate.move_to(commit)
        return stored.model_copy(update={"commit": commit}), [str(trouble)] if trouble else []


def _inside_repository(report_dir: str) -> str:
    path = posixpath.normpath(report_dir.strip())
    if re.search(r"^/|^[A-Za-z]:|[\\\0-\x1f]", path) or {"..", ".git"} & set(path.lower().split("/")):
        raise UsageError(
            f"`report-dir`: {report_dir!r} is not in the repository. Give a folder such as `.debate/reports`."
        )
    return path
