"""The figures as Markdown."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from bench.quality.reach import Reach
from bench.quality.scores import Accuracy, Effort, Held, Share, effort, of_kind
from bench.quality.trials import Trial

# By the way of matching, then by arm, then by case.
Scores = Mapping[str, Mapping[str, Mapping[str, Accuracy]]]


def of_reach(reach: Reach) -> str:
    costs = []
    for mode, estimates in reach.estimates.items():
        usd = [each.usage.cost_usd for each in estimates]
        prices = (median(usd), max(usd), sum(usd))
        calls = sum(each.usage.calls for each in estimates)
        priced = not any(each.usage.unpriced_tokens for each in estimates)
        costs.append([mode, len(usd), calls, *(f"{p:.3f}" if priced else "no price" for p in prices)])
    hearing = max((each.per_finding_usd for group in reach.estimates.values() for each in group), default=0)
    more = f" A contested finding adds about {hearing:.2f}." if hearing else ""
    return _page(
        f"# Measures with no model\n\nPlanned for {', '.join(reach.models)}.",
        _table(["Measure", "Result"], reach.shares.items()),
        f"## Estimated cost in USD\n\nBefore any finding, tool call or retry.{more}",
        _table(["Format", "Cases", "Calls", "Median", "Highest", "All cases"], costs),
        *(["## Misses", "\n".join(f"- {miss}" for miss in reach.misses)] if reach.misses else []),
    )


def of_run(setup: Mapping[str, object], held: Sequence[Held], left: Sequence[Trial], scores: Scores) -> str:
    parts = ["# Review quality", "\n".join(f"- {key}: `{value}`" for key, value in setup.items())]
    if left:
        names = ", ".join(dict.fromkeys(trial.case.id for trial in left))
        parts.append(
            f"**Unfinished.** {len(left)} of {len(left) + len(held)} debates are not scored: {names}."
        )
    parts.append("Brackets hold 95% intervals. Labels are not exhaustive, so precision is a lower bound.")
    for way, arms in scores.items():
        parts += [f"## Findings, matched by {way}", _accuracy(arms)]
    groups = {each.trial.mode: of_kind(held, "review", each.trial.mode) for each in of_kind(held, "review")}
    if hearings := of_kind(held, "hearing"):
        groups["false claims"] = hearings
        parts += ["## False claims put into a hearing", _hearings(hearings)]
    if questions := of_kind(held, "question"):
        groups["questions"] = questions
        parts += ["## Is this fix sufficient?", _questions(questions)]
    if groups:
        parts += ["## Effort", _columns({name: _effort(effort(group)) for name, group in groups.items()})]
    if gaps := [f"- {each.trial.name}: {gap}" for each in held for gap in each.outcome.gaps]:
        parts += ["## Incomplete debates\n\nEach is scored as it stands.", "\n".join(gaps)]
    return _page(*parts)


def _accuracy(arms: Mapping[str, Mapping[str, Accuracy]]) -> str:
    totals = {}
    for arm, cases in arms.items():
        total = sum(cases.values(), Accuracy())
        totals[arm] = {
            "Cases": str(len(cases)),
            "Precision": _share(total.precision),
            "Recall": _share(total.recall),
            "F1": _interval(total.f1()),
            "Matching findings rejected": str(total.true_rejected),
            "Other findings rejected": str(total.unmatched_rejected),
        }
    each = {
        arm: {case: f"{a.recall}; {a.precision.of}" for case, a in cases.items()}
        for arm, cases in arms.items()
    }
    return f"{_columns(totals)}\n\nDefects found; findings reported:\n\n{_columns(each)}"


def _hearings(held: Sequence[Held]) -> str:
    statuses = [finding.status for each in held for finding in each.outcome.findings]
    others = Counter(status for status in statuses if status != "rejected")
    rejected = _share(Share.true(status == "rejected" for status in statuses))
    return _table(["Result", "Claims"], [("rejected", rejected), *others.items()])


def _questions(held: Sequence[Held]) -> str:
    """An undecided or missing answer counts as wrong."""
    answers = [
        (each.trial.case.id, each.trial.case.answer, decision.choice if decision else "none")
        for each in held
        for decision in [each.outcome.decision]
    ]
    right = Share.true(label == answer for _, label, answer in answers)
    commonest = Share(max(Counter(label for _, label, _ in answers).values()), len(answers))
    summary = f"Right: {_share(right)}. Always giving the commoner answer would score {commonest}."
    return f"{summary}\n\n{_table(['Case', 'Label', 'Answer'], answers)}"


def _effort(spent: Effort) -> dict[str, str]:
    usage = spent.usage
    return {
        "Incomplete debates": str(spent.incomplete),
        "Failed turns": str(spent.failed_turns),
        "Claims with no real quotation": str(spent.unverified),
        "Flips between judging orders": str(spent.flips),
        "Calls": str(usage.calls),
        "Tokens in": f"{usage.input_tokens:,}",
        "Tokens out": f"{usage.output_tokens:,}",
        "Cost, USD": f"{usage.cost_usd:.2f}" + " + unpriced tokens" * bool(usage.unpriced_tokens),
        "Seconds, median": f"{spent.median_seconds:.0f}",
        "Seconds in all": f"{spent.seconds:.0f}",
    }


def _share(share: Share) -> str:
    return f"{_interval(share.estimate())}, {share}"


def _interval(estimate: Sequence[float] | None) -> str:
    return "{1:.2f} [{0:.2f}, {2:.2f}]".format(*estimate) if estimate else "none"


def _columns(columns: Mapping[str, Mapping[str, str]]) -> str:
    names = next(iter(columns.values()))
    return _table(["", *columns], ([name, *(column[name] for column in columns.values())] for name in names))


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (heads, ["---"] * len(heads), *rows))


def _page(*parts: str) -> str:
    return "\n\n".join(parts) + "\n"
