"""Real changes with known defects: the cases file, and each case's change from a folder of clones."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from pr_debate.change import load
from pr_debate.change.git import trees
from pr_debate.change.git.process import Git, GitError
from pr_debate.change.git.repository import Repository
from pr_debate.change.types import Change, Source
from pr_debate.errors import UsageError
from pr_debate.record import Record
from pr_debate.settings import validate

COMMITS = Path(__file__).with_name("commits.json")
CLONES = Path(__file__).parents[1] / "clones"
GITHUB = "https://github.com"

_NAME = r"\w[\w.-]*"  # safe as a folder's name
CommitId = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]


class Place(Record):
    path: str
    line: PositiveInt


class Restated(Record):
    """A claim in the form that a critic gives it."""

    title: str = Field(min_length=1)
    trigger: str = ""
    consequence: str = ""
    cause: str = ""


class Label(Record):
    """A claim about some lines at the head."""

    path: str
    lines: tuple[PositiveInt, PositiveInt]  # the first and the last
    claim: str = Field(min_length=1)
    evidence: tuple[Place, ...] = ()  # code elsewhere that settles it
    contested: str | bool = False  # why it is in doubt
    restated: Restated | None = None  # lets a false claim pass for a critic's

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.lines[0] > self.lines[1]:
            raise ValueError("`lines` must give the first line, then the last")
        return self


class Case(Record):
    id: str = Field(pattern=f"^{_NAME}$")
    kind: str = ""  # cases of one kind are counted together where merges are held
    repo: str = Field(pattern=f"^{_NAME}/{_NAME}$")
    base: CommitId
    head: CommitId
    omit: tuple[str, ...] = ()  # files that would give the answer away
    question: str | None = None
    answer: Literal["pro", "con"] | None = None
    defects: tuple[Label, ...] = ()
    false_claims: tuple[Label, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.question) != bool(self.answer):
            raise ValueError("give both `question` and `answer`, or neither")
        return self

    @property
    def scored(self) -> tuple[Label, ...]:
        return tuple(defect for defect in self.defects if not defect.contested)


def read(*files: Path) -> list[Case]:
    """The cases of every file, in order."""
    cases: dict[str, Case] = {}
    for file in files:
        try:
            entries = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot read the cases in {file}: {error}. Give a JSON file.") from error
        if not (isinstance(entries, list) and entries):
            raise UsageError(f"{file} holds no list of cases. See {COMMITS.name} for the form.")
        for number, entry in enumerate(entries, 1):
            case = validate(Case, entry, f"{file}, case {number}")
            if case.id in cases:
                raise UsageError(f"{file}: the id `{case.id}` is used twice. Give each case its own.")
            cases[case.id] = case
    return list(cases.values())


@dataclass(frozen=True)
class Clones:
    """A folder with a repository, bare or not, at each `OWNER/NAME`. What it lacks comes from `host`."""

    folder: Path = CLONES
    host: str = GITHUB

    @contextmanager
    def open(self, case: Case) -> Iterator[tuple[Repository, Change]]:
        """The change from base to head, with no merge base, since a fix may be applied backwards.

        It is made of two trees, so it has no history, message or commit id. An omitted file reads on both
        sides as it does at the head, so the tools cannot find its other version either.
        """
        with closing(self._repository(case)) as repo:
            base, head = repo.snapshot(case.base), repo.snapshot(case.head)
            if unknown := [path for path in case.omit if path not in base.entries | head.entries]:
                raise UsageError(f"{case.id}: `omit` names no file of the change: {', '.join(unknown)}.")
            before = base.tree
            if case.omit:
                before = trees.edited_tree(repo, before, {path: head.entries.get(path) for path in case.omit})
            yield repo, load.reopen(Source(kind="commits", base=before, head=head.tree), repo)

    def _repository(self, case: Case) -> Repository:
        directory = (self.folder / case.repo).resolve()
        directory.mkdir(parents=True, exist_ok=True)
        # The folder may lie inside another repository, which git must not mistake for the clone.
        git = Git(directory).using(GIT_CEILING_DIRECTORIES=str(directory.parent))
        try:
            if not any(directory.iterdir()):
                git.run("init", "--quiet", "--bare", "--template=")
            wanted = "".join(f"{commit}\n" for commit in (case.base, case.head)).encode()
            answers = git.text("cat-file", "--batch-check", feed=wanted).splitlines()
            if missing := [answer.split()[0] for answer in answers if answer.endswith("missing")]:
                # A depth would cut the history of a full clone that someone put here.
                full = git.text("for-each-ref", "--count=1", "refs/heads")
                options = ("--quiet", "--no-tags", *(() if full else ("--depth=1",)))
                refspecs = (f"{commit}:refs/cases/{commit}" for commit in missing)
                git.run("fetch", *options, "--", f"{self.host.rstrip('/')}/{case.repo}", *refspecs)
        except GitError as error:
            raise UsageError(
                f"{case.id}: cannot get its commits: {error.detail}\n"
                f"Check the network, or put a clone of {case.repo} that has them at {directory}."
            ) from error
        return Repository(git)
