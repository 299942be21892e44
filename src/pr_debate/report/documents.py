"""The four Markdown documents of a debate."""

from pr_debate.debate.outcome import Outcome
from pr_debate.report.comments import summary
from pr_debate.report.sanitize import markdown


def render(outcome: Outcome) -> dict[str, str]:
    decided = summary(outcome, report_url=None, limit=1_000_000)
    return {
        "discovery.md": "".join(f"- {e.id} {markdown(e.path)}\n" for e in outcome.state.evidence.values()),
        "decisions.md": decided,
        "summary.md": markdown(outcome.summary.overview) if outcome.summary else decided,
        "transcript.md": transcript(outcome),
    }


def transcript(outcome: Outcome) -> str:
    return "".join(f"- {t.speaker}: {markdown(t.text)}\n" for t in outcome.state.turns.values() if t.what)
