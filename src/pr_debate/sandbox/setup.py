"""Runs `sandbox-setup` on the default branch's tree, and finds what it installed."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from posixpath import basename, dirname, join
from urllib.parse import unquote

from pr_debate.change.limits import MEGABYTE
from pr_debate.change.types import Snapshot
from pr_debate.sandbox import manifests
from pr_debate.sandbox.engine import DEPS, WORK, Box, Limits, SandboxUnavailable
from pr_debate.sandbox.output import excerpt, plain_lines
from pr_debate.sandbox.supervise import Finished
from pr_debate.sandbox.trees import Tarball, folders

NAMED_VARIABLES = "PR_DEBATE_SANDBOX_ENV"
LIMITS = Limits(
    seconds=600, memory=6144 * MEGABYTE, processes=2048, disk=4096 * MEGABYTE, output=64 * MEGABYTE
)

# HOME is not kept, because package managers write credentials there. So they are told to install in DEPS.
VARIABLES = {
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "NO_COLOR": "1",
    "CARGO_HOME": f"{DEPS}/cargo",
    "COREPACK_HOME": f"{DEPS}/corepack",
    "GEM_HOME": f"{DEPS}/gems",
    "GOPATH": f"{DEPS}/go",
    "NPM_CONFIG_PREFIX": DEPS,
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "UV_PROJECT_ENVIRONMENT": f"{DEPS}/python",
    "UV_PYTHON_INSTALL_DIR": f"{DEPS}/uv",
}
_VENV = f"python3 -m venv {DEPS}/python && export VIRTUAL_ENV={DEPS}/python || exit"
# Any other new folder, such as `dist`, may be the default branch's own code, and would shadow a change.
_INSTALL_FOLDERS = ("node_modules", "vendor", ".venv", "venv", ".bundle", ".yarn", "*.egg-info")
_MOST_INSTALLED = 300
_SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(r"(?i)token|secret|passw|auth|credential|key$")
_URL_SECRET = re.compile(r"://(?:[^\s/@:]*:)?([^\s/@]+)@")
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)

Execute = Callable[[str, Tarball, Box], Finished]


def named_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Those that the workflow or the user hands to the set-up: names, or lines of NAME=VALUE."""
    variables = {}
    for line in environ.get(NAMED_VARIABLES, "").splitlines():
        name, equals, value = line.partition("=")
        if equals and _VARIABLE.fullmatch(name.strip()):
            variables[name.strip()] = value.strip()
            continue
        for name in line.replace(",", " ").split():
            if name not in environ:
                # What is no name may be a value that was pasted by mistake.
                shown = name if name.isupper() and _VARIABLE.fullmatch(name) else "a variable"
                raise SandboxUnavailable(
                    f"`sandbox-env` ({NAMED_VARIABLES}) names {shown}, which is not set. "
                    "Set it, or take it out."
                )
            variables[name] = environ[name]
    return variables


def to_mask(variables: Mapping[str, str]) -> set[str]:
    return _long_lines(list(variables.values())) | _credentials(variables)


def install(
    command: str, default: Snapshot, tree: Tarball, variables: Mapping[str, str], execute: Execute
) -> list[str]:
    """The paths in the tree that experiments should get. The rest of what they get is in DEPS."""

    def run(script: str, archive: Tarball, box: Box) -> str:
        result = execute(script, archive, box)
        if result.exit_code or result.limit:
            fault = f"hit the limit on {result.limit}" if result.limit else f"exited with {result.exit_code}"
            end = excerpt(plain_lines(result.output)[-15:], 1500, to_mask(variables))
            remedy = "Mend it on the default branch, and try it with `pr-debate doctor`."
            if result.limit == "time":
                remedy = "If the review's `deadline` cut it short, raise that. Or else make it quicker."
            raise SandboxUnavailable(f"`sandbox-setup` {fault}. {remedy} Its output ended:\n{end}")
        return result.output

    offline = Box(LIMITS, kept=(WORK, DEPS), may_write_kept=True)
    wants_venv = manifests.is_python(default.paths()) or re.search(r"\bpip3?\b", command)
    script = "\n".join(["set -e", *([_VENV] if wants_venv else []), command])
    run(script, tree, replace(offline, network=True, variables=VARIABLES | dict(variables)))
    listing = run(_unshadow(default) + _listing(), Tarball(), offline)
    installed = _installed(listing, default.paths())
    if credentials := _credentials(variables):
        places = shlex.join([DEPS, *(join(WORK, path) for path in installed)])
        search = f'printf %s "$SECRETS" | grep -rlFf - {places} 2>/dev/null | head -n 1'
        if leak := run(search, Tarball(), replace(offline, variables={"SECRETS": "\n".join(credentials)})):
            raise SandboxUnavailable(
                f"`sandbox-setup` left a credential in {excerpt([leak.strip()], 500, credentials)}, where a "
                "change could read it. Remove that file at the end of the set-up, or write it in $HOME."
            )
    return installed


def _unshadow(default: Snapshot) -> str:
    """A tool may depend on a published copy of the project, which `require` would find before the tree."""
    lines = []
    for name, folder in manifests.node_packages(default).items():
        copy, own = shlex.quote(f"node_modules/{name}"), shlex.quote(join(WORK, folder))
        lines.append(f"if [ -d {copy} ]; then rm -rf {copy} && ln -s {own} {copy} || exit; fi\n")
    return "".join(lines)


def _listing() -> str:
    """Prints files, and folders of dependencies with a final slash. Links are neither followed nor listed."""
    names = " -o ".join(f"-name {shlex.quote(name)}" for name in _INSTALL_FOLDERS)
    return rf"find . -type d \( {names} \) -prune -exec printf '%s/\0' {{}} + -o -type f -print0"


def _installed(listing: str, tracked: Sequence[str]) -> list[str]:
    known = {"", *folders(tracked)}
    stems = set(map(_stem, tracked))
    installed = []
    for entry in listing.split("\0")[:-1]:
        path = entry.removeprefix("./").removesuffix("/")
        # A new file beside its namesake, as a.js beside a.ts, was built from the default branch's code.
        is_new = path not in known if entry.endswith("/") else _stem(path) not in stems
        if is_new and dirname(path) in known:
            installed.append(path)
    if len(installed) > _MOST_INSTALLED:
        raise SandboxUnavailable(
            f"`sandbox-setup` left more than {_MOST_INSTALLED} new files or folders among the tree's own. "
            f"Let it only install dependencies, or write to {DEPS}."
        )
    return sorted(installed)


def _stem(path: str) -> str:
    return join(dirname(path), basename(path).partition(".")[0] or basename(path))


def _credentials(variables: Mapping[str, str]) -> set[str]:
    found = [value for name, value in variables.items() if _SECRET_NAME.search(name)]
    found += [secret for value in variables.values() for secret in _URL_SECRET.findall(value)]
    return _long_lines([*found, *map(unquote, found)])


def _long_lines(values: Sequence[str]) -> set[str]:
    lines = (line.strip() for value in values for line in value.splitlines())
    return {line for line in lines if len(line) >= _SHORTEST_SECRET}
