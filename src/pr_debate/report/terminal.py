"""What a person sees at a terminal."""

from rich.console import Console, RenderableType
from rich.text import Text

from pr_debate.debate.estimate import Estimate
from pr_debate.debate.events import Event, Turn
from pr_debate.debate.outcome import Outcome
from pr_debate.debate.state import State
from pr_debate.report import sanitize


def show(outcome: Outcome, directory: str, console: Console) -> None:
    lines = (*(f.title for f in outcome.findings), *outcome.gaps, outcome.verdict, outcome.reason, directory)
    console.print(Text(sanitize.console("\n".join(lines))))


def cast_table(state: State) -> RenderableType:
    return Text(sanitize.console(", ".join(state.seats)))


def key_points(outcome: Outcome) -> RenderableType:
    return Text(sanitize.console("\n".join(t.what for t in outcome.state.turns.values() if t.what)))


def show_inspection(state: State, estimate: Estimate, console: Console) -> None:
    console.print(cast_table(state), Text(f"About {estimate.usage.cost_usd:.2f} USD"))


def progress_line(state: State, event: Event) -> Text | None:
    spoken = isinstance(event, Turn) and event.what and f"{event.speaker}: {event.what}"
    return Text(sanitize.console(spoken)) if spoken else None
