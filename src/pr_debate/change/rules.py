"""Which paths hold something other than hand-written source: built-in rules, and `.gitattributes`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from pathspec import GitIgnoreSpec

from pr_debate.change.diff.names import unquote
from pr_debate.text import decode_text

_LOCK_FILES = frozenset(
    """
    .terraform.lock.hcl Cargo.lock Cartfile.resolved Gemfile.lock Gopkg.lock MODULE.bazel.lock
    Package.resolved Pipfile.lock Podfile.lock bun.lock bun.lockb cabal.project.freeze composer.lock
    conan.lock deno.lock flake.lock go.sum go.work.sum gradle.lockfile mix.lock npm-shrinkwrap.json
    package-lock.json packages.lock.json paket.lock pdm.lock pixi.lock pnpm-lock.yaml poetry.lock
    pubspec.lock pylock.toml renv.lock requirements.lock stack.yaml.lock uv.lock yarn.lock
    """.split()  # noqa: SIM905
)
_FOLDERS = {
    "vendored": "bower_components node_modules Pods site-packages third-party third_party thirdparty vendor",
    "generated": "__generated__ __pycache__ dist",
}
_ENDINGS = {
    "minified": ".min.js .min.mjs .min.css -min.js",
    "generated": """
        .js.map .mjs.map .css.map .d.ts.map .pb.go .pb.gw.go .pb.cc .pb.h .pb.swift _pb2.py _pb2.pyi
        _pb2_grpc.py _pb.js _pb.d.ts .designer.cs .g.cs .g.dart .freezed.dart
    """,
    "binary": """
        .png .jpg .jpeg .gif .bmp .ico .icns .webp .avif .heic .tif .tiff .psd .pdf .doc .docx .xls .xlsx
        .ppt .pptx .odt .ods .zip .gz .tgz .bz2 .xz .zst .7z .rar .tar .jar .war .aar .apk .whl .egg .nupkg
        .deb .rpm .dmg .iso .mp3 .mp4 .m4a .mov .avi .mkv .webm .wav .ogg .flac .ttf .otf .woff .woff2 .eot
        .exe .dll .so .dylib .a .o .lib .pdb .class .pyc .wasm .bin .mo .db .sqlite .sqlite3 .parquet .npy
        .npz .pkl .pt .onnx .safetensors .gguf .h5 .glb .ds_store
    """,
}

_ATTRIBUTE_LINE = re.compile(r'\s*("(?:\\.|[^"\\])*"|\S+)\s+(.*)')
_END = "\1"  # after a pattern and a path, it keeps the pattern from matching a folder of that path


@cache
def left_out_by_path(path: str) -> str | None:
    """Why the built-in rules leave `path` out, if they do."""
    *folders, name = path.split("/")
    if name in _LOCK_FILES:
        return "lock file"
    found = [reason for reason, names in _FOLDERS.items() if not set(folders).isdisjoint(names.split())]
    found += [reason for reason, ends in _ENDINGS.items() if name.lower().endswith(tuple(ends.split()))]
    return found[0] if found else None


class Attributes:
    """A top-level `.gitattributes`. Unlike gitignore's, its patterns never reach into a matching folder."""

    def __init__(self, content: bytes | None) -> None:
        self._rules = []
        for line in decode_text(content or b"").split("\n"):
            rule = _ATTRIBUTE_LINE.fullmatch(line)
            if not rule or rule[1].startswith(("#", "!", "[attr]")):
                continue
            glob = re.sub(r"/\*\*$", "/**/*", unquote(rule[1]))
            with suppress(ValueError, re.error):  # git, too, lets a malformed pattern match nothing
                self._rules.append((GitIgnoreSpec.from_lines([glob + _END]), dict(_states(rule[2].split()))))

    def of(self, path: str) -> dict[str, bool]:
        """Whether `path` is said to be "generated", "vendored" or "binary", where anything is said."""
        found: dict[str, bool | None] = {}
        for pattern, states in self._rules:
            if states and pattern.match_file(path + _END):
                found |= states
        return {reason: state for reason, state in found.items() if state is not None}


def _states(words: list[str]) -> Iterator[tuple[str, bool | None]]:
    for word in words:
        name, _, value = word.lstrip("-!").partition("=")
        state = None if word.startswith("!") else not word.startswith("-") and value != "false"
        if name in ("linguist-generated", "linguist-vendored"):
            yield name.removeprefix("linguist-"), state
        elif word in ("binary", "-diff"):
            yield "binary", True
        elif name in ("binary", "diff"):
            yield "binary", None
