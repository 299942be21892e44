"""The engine for the Action and macOS: a container for each run. No path of this machine is ever named."""

import math
import queue
import socket
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import docker
from docker.errors import DockerException, ImageNotFound
from docker.utils.socket import SocketError, frames_iter
from docker.utils.utils import version_lt

from pr_debate.redact import redact
from pr_debate.sandbox.engine import DEPS, NOBODY, WORK, Box, Limits, SandboxUnavailable
from pr_debate.sandbox.experiment import Limit
from pr_debate.sandbox.trees import folders

LABEL = "pr-debate.sandbox"
API_VERSION = "1.45"  # Docker 26, the first that mounts a part of a volume
_PULL_SECONDS = 300
_GRACE_SECONDS = 5
_REMOVAL_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0)
_STORE = "/store"
# Docker removes a volume with no name along with its container, and this one ends when we do.
# It waits a little, so that the containers that share the volume go first.
_KEEPER = f"mkdir -m 777 {_STORE}{WORK} {_STORE}{DEPS} && echo ready && read -r _; sleep 1"
_FAILURES = (DockerException, OSError, SocketError)  # those of `requests` are OSErrors


class Docker:
    remedy = "The `sandbox-image` must be a Linux image with sh, tar, head, timeout, stat, find and grep."

    def __init__(self, image: str | None, environ: Mapping[str, str]) -> None:
        if not image:
            raise SandboxUnavailable(
                "The `docker` sandbox has no image. Set `sandbox-image`, such as `python:3.12` or `node:22`."
            )
        self._lock = threading.Lock()
        self._keeper: _Container | None = None
        self._volume: str | None = None
        with _explained("Docker cannot be reached", "Start it, or set DOCKER_HOST."):
            self._api = docker.from_env(version="auto", environment=dict(environ)).api
        if version_lt(self._api.api_version, API_VERSION):
            raise SandboxUnavailable(
                f"Docker speaks API {self._api.api_version}, and the sandbox needs {API_VERSION}. "
                "Upgrade to Docker 26 or newer."
            )
        with _explained(f"The image `{image}` cannot be had", "Check `sandbox-image`, or pull it first."):
            self._image = self._image_id(image)
        with suppress(*_FAILURES):  # what a crash of Docker itself left; volumes in use are spared
            self._api.prune_volumes({"label": LABEL})

    def start(self, command: Sequence[str], box: Box) -> "_Container":
        limits = box.limits
        with _explained("Docker did not start a container", self.remedy):
            # Docker would make the folders above a mount for root, and the tree could not be unpacked there.
            scratch = {"/tmp", WORK, *folders(box.kept)} - set(box.kept)
            options = f"rw,exec,nosuid,nodev,uid={NOBODY},gid={NOBODY},mode=755"
            sizes = {f: limits.disk + (0 if f == "/tmp" else box.tree_bytes) for f in sorted(scratch)}
            host = {
                "NetworkMode": "bridge" if box.network else "none",
                "Tmpfs": {folder: f"{options},size={size}" for folder, size in sizes.items()},
                "Mounts": [self._mount(path, writable=box.may_write_kept) for path in box.kept],
            }
            # This ends the container even if we hang.
            timed = ["timeout", "-s", "KILL", str(math.ceil(limits.seconds) + _GRACE_SECONDS), *command]
            return self._run(timed, f"{NOBODY}:{NOBODY}", box, host)

    def close(self) -> None:
        if self._keeper:
            self._keeper.close()
        self._api.close()

    def _image_id(self, image: str) -> str:
        """An id, so that every run has the same image even if its tag moves."""
        with suppress(ImageNotFound):
            return str(self._api.inspect_image(image)["Id"])
        # The SDK pulls with no timeout, so a registry that stalls would hold this thread for ever.
        ended: queue.SimpleQueue[object] = queue.SimpleQueue()
        threading.Thread(target=lambda: ended.put(self._pull(image)), daemon=True).start()
        try:
            fault = ended.get(timeout=_PULL_SECONDS)
        except queue.Empty:
            fault = f"the pull took longer than {_PULL_SECONDS} seconds"
        if fault:
            raise DockerException(getattr(fault, "explanation", None) or fault)
        return str(self._api.inspect_image(image)["Id"])

    def _pull(self, image: str) -> object:
        """What went wrong, or None."""
        try:
            steps = self._api.pull(image, stream=True, decode=True)
            return next((step["error"] for step in steps if "error" in step), None)
        except Exception as error:  # a stream that breaks raises urllib3's and the JSON reader's own
            return error

    def _mount(self, path: str, *, writable: bool) -> dict[str, Any]:
        with self._lock:
            self._volume = self._volume or self._make_volume()
        return {
            "Type": "volume",
            "Source": self._volume,
            "Target": path,
            "ReadOnly": not writable,
            "VolumeOptions": {"NoCopy": True, "Subpath": path.lstrip("/")},
        }

    def _make_volume(self) -> str:
        mount = {"Type": "volume", "Target": _STORE, "VolumeOptions": {"NoCopy": True, "Labels": {LABEL: ""}}}
        # Only root can write to a new volume. It runs that one line, and has no capabilities.
        host = {"NetworkMode": "none", "Mounts": [mount]}
        self._keeper = self._run(["sh", "-c", _KEEPER], "0:0", Box(Limits()), host)
        _, said = next(self._keeper.output(), (0, b"no output"))
        if not said.startswith(b"ready"):
            raise DockerException(said.decode(errors="replace"))
        mounts = self._api.inspect_container(self._keeper.id)["Mounts"]
        return str(next(mount["Name"] for mount in mounts if mount["Destination"] == _STORE))

    def _run(self, command: Sequence[str], user: str, box: Box, host: Mapping[str, Any]) -> "_Container":
        memory = box.limits.memory + box.tree_bytes
        # The whole request is spelt out: the SDK's own would add the proxy variables of ~/.docker.
        config = {
            "Image": self._image,
            "Entrypoint": command[:1],
            "Cmd": command[1:],
            "User": user,
            "WorkingDir": "/",
            "Env": [f"{name}={value}" for name, value in box.variables.items()],
            "Labels": {LABEL: ""},
            "Healthcheck": {"Test": ["NONE"]},
            **dict.fromkeys(("AttachStdin", "AttachStdout", "AttachStderr", "OpenStdin", "StdinOnce"), True),
            "HostConfig": {
                "AutoRemove": True,
                "Init": True,
                "ReadonlyRootfs": True,
                "CapDrop": ["ALL"],
                "SecurityOpt": ["no-new-privileges"],
                "LogConfig": {"Type": "none"},
                "Memory": memory,
                "MemorySwap": memory,
                "PidsLimit": box.limits.processes,
                "ShmSize": box.limits.disk,
                **host,
            },
        }
        container = _Container(self._api, self._api.create_container_from_config(config)["Id"])
        try:
            container.start()
        except BaseException:
            container.close()
            raise
        return container


class _Container:
    def __init__(self, api: docker.APIClient, container_id: str) -> None:
        self._api, self.id = api, container_id
        self._attached: Any = None
        self._removed = False

    def start(self) -> None:
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attached = self._api.attach_socket(self.id, streams)  # first, so that no output is lost
        self._api.start(self.id)

    @property
    def _socket(self) -> Any:
        """For some transports the SDK gives the socket, and for others a reader around it."""
        return getattr(self._attached, "_sock", self._attached)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def output(self) -> Iterator[tuple[int, bytes]]:
        with suppress(*_FAILURES):
            yield from frames_iter(self._attached, tty=False)

    def exceeded(self) -> Limit | None:
        return None

    def kill(self) -> None:
        if self._removed:
            return
        self._removed = True
        with suppress(*_FAILURES):  # it may have removed itself, and it ends with its input anyway
            self._api.remove_container(self.id, v=True, force=True)
        if self._attached:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.kill()
        if self._attached:
            self._attached._response.close()  # it holds the socket open, in a cycle of references
        # Docker refuses at once to remove what is removing itself, and spares a volume that is still in use.
        with suppress(*_FAILURES):
            for seconds in _REMOVAL_PAUSES:
                self._api.inspect_container(self.id)
                time.sleep(seconds)


@contextmanager
def _explained(fault: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        cause = redact(str(getattr(error, "explanation", None) or error)).strip()[-300:].rstrip(".")
        raise SandboxUnavailable(f"{fault}: {cause}. {remedy}") from error
