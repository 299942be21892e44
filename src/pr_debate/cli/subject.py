"""From a command's options to the job that they describe."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pr_debate.change import load
from pr_debate.change.git.repository import Repository
from pr_debate.change.limits import read_limited
from pr_debate.change.types import Change
from pr_debate.cli.arguments import readable, settings_in
from pr_debate.errors import UsageError
from pr_debate.review import team as teams
from pr_debate.review.plan import Job
from pr_debate.settings import CONFIG_DIR
from pr_debate.text import decode_text

if TYPE_CHECKING:
    from pr_debate.github.laptop import Opened

FLAGS = "The command line"
_QUESTION_CHARS = 400  # a file this short, of one paragraph, is a question rather than a document


@dataclass(frozen=True)
class Subject:
    job: Job
    repo: Repository | None
    reports: Path
    pull_request: "Opened | None" = None


@contextmanager
def repository(args: Namespace, near: Path | None = None) -> Iterator[Repository | None]:
    """The one named with --repo, else that which holds `near` or the current directory, if any."""
    if args.repo:
        repo = Repository.find(Path(args.repo)) if Path(args.repo).is_dir() else None
        if not repo:
            raise UsageError(f"--repo: {args.repo} is not in a git repository. Name one, or drop --repo.")
    else:
        repo = None if args.no_repo else (near and Repository.find(near)) or Repository.find(Path.cwd())
    try:
        yield repo
    finally:
        if repo:
            repo.close()


def team_of(args: Namespace, repo: Repository | None, distrusted: Iterable[str] = ()) -> teams.Team:
    layers = [(settings_in(args), FLAGS)]
    if args.no_repo:
        return teams.from_snapshot(load.no_change(None).head, layers)
    return teams.from_checkout(repo, Path.cwd(), layers, distrusted, getattr(args, "base", None))


@contextmanager
def open_subject(args: Namespace) -> Iterator[Subject]:
    if args.head and (args.diff or args.pr):
        raise UsageError("--head goes with --base or --paths. Drop it, or drop --diff and --pr.")
    if getattr(args, "post", False) and not args.pr:
        raise UsageError("--post needs a pull request to post on. Add --pr URL.")
    if args.pr:
        from pr_debate.github.laptop import open_pull_request

        layers, posting = [(settings_in(args), FLAGS)], getattr(args, "post", False)
        with open_pull_request(args.pr, os.environ, layers, posting=posting) as opened:
            job = replace(opened.job, topic=_text(args.topic))
            yield Subject(job, opened.repo, Path(job.team.settings.report_dir, f"pr-{opened.number}"), opened)
        return
    with repository(args) as repo:
        job = _local_job(args, repo)
        yield Subject(job, repo, _reports(args, repo, job.team))


def _reports(args: Namespace, repo: Repository | None, team: teams.Team) -> Path:
    """A flag counts from the current directory; a setting, from the top of the repository."""
    from_top = repo and repo.has_work_tree and "report-dir" not in settings_in(args)
    return (repo.root if repo and from_top else Path.cwd()) / os.path.expanduser(team.settings.report_dir)


def _local_job(args: Namespace, repo: Repository | None) -> Job:
    if args.diff:
        change = load.from_diff(_read(args.diff, "--diff"), repo)
        # The diff may have been applied to the work tree, where its edits would pass for the user's own.
        return Job(team_of(args, repo, (file.path for file in change.files)), change, _text(args.topic))
    team = team_of(args, repo)
    if args.topic is not None and not (args.base or args.head or args.paths):
        return _topic_job(team, repo, args.topic)
    if not repo:
        raise UsageError(
            "There is no git repository here. Run this in one, or give --repo DIR or --diff FILE."
        )
    if args.paths:
        return Job(team, load.from_files(repo, args.head, args.paths), _text(args.topic))
    if args.base or args.head:
        if not (base := args.base or repo.default_branch()):
            raise UsageError("The default branch cannot be told. Name it with --base.")
        change = load.from_commits(repo, base, args.head or "HEAD")
        description = repo.description(base, args.head or "HEAD")
        left_out = not args.head and repo.is_edited()
        notes = ("Your uncommitted edits were not read, since --base takes commits only.",) * left_out
        return Job(team, change, _text(args.topic), description=description, notes=notes)
    return _work_tree_job(team, repo, _reports(args, repo, team))


def _work_tree_job(team: teams.Team, repo: Repository, reports: Path) -> Job:
    # Only the reports themselves are left out, since the folder may hold other files too.
    own = [path for path in reports.resolve().glob("*_debate") if path.is_relative_to(repo.root.resolve())]
    change = load.from_work_tree(repo, exclude=[p.relative_to(repo.root.resolve()).as_posix() for p in own])
    described = change.source.base and repo.lookup("HEAD")
    description = repo.description(change.source.base or "", "HEAD") if described else ""
    edited = any(map(team.governs, team.own_edits))
    notes = (f"Your uncommitted edits under `{CONFIG_DIR}/` were applied to this review.",) * edited
    return Job(team, change, description=description, notes=notes)


def _topic_job(team: teams.Team, repo: Repository | None, topic: str) -> Job:
    if not (file := _file(topic)):
        return Job(team, load.no_change(repo), readable(topic))
    data = _read(topic, "TOPIC")
    text = decode_text(data).strip()
    prose = file.suffix in ("", ".md", ".txt", ".rst")
    if not text or (prose and len(text) <= _QUESTION_CHARS and "\n" not in text):
        return Job(team, load.no_change(repo), text)
    change = _document(repo, file, data)
    title = re.match(r"#+ +(.{1,200})", text) if prose else None
    name = change.files[0].path + (f" ({title[1].strip()})" if title else "")
    return Job(
        team, change, f"What {name} proposes" if team.settings.mode else f"Review {name}", document=True
    )


def _document(repo: Repository | None, file: Path, data: bytes) -> Change:
    """Inside a repository, the seats can also read what is around it."""
    if repo and repo.has_work_tree and file.resolve().is_relative_to(repo.root.resolve()):
        path = file.resolve().relative_to(repo.root.resolve()).as_posix()
        if path in load.no_change(repo).head.paths():
            return load.from_files(repo, None, ["/" + re.sub(r"([*?[])", r"[\1]", path)])
    return load.from_documents({readable(file.name): data})


def _file(topic: str) -> Path | None:
    if os.path.isfile(topic):
        return Path(topic)
    if topic == "-":
        raise UsageError("TOPIC is not read from standard input. Give the text, or the name of a file.")
    if os.path.isdir(topic) and "/" in topic:
        raise UsageError(f"{topic} is a folder. Give a topic, and the folder with --paths.")
    if re.fullmatch(r"\S+\.(md|txt|rst|adoc)|\.{0,2}/\S+|\S+/\S+\.\w{1,4}", topic) and "://" not in topic:
        raise UsageError(f"There is no file {topic}. Check its name, or put the topic as a sentence.")
    return None


def _text(topic: str | None) -> str | None:
    """Beside a change, a file gives the topic's words."""
    return topic and (decode_text(_read(topic, "TOPIC")) if _file(topic) else readable(topic))


def _read(name: str, option: str) -> bytes:
    if name == "-":
        if not sys.stdin:
            raise UsageError(f"{option}: standard input is closed. Pipe the diff in, or name a file.")
        return read_limited(sys.stdin.buffer)
    try:
        with open(name, "rb") as file:
            return read_limited(file)
    except OSError as error:
        raise UsageError(f"{option}: cannot read {name}: {error.strerror}. Check the path.") from error
