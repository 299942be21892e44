"""What a file imports, and which files of the repository that can mean. No build configuration is read."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from posixpath import dirname, join, normpath, splitext
from typing import NamedTuple

from pr_debate.discovery import syntax
from pr_debate.discovery.view import Lines

EVERYTHING = "*"  # the name that an import binds if it does not list what it brings

_STATEMENTS = {
    "python": (
        r"^[ \t]*from (?P<module>[\w.]+) import (?P<names>\([^()]{0,4000}\)|.+)",
        r"^[ \t]*import (?P<module>[\w.]+)(?: as (?P<names>\w+))?",
    ),
    "javascript": (
        r"^[ \t]*(?:import|export) (?P<names>[^;'\"()=]{1,4000}?)\bfrom ['\"](?P<module>[^'\"\n]+)",
        r"\b(?:const|let|var|import) (?P<names>[\w$]+|\{[^{}]{0,4000}\}) = "
        r"(?:require|await import)\(['\"](?P<module>[^'\"\n]+)",
    ),
    "go": (r"^(?:import |\t)(?:(?P<names>[\w.]+) )?\"(?P<module>[\w./~-]+)\"(?: *//.*)?$",),
    "java": (r"^import (?:static )?(?P<module>[\w.]+?)(?:\.(?P<names>\*))?;",),
    "rust": (
        r"^[ \t]*(?:pub\S* )?use (?P<module>\w+(?:::\w+)*?)::"
        r"(?P<names>\w+(?: as \w+)?|\*|\{[^;]{0,4000});",
    ),
    "php": (r"^use (?:function )?\\?(?P<module>[\w\\]+)(?: as (?P<names>\w+))?;",),
    "ruby": (r"^[ \t]*require(?:_relative)? ['\"](?P<module>[^'\"\n]+)",),
    "c": (r"^[ \t]*# *include [<\"](?P<module>[^>\"\n]+)",),
}
_NAME = re.compile(r"\w+|\*(?! as)")
# A project's root, by the names that languages and bundlers give it.
_ROOTS = re.compile(r"^(?:[@~$#][\w-]*/|(?:(?:crate|super|self)(?:::|$))+|(?:\.\.?/)+)")
_OPENING_LINES = 400


class Import(NamedTuple):
    family: str
    names: frozenset[str]  # what it binds in the importing file
    module: tuple[str, ...]
    relative: bool  # `module` is a path from the repository's root

    def reaches(self, path: str) -> bool:
        """Whether `path` is the module, or lies inside it."""
        steps = _steps(splitext(path)[0])
        if self.relative:
            return steps[: len(self.module)] == self.module
        if self.family == "go":  # the folder's path follows the name of the Go module
            folder = steps[:-1]
            return len(self.module) > max(1, len(folder)) and _holds(self.module, folder[-2:], at_end=True)
        if self.family == "java" and _holds(steps, self.module[:-1], at_end=True):
            return True  # a static import ends in a member
        # In PHP, the first step names the project, not a folder.
        return _holds(steps, self.module[1:] if self.family == "php" else self.module)


def imports(path: str, lines: Lines | None) -> list[Import]:
    family = syntax.family(path) or ""
    text = "\n".join(line or "" for line in (lines or ())[:_OPENING_LINES])
    return [_read(path, family, statement) for statement in _statements(family, text)]


def _statements(family: str, text: str) -> Iterator[re.Match[str]]:
    for pattern in _STATEMENTS.get(family, ()):
        yield from re.finditer(pattern, text, re.MULTILINE)


def _read(path: str, family: str, statement: re.Match[str]) -> Import:
    module, listed = statement["module"], statement.groupdict().get("names")
    relative = module.startswith(".") and family != "c"
    if family in ("python", "java"):
        name = module.lstrip(".")
        module = "../" * (len(module) - len(name) - 1) + name.replace(".", "/")
    module = re.sub(r"\.(?:[cm]?[jt]sx?|h\w*|rb)$|/v\d+$", "", module)
    own = normpath(join(dirname(path), module)) if relative else _ROOTS.sub("", module)
    if family in ("c", "ruby") or listed == ".":
        listed = EVERYTHING
    names = _NAME.findall(listed or re.split(r"[/\\]", module)[-1])
    return Import(family, frozenset(names), _steps(own), relative)


@cache
def _steps(name: str) -> tuple[str, ...]:
    """The parts of a path or a module's name, without those that only one of the two has."""
    steps = re.split(r"[/\\]|::", name.lower().replace("-", "_"))
    return tuple(step for step in steps if step not in ("", ".", "src", "index", "__init__"))


def _holds(whole: Sequence[str], part: Sequence[str], *, at_end: bool = False) -> bool:
    starts = range(len(whole) - len(part) + 1)
    return any(whole[at : at + len(part)] == part for at in (starts[-1:] if at_end else starts))
