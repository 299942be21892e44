"""Times `pr-debate stats` on a synthetic report branch: `python -m bench.stats [PULL_REQUESTS]`."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
LEDGER = ROOT / "tests/fixtures/release-1/pulls/settled/reports/ledger.json"
DEBATE = "20261225-152826_debate"
DOCUMENTS = ("decisions.md", "discovery.md", "summary.md", "transcript.md")


def build(repo: str, pulls: int, *, costed: bool) -> None:
    """Each ledger and log differs, so that git shares none. Without `costed`, every log must be read."""
    log = next(ROOT.glob("examples/*_debate/debate-log.jsonl")).read_text()
    ledger = json.loads(LEDGER.read_text()) | ({"costs": {DEBATE: {"usd": 0.3}}} if costed else {})
    stream = [b"commit refs/heads/debate-reports\ncommitter bench <bench@example.com> 0 +0000\ndata 0\n"]
    for number in range(1, pulls + 1):
        files = {f"{DEBATE}/{name}": name for name in DOCUMENTS}
        files["ledger.json"] = json.dumps(ledger | {"serial": number}, indent=1)
        files[f"{DEBATE}/debate-log.jsonl"] = log.replace("{", f'{{"copy": {number}, ', 1)
        for name, text in files.items():
            path, data = f".debate/reports/pr-{number}/{name}".encode(), text.encode()
            stream.append(b"M 100644 inline %s\ndata %d\n%s\n" % (path, len(data), data))
    subprocess.run(["git", "init", "--quiet", "--bare", repo], check=True)
    subprocess.run(["git", "-C", repo, "fast-import", "--quiet"], input=b"".join(stream), check=True)


def main(pulls: int) -> None:
    for what, costed in (("costs in the ledgers", True), ("costs in the logs", False)):
        with tempfile.TemporaryDirectory() as repo:
            build(repo, pulls, costed=costed)
            began = time.perf_counter()
            command = [sys.executable, "-m", "pr_debate", "stats", "--json", "--repo", repo]
            found = json.loads(subprocess.check_output(command))
            seconds = time.perf_counter() - began
        assert (found["reviewed"], found["unreadable"]) == (pulls, [])
        print(f"{pulls:,} pull requests, {what}: {seconds:.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5_000)
