"""The names of a repository's dependencies. They are all that a web researcher learns of it."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from posixpath import basename
from typing import Any

from pr_debate.change.types import Change
from pr_debate.discovery.paths import is_test
from pr_debate.redact import redact
from pr_debate.text import decode

_MOST_MANIFESTS = 30
_MOST_NAMES = 100
_LARGEST_MANIFEST = 500_000
_NAME = re.compile(r"@?[A-Za-z][\w./-]{0,99}(?::[A-Za-z][\w.-]{0,99})?")
_REQUIREMENT = re.compile(r"^[ \t]*([A-Za-z][\w.-]*+)(?![+:/])", re.MULTILINE)
_TABLE = re.compile(r"(?i)[\w-]*dependencies|require(?:-dev)?|dependency-groups|(?:dev-)?packages")


def dependency_names(change: Change) -> list[str]:
    """From the manifests nearest the root, with no version or address."""
    manifests = [
        (path, reader)
        for path in change.head.paths()
        for pattern, reader in _READERS.items()
        if fnmatchcase(basename(path), pattern) and not is_test(path) and not change.left_out(path)
    ]
    names: list[str] = []
    for path, reader in sorted(manifests, key=lambda entry: entry[0].count("/"))[:_MOST_MANIFESTS]:
        try:
            names += reader(decode((change.head.read(path) or b"")[:_LARGEST_MANIFEST]))
        except (ValueError, RecursionError):
            continue  # a broken manifest names nothing
    plain = [name for name in dict.fromkeys(names) if _NAME.fullmatch(name) and redact(name) == name]
    return plain[:_MOST_NAMES]


def _tables(data: Mapping[str, Any]) -> Iterator[str]:
    """Names in any table of dependencies, at any depth: its keys, or its requirement strings."""
    for key, value in data.items():
        if not _TABLE.fullmatch(key):
            yield from _tables(value) if isinstance(value, dict) else ()
        elif isinstance(value, dict):
            for name, entry in value.items():
                yield from _requirements(entry) if isinstance(entry, list) else [name]
        elif isinstance(value, list) and key != "packages":
            yield from _requirements(value)


def _requirements(entries: list[Any]) -> list[str]:
    return _REQUIREMENT.findall("\n".join(entry for entry in entries if isinstance(entry, str)))


def _pattern(pattern: str) -> Callable[[str], list[str]]:
    return re.compile(pattern, re.MULTILINE).findall


def _json(text: str) -> list[str]:
    return list(_tables({"": json.loads(text)}))


def _toml(text: str) -> list[str]:
    return list(_tables(tomllib.loads(text)))


_GRADLE = _pattern(r"^[ \t]*\w+[ (]+[\"']([\w.-]+:[\w.-]+)[:\"']")
_READERS: Mapping[str, Callable[[str], list[str]]] = {
    "package.json": _json,
    "composer.json": _json,
    "vcpkg.json": _json,
    "pyproject.toml": _toml,
    "Pipfile": _toml,
    "Cargo.toml": _toml,
    "requirements*.txt": _REQUIREMENT.findall,
    "go.mod": _pattern(r"^(?:require |\t)([\w./-]+) v\S+[ \t\r]*$"),
    "Gemfile": _pattern(r"^[ \t]*gem [\"']([\w.-]+)"),
    "*.gemspec": _pattern(r"_dependency[ (][\"']([\w.-]+)"),
    "pom.xml": _pattern(r"<dependency>\s*(?:<groupId>[^<]*</groupId>\s*)?<artifactId>([\w.-]+)<"),
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
    "*.csproj": _pattern(r"<PackageReference Include=\"([\w.-]+)"),
    "conanfile.txt": _pattern(r"^([\w.-]+)/\d"),
}
