"""The commands about a project's own set-up."""

import json
import re
from argparse import Namespace
from pathlib import Path

from rich.table import Table
from rich.text import Text

from pr_debate.cli.output import Screen, from_here, print_json
from pr_debate.cli.subject import request_of
from pr_debate.errors import UsageError
from pr_debate.report import sanitize
from pr_debate.sandbox.manifests import suggest_setup
from pr_debate.settings import CONFIG_DIR, CONFIG_FILE, json_schema

_HERE = Path(__file__).parent
_PLACEHOLDER = "OWNER/pr-debate@v1"
_WORKFLOW = ".github/workflows/pr-debate.yml"
# By the first word of a suggested set-up.
_IMAGES = {
    "pip": "python:3.12", "npm": "node:22", "npx": "node:22", "go": "golang:1", "cargo": "rust:1",
    "bundle": "ruby:3", "composer": "composer:2",
}  # fmt: skip
_SCHEMA = f"{CONFIG_DIR}/config.schema.json"


def formats(args: Namespace) -> int:
    request = request_of(args)
    with request.repository() as repo:
        known = request.team(repo).library.formats()
    rows = [
        {"name": f.name, "description": f.description, "decision": f.shape, "rounds": f.rounds} for f in known
    ]
    if args.json:
        print_json(rows)
        return 0
    table = Table("Mode", "What it does", "Decision", "Rounds", box=None)
    table.columns[0].no_wrap, table.columns[0].style = True, "bold cyan"
    for row in rows:
        table.add_row(*(Text(sanitize.console(str(value))) for value in row.values()))
    Screen().print(table)
    return 0


def init(args: Namespace) -> int:
    if args.action and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+|docker://[\w./:@-]+", args.action):
        raise UsageError(f"--action: `{args.action}` is neither OWNER/REPO@REF nor docker://IMAGE. Mend it.")
    with request_of(args).repository() as repo:
        root = repo.root if repo else Path.cwd()
        suggestion = suggest_setup(repo.snapshot("HEAD")) if repo and repo.lookup("HEAD") else None
    config = (_HERE / "config.toml").read_text()
    if suggestion:
        image = _IMAGES[suggestion.split()[0]]
        config = config.replace('"python:3.12"', f'"{image}"').replace("pip install -e .", suggestion)
    files = {
        _WORKFLOW: (_HERE / "workflow.yml").read_text().replace(_PLACEHOLDER, args.action or _PLACEHOLDER),
        CONFIG_FILE: config,
        _SCHEMA: json.dumps(json_schema(), indent=2) + "\n",
    }
    for name, text in files.items():
        path = from_here(root / name)
        # The schema is nobody's work, so it is always brought up to date.
        if path.exists() and not args.force and name != _SCHEMA:
            print(f"Kept  {path} (--force replaces it)")
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        except OSError as error:
            raise UsageError(
                f"Cannot write {path}: {error.strerror}. Mend that, and run init again."
            ) from error
        print(f"Wrote {path}")
    steps = [
        *([] if args.action else [f"In the workflow, replace {_PLACEHOLDER} with where your copy lives."]),
        "Add the repository secrets ANTHROPIC_API_KEY and OPENAI_API_KEY.",
        "Merge these files into the default branch; settings are read only from there.",
        "To gate merges, require the status `pr-debate/gate` in a branch ruleset.",
    ]
    if suggestion:
        steps.append(
            f"To have findings proved by tests, set `sandbox`. This `sandbox-setup` may fit: {suggestion}"
        )
    print("\nNext:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1)), sep="\n")
    return 0
