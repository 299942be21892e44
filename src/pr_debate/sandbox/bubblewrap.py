"""The engine for Linux: namespaces through `bwrap`, with the machine's own /usr."""

import os
import re
import selectors
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from pr_debate.sandbox.engine import DEPS, NOBODY, STDERR, STDOUT, WORK, Box, Limits, SandboxUnavailable
from pr_debate.sandbox.experiment import Limit

_ISOLATION = f"""
    --unshare-all --unshare-user --disable-userns --die-with-parent --new-session --cap-drop ALL
    --uid {NOBODY} --gid {NOBODY} --hostname sandbox --ro-bind /usr /usr --proc /proc --dev /dev
""".split()
_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/go/bin:/usr/sbin"
# Programs need these, and none holds anything of the user's.
_SYSTEM = (
    "bin", "sbin", "lib", "lib32", "lib64", "etc/alternatives", "etc/ld.so.cache", "etc/ssl/certs",
    "etc/ssl/cert.pem", "etc/ssl/openssl.cnf", "etc/pki/tls/certs", "etc/pki/ca-trust/extracted",
    "etc/ca-certificates/extracted", "etc/java-*", "etc/protocols", "etc/services",
)  # fmt: skip
_FOR_NETWORK = ("/etc/resolv.conf", "/etc/hosts")
_HIDDEN = ("/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/etc")
_MADE_UP = {
    "/etc/passwd": f"nobody:x:{NOBODY}:{NOBODY}::/tmp:/bin/sh\n",
    "/etc/group": f"nogroup:x:{NOBODY}:\n",
}
_OFFLINE = {"/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n"}
# Its input ends when we do, however we end. A second try outlasts a set-up that was still dying.
_JANITOR = 'read -r _; for try in 1 2; do chmod -R u+rwx "$1"; rm -rf "$1" && break; sleep 1; done'
_USE = re.compile(r"^(RssAnon|RssShmem|Threads):\s*(\d+)", re.MULTILINE)


class Bubblewrap:
    remedy = (
        "It needs bubblewrap 0.8 or newer and unprivileged user namespaces (on Ubuntu 24.04, "
        "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`). In a container, use `docker`."
    )

    def __init__(self, environ: Mapping[str, str]) -> None:
        program = shutil.which("bwrap", path=environ.get("PATH"))
        if not program:
            raise SandboxUnavailable(
                "bubblewrap was not found. On Linux, install it (`apt-get install bubblewrap`). "
                "In the Action and on macOS, set `sandbox` to `docker`."
            )
        self._program = program
        # Mapped to root outside, `nobody` would own root's files and be exempt from the limit on processes.
        self._as_user: dict[str, Any] = {}
        if os.geteuid() == 0:
            self._as_user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self._lock = threading.Lock()
        self._store: Path | None = None
        self._janitor: subprocess.Popen[bytes] | None = None

    def start(self, command: Sequence[str], box: Box) -> "_Process":
        limits = box.limits
        # The watch on real use names the limit. These stop what grows faster than it looks.
        backstop = [f"--nproc={2 * limits.processes}", f"--data={4 * limits.memory}", "--core=0"]
        backstop.append(f"--fsize={2 * limits.disk + box.tree_bytes}")
        with ExitStack() as descriptors:
            texts = _MADE_UP if box.network else _MADE_UP | _OFFLINE
            files = {path: _pipe(text, descriptors) for path, text in texts.items()}
            child = subprocess.Popen(
                [self._program, *self._options(box, files), "prlimit", *backstop, "--", *command],
                env={"PATH": _PATH, **box.variables},  # not arguments, which other users can read
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=list(files.values()),
                start_new_session=True,
                **self._as_user,
            )
        return _Process(child, limits)

    def close(self) -> None:
        if self._janitor:
            self._janitor.communicate()

    def _options(self, box: Box, files: Mapping[str, int]) -> list[str]:
        options = list(_ISOLATION)
        for place in (place for pattern in _SYSTEM for place in Path("/").glob(pattern)):
            options += ["--ro-bind-try", str(place), str(place)]
        for folder in filter(os.path.isdir, _HIDDEN):
            options += ["--tmpfs", folder, "--remount-ro", folder]
        for path, descriptor in files.items():
            options += ["--ro-bind-data", str(descriptor), path]
        if box.network:
            options.append("--share-net")
            for path in _FOR_NETWORK:
                options += ["--ro-bind-try", path, path]
        for folder, extra in (("/tmp", 0), ("/dev/shm", 0), (WORK, box.tree_bytes)):
            options += ["--size", str(box.limits.disk + extra), "--tmpfs", folder]
        for path in box.kept:
            options += ["--bind" if box.may_write_kept else "--ro-bind", str(self._kept(path)), path]
        return [*options, "--remount-ro", "/dev", "--remount-ro", "/", "--"]

    def _kept(self, path: str) -> Path:
        with self._lock:
            self._store = self._store or self._make_store()
        source = self._store / path.lstrip("/")
        if source.resolve() != source:  # bwrap would follow a link on this side
            raise SandboxUnavailable(f"`sandbox-setup` made {path} a link. Install into a plain folder.")
        return source

    def _make_store(self) -> Path:
        store = Path(tempfile.mkdtemp(prefix="pr-debate-sandbox-")).resolve()
        places = [store / WORK.lstrip("/"), store / DEPS.lstrip("/")]
        for place in places:
            place.mkdir()
        if self._as_user:
            for place in (*places, store):
                os.chown(place, NOBODY, NOBODY)
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "sh", store],
            env={"PATH": _PATH},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            **self._as_user,
        )
        return store


class _Process:
    def __init__(self, child: subprocess.Popen[bytes], limits: Limits) -> None:
        self._child, self._limits = child, limits

    def send(self, data: bytes) -> None:
        assert self._child.stdin
        self._child.stdin.write(data)
        self._child.stdin.flush()

    def output(self) -> Iterator[tuple[int, bytes]]:
        with selectors.DefaultSelector() as selector:
            for pipe, stream in ((self._child.stdout, STDOUT), (self._child.stderr, STDERR)):
                assert pipe
                selector.register(pipe, selectors.EVENT_READ, stream)
            while selector.get_map():
                for key, _ in selector.select():
                    if data := os.read(key.fd, 65536):
                        yield key.data, data
                    else:
                        selector.unregister(key.fileobj)

    def exceeded(self) -> Limit | None:
        threads = memory = 0
        for status in self._statuses():
            use = {name: int(number) for name, number in _USE.findall(status)}
            threads += use.get("Threads", 0)
            memory += 1024 * (use.get("RssAnon", 0) + use.get("RssShmem", 0))
        if threads > self._limits.processes:
            return "processes"
        return "memory" if memory > self._limits.memory else None

    def kill(self) -> None:
        # The kernel ends a namespace's processes with its first one.
        if first := self._first():
            with suppress(ProcessLookupError):
                os.kill(first, signal.SIGKILL)
        if self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def close(self) -> None:
        with suppress(BrokenPipeError), self._child:
            self.kill()

    def _first(self) -> int | None:
        """The first process inside."""
        if self._child.returncode is not None:
            return None
        with suppress(OSError, IndexError):
            return int(
                Path(f"/proc/{self._child.pid}/task/{self._child.pid}/children").read_text().split()[0]
            )
        return None

    def _statuses(self) -> Iterator[str]:
        proc = Path(f"/proc/{self._first()}/root/proc")
        with suppress(OSError):
            if proc.stat().st_dev == Path("/proc").stat().st_dev:
                return  # it is still starting, and that is the machine's own list
            for name in filter(str.isdigit, os.listdir(proc)):
                with suppress(OSError):
                    yield (proc / name / "status").read_text(errors="replace")


def _pipe(text: str, descriptors: ExitStack) -> int:
    """A descriptor from which `text` can be read."""
    reading, writing = os.pipe()
    descriptors.callback(os.close, reading)
    with open(writing, "w") as file:
        file.write(text)
    return reading
