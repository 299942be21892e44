"""What a debate is likely to cost, from the prompts that it would really send."""

from dataclasses import dataclass

from pr_debate.change.types import Change
from pr_debate.debate.engine.caller import tokens_in
from pr_debate.debate.engine.events import TOPIC, Key
from pr_debate.debate.engine.schedule import Task, decision_orders
from pr_debate.debate.engine.state import State
from pr_debate.debate.formats.format import EXPLORATION, RESEARCH, Phase
from pr_debate.debate.prompting.briefing import WEB_SEARCHES, Prompter
from pr_debate.models import prices, providers
from pr_debate.models.base import Usage

OUTPUT_TOKENS = 2_000  # assumed for each call, reasoning included
_HEARING = Usage(calls=1, input_tokens=5_000, output_tokens=OUTPUT_TOKENS)


@dataclass(frozen=True)
class Estimate:
    """With no tool use and no retry, every round held, and for a review no finding."""

    usage: Usage
    per_finding_usd: float


def estimate(state: State, change: Change) -> Estimate:
    prompter, total, cached = Prompter(state, change), Usage(), set()
    for task, times in _tasks(state):
        if (spec := task.seat.model) is None:
            continue
        request = prompter.brief(task).request
        size = tokens_in(request)
        shared = size - len(request.prompt) // 3 if providers.of(spec).can_cache else 0
        for _ in range(times):
            key = (spec, task.phase.returns, request.prefix)
            usage = Usage(
                calls=1,
                input_tokens=size,
                cached_tokens=shared * (key in cached),
                cache_write_tokens=shared * (key not in cached),
                output_tokens=200 if spec.small else OUTPUT_TOKENS,
                searches=WEB_SEARCHES * bool(request.web_searches),
            )
            cached.add(key)
            cost = prices.cost(spec, usage)
            unpriced = usage.input_tokens + usage.output_tokens if cost is None else 0
            total += usage + Usage(cost_usd=cost or 0, unpriced_tokens=unpriced)
    seats = [state.debaters[0], state.seats["judge"]] if state.format.returning("ruling") else []
    # A contested finding takes two calls of a debater and two of the judge.
    return Estimate(total, sum(2 * (prices.cost(s.model, _HEARING) or 0) for s in seats if s.model))


def _tasks(state: State) -> list[tuple[Task, int]]:
    return [
        (
            Task(Key(phase=phase.name, round=1, subject=subject, seat=seat.name), phase, seat),
            _times(state, phase),
        )
        for phase in (EXPLORATION, RESEARCH, *state.format.phases)
        for subject in (state.parts if phase.stage == "part" else [TOPIC])
        for seat in state.seats.values()
        if seat.role in phase.speakers or (seat.duty == "debater" and "debaters" in phase.speakers)
        if _times(state, phase)
    ]


def _times(state: State, phase: Phase) -> int:
    needs_findings = phase.stage == "finding" or phase.returns == "merge"
    if needs_findings or (phase.returns == "summary" and not state.format.returning("speech")):
        return 0
    if phase.when != "always":
        return int(phase.when == "no-options" and not state.options)
    if phase.returns == "decision":
        return decision_orders(state)
    return state.started.rounds - 1 if phase.repeat else 1
