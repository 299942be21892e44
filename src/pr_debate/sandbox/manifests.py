"""What a tree's manifests tell: where its own packages lie, and how its dependencies are installed."""

import json
import re
import tomllib
from collections.abc import Collection, Iterable, Sequence
from posixpath import basename, dirname, join
from typing import Any

from pr_debate.change.rules import LOCK_FILE, Rules
from pr_debate.change.types import FileDiff, Snapshot
from pr_debate.text import decode

_PYTHON = ("pyproject.toml", "setup.py", "setup.cfg")
_MANIFEST = re.compile(
    r"(.*/)?(pyproject\.toml|setup\.(py|cfg)|Pipfile|(requirements/.*|[^/]*(requirements|constraints)[^/]*)"
    r"\.(txt|in)|package\.json|go\.mod|Cargo\.toml|Gemfile|[^/]*\.gemspec|composer\.json|pom\.xml"
    r"|build\.gradle(\.kts)?|[^/]*\.csproj)"
)
_ASIDE = re.compile(r"(?i)(^|/)(_*tests?_*|_*fixtures?_*|testdata|examples?|samples?|docs?)(/|$)")
_MOST_PACKAGES = 200
_PACKAGE_NAME = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_TEST_GROUPS = ("test", "tests", "testing", "dev")


def dependency_note(files: Iterable[FileDiff]) -> str:
    paths = [f.path for f in files if _MANIFEST.fullmatch(f.path) or Rules().reason(f.path) == LOCK_FILE]
    if not paths:
        return ""
    named = ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
    return f"The change may alter dependencies ({named}), but the test ran with the default branch's."


def is_python(paths: Iterable[str]) -> bool:
    return any(path in _PYTHON or path in ("requirements.txt", "Pipfile") for path in paths)


def python_roots(paths: Sequence[str]) -> list[str]:
    """The folders from which the tree's own packages are imported, the top one as ""."""
    projects = {"", *map(dirname, _own(paths, _PYTHON))}
    packages = {dirname(path) for path in paths if basename(path) == "__init__.py"}
    holders = {dirname(package) for package in packages}
    holders |= {join(p, "src") for p in projects if any(path.startswith(join(p, "src/")) for path in paths)}
    inner = {f for f in holders - packages if dirname(f) in projects and not _ASIDE.search(f)}
    return sorted(root for root in projects | inner if ":" not in root)


def node_packages(snapshot: Snapshot) -> dict[str, str]:
    """The folder of each of the tree's own packages, by name."""
    found: dict[str, str] = {}
    for path in _own(snapshot.paths(), ("package.json",)):
        name = _read(snapshot, path).get("name")
        if isinstance(name, str) and _PACKAGE_NAME.fullmatch(name):
            found.setdefault(name, dirname(path))
    return found


def suggest_setup(snapshot: Snapshot) -> str | None:
    """A first guess at `sandbox-setup`, from the manifests at the top."""
    paths = set(snapshot.paths())
    commands = [_suggest_python(snapshot, paths)]
    for choices in (
        {
            "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
            "yarn.lock": "npx --yes yarn install --frozen-lockfile",
            "package-lock.json": "npm ci",
            "package.json": "npm install",
        },
        {"go.mod": "go mod download"},
        {"Cargo.toml": "cargo fetch"},
        {"Gemfile": "bundle install"},
        {"composer.json": "composer install"},
    ):
        commands.append(next((command for name, command in choices.items() if name in paths), None))
    return " && ".join(filter(None, commands)) or None


def _suggest_python(snapshot: Snapshot, paths: set[str]) -> str | None:
    if "uv.lock" in paths:
        return "pip install uv && uv sync --frozen --inexact"
    lists = ["requirements.txt", *(f"requirements{s}{group}.txt" for group in _TEST_GROUPS for s in "-/")]
    wanted = [f"-r {name}" for name in lists if name in paths]
    settings = _read(snapshot, "pyproject.toml")
    if "setup.py" in paths or "project" in settings or "build-system" in settings:
        project = settings.get("project")
        extras = project.get("optional-dependencies", ()) if isinstance(project, dict) else ()
        wanted.append(next((f"-e '.[{name}]'" for name in _TEST_GROUPS if name in extras), "-e ."))
    return f"pip install {' '.join(wanted)} pytest" if wanted else None


def _own(paths: Collection[str], names: Sequence[str]) -> list[str]:
    rules = Rules(layout=set(paths))
    own = [p for p in paths if basename(p) in names and not _ASIDE.search(p) and not rules.reason(p)]
    return sorted(own, key=lambda path: path.count("/"))[:_MOST_PACKAGES]


def _read(snapshot: Snapshot, path: str) -> dict[str, Any]:
    text = decode(snapshot.read(path) or b"")
    try:
        data = json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}  # a broken manifest tells nothing
    return data if isinstance(data, dict) else {}
