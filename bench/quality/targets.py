"""What the full debate must achieve beside one reviewer alone."""

import random
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles

from bench.quality.scores import Accuracy, Held, Share, longest_chain, of_kind
from bench.quality.trials import SOLO, load_team
from pr_debate.change import load
from pr_debate.debate.formats.topic import REVIEW_MODE
from pr_debate.review.plan import Job
from pr_debate.review.runner import Runner

_RESAMPLES = 2_000
_SCRIPTED = 12

ByArm = Mapping[str, Mapping[str, Accuracy]]  # then by case
Measure = Callable[[str, Sequence[str]], float]  # of an arm, on these cases


@dataclass(frozen=True)
class Target:
    """It is met or missed by its figure, whatever the interval."""

    measure: str
    result: str
    goal: str
    met: bool


def targets(held: Sequence[Held], reported: ByArm, inline: ByArm, way: str) -> list[Target]:
    cases = list(reported[SOLO])
    costs = {(e.trial.mode, e.trial.case.id): e.outcome.state.usage.cost_usd for e in of_kind(held, "review")}

    def f1(arm: str, names: Sequence[str]) -> float:
        estimate = sum((inline[arm][name] for name in names), Accuracy()).f1()
        return estimate[1] if estimate else 0.0

    def found(arm: str, names: Sequence[str]) -> float:
        return sum(reported[arm][name].recall.count for name in names)

    def cost(arm: str, names: Sequence[str]) -> float:
        return sum(costs[arm, name] for name in names)

    def against_solo(name: str, measure: Measure, goal: str, meets: Callable[[float], bool]) -> Target:
        full, alone = measure(REVIEW_MODE, cases), measure(SOLO, cases)
        figures = f"{round(full, 2):g} against {round(alone, 2):g}"
        if not alone:
            return Target(name, f"no ratio: {figures}", goal, False)
        low, high = ratio_interval(measure, cases)
        result = f"{full / alone:.2f} [{low:.2f}, {high:.2f}] times: {figures}"
        return Target(name, result, goal, meets(full / alone))

    calls = scripted_calls()
    return [
        against_solo(f"F1 of the inline findings, by {way}", f1, "at least 1.2 times", lambda r: r >= 1.2),
        against_solo(f"Labelled defects among all reported, by {way}", found, "at least 1", lambda r: r >= 1),
        _false_claims(of_kind(held, "mixed")),
        against_solo("Cost in USD", cost, "at most 3.5 times", lambda r: r <= 3.5),
        Target("Model calls for twelve scripted findings", str(calls), "at most 12", calls <= 12),
        _sequential(of_kind(held, "review", REVIEW_MODE)),
    ]


def ratio_interval(measure: Measure, cases: Sequence[str]) -> tuple[float, float]:
    """The 95% interval of a bootstrap over whole cases, the same for both arms."""
    dice = random.Random(0)
    samples = (dice.choices(cases, k=len(cases)) for _ in range(_RESAMPLES))
    ratios = [measure(REVIEW_MODE, sample) / alone for sample in samples if (alone := measure(SOLO, sample))]
    cuts = quantiles(ratios, n=40)
    return cuts[0], cuts[-1]


def _false_claims(mixed: Sequence[Held]) -> Target:
    rejected = Share.true(status == "rejected" for each in mixed for _, status in each.false_claims())
    estimate = rejected.estimate()
    result = f"{rejected} [{estimate[0]:.2f}, {estimate[2]:.2f}]" if estimate else "not measured"
    met = rejected.of >= 10 and rejected.count * 10 >= rejected.of * 9
    return Target("False claims rejected, when mixed with true ones", result, "at least 9 of 10", met)


def _sequential(reviews: Sequence[Held]) -> Target:
    chains = [(longest_chain(each.outcome.state), each.outcome.findings) for each in reviews]
    clean = max((length for length, findings in chains if not findings), default=None)
    most = max(length for length, _ in chains)
    result = f"{'no review was' if clean is None else f'{clean} when'} clean, {most} at most"
    met = clean in (None, 1) and most <= 5
    return Target("Sequential calls, tool steps aside", result, "1 when clean, 5 at most", met)


def scripted_calls() -> int:
    """What the stand-in receives in a default review of twelve findings, none contested, with no tool use."""
    from tests.standins import seats
    from tests.standins.models import ModelServer

    lines = [f"total_{number} = price_{number} / count_{number}" for number in range(_SCRIPTED)]
    diff = f"--- /dev/null\n+++ b/sums.py\n@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{x}\n" for x in lines)
    claims = [seats.claim(f"{line} divides by zero", [seats.quote(line, "sums.py")]) for line in lines]
    team, change = load_team(None, {}), load.from_diff(diff.encode(), None)
    script = seats.Seats(findings=seats.found_by("security", *claims))
    with ModelServer(script) as server, tempfile.TemporaryDirectory() as folder:
        runner = Runner(team, server.env, embedded_fallback=False, notify=print)
        outcome = runner.start(runner.plan(Job(team, change)), change, Path(folder)).outcome
    assert [finding.status for finding in outcome.findings] == ["confirmed"] * _SCRIPTED
    return len(server.calls)
