"""Where a debate's experiments and commands run."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from posixpath import join
from typing import Self

from pr_debate.change.limits import MEGABYTE
from pr_debate.change.types import Change, Side, Snapshot
from pr_debate.sandbox import manifests, setup, staging
from pr_debate.sandbox.engine import DEPS, WORK, Box, Engine, Limits, SandboxUnavailable
from pr_debate.sandbox.experiment import Experiment, Proof, Run, Step, Tree, decide, decide_again, is_fixed
from pr_debate.sandbox.output import excerpt, plain_lines, symptom_line
from pr_debate.sandbox.supervise import KILLED, Finished, supervise
from pr_debate.sandbox.trees import Tarball, folders, pack, parents
from pr_debate.settings import Settings

__all__ = ["Lab", "SandboxUnavailable"]

COMMAND_SECONDS = 20
_EXPERIMENT_CHARS = 3000
_COMMAND_CHARS = 8000
_FOREVER = float("inf")


@dataclass(frozen=True)
class _Bench:
    """One side of the change, ready to be run."""

    archive: Tarball
    kept: Sequence[str]
    variables: Mapping[str, str]


class Lab:
    """Safe to share between threads. Nothing starts before the first run.

    `seconds_left` is what the debate has left. The set-up counts against it, and each run has its own limit.
    Once the engine or the set-up has failed, every call raises SandboxUnavailable.
    """

    def __init__(
        self,
        settings: Settings,
        environ: Mapping[str, str],
        change: Change,
        default: Snapshot,
        limits: Limits | None = None,
    ) -> None:
        self._settings, self._environ, self._change, self._default = settings, environ, change, default
        self._limits = limits or Limits()
        self._cores = cores()
        self._slots = threading.Semaphore(self._cores)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._engine: Engine | None = None
        self._failure: str | None = None
        self._installed: Sequence[str] | None = None
        self._secrets: set[str] = set()
        self._archives: dict[int, Tarball] = {}  # by the snapshot's identity
        self._benches: dict[Side, _Bench] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends what still runs, and removes what was installed."""
        if self._closed.is_set():
            return
        self._closed.set()
        for _ in range(self._cores):
            self._slots.acquire()
        if self._engine:
            self._engine.close()
        self._slots.release(self._cores)

    @property
    def failure(self) -> str | None:
        """Why nothing can run, once the engine or the set-up has failed."""
        return self._failure

    @property
    def description(self) -> str:
        """What a seat needs to know to write a command."""
        settings, limits = self._settings, self._limits
        docker = settings.sandbox == "docker"
        tools = f"the image `{settings.sandbox_image}`" if docker else "a Linux machine's /usr"
        installed = "No dependencies were installed."
        if settings.sandbox_setup:
            installed = (
                f"This ran on the default branch: `{settings.sandbox_setup}`. What it installed is read-only "
                "and on the PATH. Its build output is not kept, so build in your command if you must."
            )
        return (
            f"Commands run with `sh` in {WORK}, a fresh, writable copy of the repository without `.git`. "
            "Nothing lasts from one command to the next. There is no network beyond loopback, and no root.\n"
            f"Programs come from {tools}. {installed}\n"
            "The tree's own Python packages are first on PYTHONPATH.\n"
            f"Limits: {limits.seconds:g} s for a control or trigger, {COMMAND_SECONDS} s for another "
            f"command, {limits.memory // MEGABYTE} MB of memory, {limits.processes} processes, "
            f"{limits.disk // MEGABYTE} MB of new files and {limits.output // 1024} kB of output."
        )

    def prove(self, experiment: Experiment, seconds_left: float = _FOREVER) -> Proof:
        deadline = time.monotonic() + seconds_left
        with self._working():
            try:
                staging.check(experiment)
                fix = staging.fixed_files(experiment, self._change.head)
                taken = {*self._change.head.paths(), *self._change.base.paths()}
                files = staging.new_files(experiment, taken, self._prepare(deadline))
            except staging.MalformedError as fault:
                return Proof(outcome="inconclusive", reason=str(fault), experiment=experiment)
            runs = self._at_head(experiment, files, deadline)
            if runs[-1].struck:
                runs.append(self._run("base", "trigger", experiment, files, deadline))
                if fix:
                    runs.append(self._run("fix", "trigger", experiment, files | fix, deadline))
        outcome, reason = decide(runs)
        proof = Proof(outcome=outcome, reason=reason, experiment=experiment, runs=tuple(runs))
        return proof.model_copy(update={"fixed": is_fixed(runs), "note": self._note})

    def rerun(self, experiment: Experiment, seconds_left: float = _FOREVER) -> Proof:
        """At the head alone: `reproduced` if it still fails, `not_reproduced` if it passes now.

        The fix is not used. The stored files lie over any of the same name, since an author may keep them.
        """
        deadline = time.monotonic() + seconds_left
        with self._working():
            try:
                staging.check(experiment)
                taken = set(self._change.head.paths())
                files = staging.new_files(experiment, taken, self._prepare(deadline), may_replace=True)
            except staging.MalformedError as fault:
                return Proof(outcome="inconclusive", reason=str(fault), experiment=experiment)
            runs = self._at_head(experiment, files, deadline)
        outcome, reason = decide_again(runs)
        return Proof(outcome=outcome, reason=reason, experiment=experiment, runs=tuple(runs), note=self._note)

    def command(self, text: str, side: Side = "head", seconds_left: float = _FOREVER) -> Run:
        """A short command, such as one that prints a library's source."""
        deadline = time.monotonic() + seconds_left
        with self._working():
            try:
                staging.check_command("command", text)
            except staging.MalformedError as fault:
                return Run(tree=side, step="command", command=text, exit_code=2, output=str(fault))
            self._prepare(deadline)
            result = self._on_tree(side, text, {}, min(COMMAND_SECONDS, self._limits.seconds), deadline)
        output = excerpt(plain_lines(result.output), _COMMAND_CHARS, self._secrets)
        return Run(
            tree=side,
            step="command",
            command=text,
            exit_code=result.exit_code,
            output=output,
            limit=result.limit,
        )

    @property
    def _note(self) -> str:
        return manifests.dependency_note(self._change.files)

    def _at_head(self, experiment: Experiment, files: staging.Files, deadline: float) -> list[Run]:
        runs = [self._run("head", "control", experiment, files, deadline)]
        if runs[-1].passed:
            runs.append(self._run("head", "trigger", experiment, files, deadline))
        if runs[-1].struck:
            runs.append(self._run("head", "trigger", experiment, files, deadline))
        return runs

    def _run(
        self, tree: Tree, step: Step, experiment: Experiment, files: staging.Files, deadline: float
    ) -> Run:
        command = experiment.control if step == "control" else experiment.trigger
        side: Side = "base" if tree == "base" else "head"
        result = self._on_tree(side, command, files, self._limits.seconds, deadline)
        lines = plain_lines(result.output)
        at = symptom_line(lines, experiment) if step == "trigger" else None
        return Run(
            tree=tree,
            step=step,
            command=command,
            exit_code=result.exit_code,
            output=excerpt(lines, _EXPERIMENT_CHARS, self._secrets, at, experiment.symptom),
            has_symptom=at is not None,
            limit=result.limit,
        )

    def _on_tree(
        self, side: Side, command: str, files: staging.Files, seconds: float, deadline: float
    ) -> Finished:
        bench = self._bench(side)
        archive = bench.archive.plus(files)
        box = Box(replace(self._limits, seconds=seconds), archive.room, bench.kept, variables=bench.variables)
        return self._execute(command, archive, box, deadline)

    def _execute(self, command: str, archive: Tarball, box: Box, deadline: float) -> Finished:
        with self._slots:
            self._require_open()
            seconds = min(box.limits.seconds, deadline - time.monotonic())
            if seconds <= 0:
                return Finished(KILLED, "", "time")
            assert self._engine
            box = replace(box, limits=replace(box.limits, seconds=seconds))
            result = supervise(self._engine, command, archive, box, self._closed)
        self._require_open()  # a run that closing cut short shows nothing
        return result

    def _prepare(self, deadline: float) -> Sequence[str]:
        """Runs the set-up, once. Gives the paths in the tree that it installed."""
        with self._lock, self._working():
            if self._installed is not None:
                return self._installed
            if not self._change.has_repository:
                raise SandboxUnavailable(
                    "The sandbox needs whole files, and this change came without its repository. "
                    "Review it in a checkout."
                )
            # It holds no slot, so that closing does not wait for an image to be pulled.
            self._engine = _open_engine(self._settings, self._environ)
            installed = []
            if command := self._settings.sandbox_setup:
                variables = setup.named_variables(self._environ)
                self._secrets = setup.to_mask(variables)
                execute = partial(self._execute, deadline=deadline)
                installed = setup.install(
                    command, self._default, self._pack(self._default), variables, execute
                )
            self._installed = installed
            return installed

    def _bench(self, side: Side) -> _Bench:
        with self._lock:
            if side not in self._benches:
                snapshot = self._change.side(side)
                files, own_folders = set(snapshot.paths()), folders(snapshot.paths())
                # Where this tree has something of its own, that wins over what was installed.
                kept = [
                    join(WORK, path)
                    for path in self._installed or ()
                    if path not in own_folders and files.isdisjoint([path, *parents(path)])
                ]
                roots = (join(WORK, root).rstrip("/") for root in manifests.python_roots(snapshot.paths()))
                self._benches[side] = _Bench(
                    self._pack(snapshot),
                    [DEPS, *kept] if self._settings.sandbox_setup else [],
                    setup.VARIABLES | {"PYTHONPATH": ":".join(roots)},
                )
            return self._benches[side]

    def _pack(self, snapshot: Snapshot) -> Tarball:
        """Once for each, since the base is often the default branch's tree."""
        if id(snapshot) not in self._archives:
            self._archives[id(snapshot)] = pack(snapshot)
        return self._archives[id(snapshot)]

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Remembers a failure, so that it is paid for once."""
        self._require_open()
        try:
            yield
        except SandboxUnavailable as error:
            self._failure = self._failure or str(error)
            raise
        except OSError as error:
            self._failure = f"The sandbox failed: {error}. Try it with `pr-debate doctor`."
            raise SandboxUnavailable(self._failure) from error

    def _require_open(self) -> None:
        if self._failure or self._closed.is_set():
            raise SandboxUnavailable(self._failure or "The sandbox has been closed.")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _open_engine(settings: Settings, environ: Mapping[str, str]) -> Engine:
    if settings.sandbox == "bubblewrap":
        from pr_debate.sandbox.bubblewrap import Bubblewrap

        return Bubblewrap(environ)
    if settings.sandbox == "docker":
        from pr_debate.sandbox.docker import Docker

        return Docker(settings.sandbox_image, environ)
    raise SandboxUnavailable("No sandbox is set. Set `sandbox` to `bubblewrap` or `docker`.")
