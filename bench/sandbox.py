"""`python -m bench.sandbox`: the sandbox's own time for a run of `true` on a tree of 5,000 files."""

import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from pr_debate.change import load
from pr_debate.change.git.process import Git
from pr_debate.change.git.repository import Repository
from pr_debate.sandbox.lab import Lab
from pr_debate.settings import Settings

FILES, LINES, RUNS = 5_000, 200, 20


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="pr-debate-bench-") as name:
        size = 0
        for number in range(FILES):
            file = Path(name, f"package{number // 20}", f"module{number}.py")
            file.parent.mkdir(exist_ok=True)
            size += file.write_text(
                "".join(f"value_{n} = compute({number}, factor={n})\n" for n in range(LINES))
            )
        git = Git(Path(name)).sealed()
        git.run("init", "--quiet")
        with closing(Repository(git)) as repo:
            change = load.no_change(repo)
            settings = Settings(sandbox="bubblewrap", sandbox_setup="mkdir node_modules")
            with Lab(settings, os.environ, change, change.head) as lab:
                first, *rest = (_timed(lab) for _ in range(RUNS + 1))
    print(
        f"{FILES:,} files, {size / 1e6:.0f} MB: {first:.2f} s for the first run, with packing and an empty "
        f"set-up; then median {statistics.median(rest):.2f} s and at most {max(rest):.2f} s over {RUNS} "
        f"runs. {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}."
    )


def _timed(lab: Lab) -> float:
    began = time.perf_counter()
    if not (run := lab.command("true")).passed:
        raise SystemExit(f"The run failed: {run}")
    return time.perf_counter() - began


if __name__ == "__main__":
    main()
