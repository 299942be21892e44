"""What is posted on GitHub."""

from collections.abc import Collection, Sequence

from pr_debate.debate.findings import Finding
from pr_debate.debate.outcome import Outcome
from pr_debate.report.sanitize import link, markdown, suggestion


def summary(
    outcome: Outcome,
    *,
    report_url: str | None,
    unplaced: Collection[str] = (),
    notices: Sequence[str] = (),
    limit: int,
) -> str:
    lines = [outcome.reason, *outcome.caveats, *outcome.gaps, *outcome.notes, *notices]
    lines += [f"{f.id} {f.status} {f.severity}: {f.title}" for f in outcome.findings]
    body = "".join(f"- {markdown(line)}\n" for line in lines)
    return f"## {title(outcome)}\n\n{link('Full report', report_url)}\n\n{body}"[:limit]


def answer(outcome: Outcome, *, report_url: str | None, notices: Sequence[str] = (), limit: int) -> str:
    return summary(outcome, report_url=report_url, notices=notices, limit=limit)


def inline(finding: Finding, *, suggest: bool) -> str:
    fix = suggestion(finding.suggestion) if suggest and finding.suggestion else None
    return f"**{finding.id}** {markdown(finding.title)}\n\n{fix or ''}"


def ruling(finding: Finding) -> str:
    return f"{finding.id} is {finding.status}. {markdown(finding.reasoning)}"


def title(outcome: Outcome) -> str:
    return outcome.verdict.replace("_", " ").capitalize()
