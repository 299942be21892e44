"""Which paths hold something other than hand-written source, by the built-in rules and by the team's."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename, normpath

from pr_debate.change.attributes import Attributes
from pr_debate.change.patterns import decide

IGNORED = "ignored by the settings"
OWN_REPORT = "a debate's own report"
LOCK_FILE = "lock file"

_LOCK_FILES = frozenset(
    """
    .terraform.lock.hcl Cargo.lock Cartfile.resolved Gemfile.lock Gopkg.lock MODULE.bazel.lock
    Package.resolved Pipfile.lock Podfile.lock bun.lock bun.lockb cabal.project.freeze composer.lock
    conan.lock deno.lock flake.lock go.sum go.work.sum gradle.lockfile mix.lock npm-shrinkwrap.json
    package-lock.json packages.lock.json paket.lock pdm.lock pixi.lock pnpm-lock.yaml poetry.lock
    pubspec.lock pylock.toml renv.lock requirements.lock stack.yaml.lock uv.lock yarn.lock
    """.split()  # noqa: SIM905
)
# A folder's name counts only beside one of the files that make its ecosystem put it there.
_FOLDERS = {
    "node_modules": ("vendored", ("package.json",)),
    "bower_components": ("vendored", ("bower.json",)),
    "Pods": ("vendored", ("Podfile",)),
    "vendor": ("vendored", ("go.mod", "go.work", "composer.json")),
    # Rails applications keep their own engines and gems in `vendor` too.
    **{f"vendor/{name}": ("vendored", ("Gemfile",)) for name in ("bundle", "cache", "assets", "javascript")},
    "third_party": ("vendored", ("WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel", ".gn")),
    "dist": ("generated", ("package.json",)),
}
_BUILT = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".css", ".map", ".html", ".json", ".svg", ".txt")
_UNCOMMITTED_BUILD = re.compile(rb"(?m)^/?dist/[\w-]+(?:/\**)?\s*$")  # in a `.gitignore`
_INSTALLED = re.compile(r"(?:^|/)(?:lib/python[\d.]+|Lib)/site-packages/")
_CARGO_VENDORED = re.compile(r"((?:.*/)?vendor/)[^/]+/\.cargo-checksum\.json")
_ENDINGS = {
    "minified": (".min.js", ".min.mjs", ".min.css", "-min.js"),
    "generated": (
        ".js.map", ".mjs.map", ".css.map", ".d.ts.map", ".pb.go", ".pb.gw.go", ".pb.cc", ".pb.h", ".pb.swift",
        "_pb2.py", "_pb2.pyi", "_pb2_grpc.py", "_pb.js", "_pb.d.ts", ".designer.cs", ".g.cs", ".g.dart",
        ".freezed.dart",
    ),
}  # fmt: skip
_OWN_DOCUMENT = re.compile(
    r"(?:pr-\d+/)?"
    r"(?:ledger\.json|[^/]*_debate[^/]*/(?:(?:discovery|decisions|summary|transcript)\.md|debate-log\.jsonl))"
)


@dataclass(frozen=True)
class Rules:
    """All of it comes from the default branch, so that a change cannot excuse itself."""

    ignore: Sequence[str] = ()
    private: Sequence[str] = ()
    report_dir: str = ""
    attributes: Attributes = field(default_factory=lambda: Attributes(None))
    layout: Collection[str] = frozenset()  # its paths
    read: Callable[[str], bytes | None] = lambda path: None  # its files

    def reason(self, path: str) -> str | None:
        """Why `path` is not read as source, if it is not."""
        ignored = decide(self.ignore, path)
        if ignored:
            return IGNORED
        reports = f"{normpath(self.report_dir)}/".removeprefix("./")
        if path.startswith(reports) and _OWN_DOCUMENT.fullmatch(path, len(reports)):
            return OWN_REPORT
        if ignored is False:
            return None
        said, folder = self.attributes.of(path), self._folder(path)
        if folder in said:
            folder = None
        # Teams mark a lock file as generated to fold it away, but what it installs still matters.
        if basename(path) in _LOCK_FILES and not (folder or said.get("vendored")):
            return None if said.get("generated") is False else LOCK_FILE
        if marked := next((reason for reason, state in said.items() if state), None):
            return f"{marked}, by .gitattributes"
        named = (reason for reason, ends in _ENDINGS.items() if path.lower().endswith(ends))
        return folder or next((reason for reason in named if reason not in said), None)

    def wants(self, path: str) -> bool:
        """Whether the team asks for `path` to be read, whatever it looks like."""
        return decide(self.ignore, path) is False or self.attributes.of(path).get("generated") is False

    def is_known_build(self, path: str) -> bool:
        """Whether the default branch has `path` among a build's output."""
        return path in self.layout and self._folder(path) == "generated"

    def _folder(self, path: str) -> str | None:
        parent = ""
        for folder in path.split("/")[:-1]:
            for name, (reason, manifests) in _FOLDERS.items():
                if path.startswith(f"{parent}{name}/") and any(parent + m in self.layout for m in manifests):
                    return None if name == "dist" and not self._is_built(parent, path) else reason
            parent += f"{folder}/"
        return "vendored" if _INSTALLED.search(path) or path.startswith(self._cargo_vendors) else None

    @cached_property
    def _cargo_vendors(self) -> tuple[str, ...]:
        """Those that `cargo vendor` filled. Rust projects also keep forks in `vendor`, and edit them."""
        return tuple({found[1] for found in map(_CARGO_VENDORED.fullmatch, self.layout) if found})

    def _is_built(self, package: str, path: str) -> bool:
        """Where the build goes to folders of `dist` that git ignores, what is committed there is source."""
        return path.endswith(_BUILT) and not _UNCOMMITTED_BUILD.search(
            self.read(f"{package}.gitignore") or b""
        )
