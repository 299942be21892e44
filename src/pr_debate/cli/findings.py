"""Prints what stands on a pull request, from the Action's ledger. No model is called."""

import os
from argparse import Namespace

from pr_debate.cli.output import Screen, print_json
from pr_debate.cli.pull_request import stored_review
from pr_debate.report import agent, terminal, wording
from pr_debate.report.result import finding_json


def findings(args: Namespace) -> int:
    """Its exit code says whether they could be read, not what they say."""
    pull, ledger = stored_review(args.pr, os.environ)
    current = (ledger.of.head, ledger.of.base_branch) == (pull.head_sha, pull.base_ref)
    if args.json:
        entries = [
            finding_json(finding) | {"prompt": agent.prompt(finding) if finding.is_open else None}
            for finding in ledger.findings
        ]
        rest = ledger.model_dump(mode="json", include={"verdict", "standing", "gaps", "overrides"})
        print_json({"commit": ledger.of.head, "current": current, **rest, "findings": entries})
        return 0
    remarks = [
        *(f"{q.id}, {wording.standing(q)} (expected {q.expect}): {q.question}" for q in ledger.standing),
        *(f"Gap: {gap}" for gap in ledger.gaps),
        *(f"{o.by} overrode {o.verdict} at {o.head[:7]}: {o.reason}" for o in ledger.overrides),
    ]
    if not current:
        remarks.append(f"The pull request has changed since this review. Its head is {pull.head_sha[:7]}.")
    heading = f"{wording.verdict_name(ledger.verdict)}, at {ledger.of.head[:7]}."
    terminal.show_stored(ledger.findings, remarks, heading, Screen())
    return 0
