"""Runs one whole process and measures it."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pr_debate.errors import DebateError

# A child's peak memory starts at its parent's, so a tiny process does the starting.
_LAUNCHER = """\
import os, sys, time
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Process:
    seconds: float
    cpu_seconds: float  # its children's included
    megabytes: float  # the peak of the largest process
    out: str
    err: str


def run(command: Sequence[object], folder: Path, env: Mapping[str, str], code: int = 0) -> Process:
    """Any other exit than `code` is an error. No key or proxy of the caller's reaches the process."""
    words, figures = [str(word) for word in command], folder / "figures"
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _LAUNCHER, figures, *words],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != code:
        raise DebateError(
            f"`{' '.join(words)}` ended with {done.returncode}, not {code}:\n"
            f"{done.stdout[-2000:]}{done.stderr[-2000:]}"
        )
    seconds, cpu_seconds, peak = map(float, figures.read_text().split())
    return Process(seconds, cpu_seconds, peak / _RSS_PER_MB, done.stdout, done.stderr)
