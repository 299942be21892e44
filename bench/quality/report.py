"""The figures as Markdown."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from bench.quality.reach import Reach
from bench.quality.scores import Accuracy, Held, Share, effort, longest_chain, of_kind
from bench.quality.targets import Target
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


def of_run(
    setup: Mapping[str, object],
    held: Sequence[Held],
    left: Sequence[Trial],
    scores: Scores,
    inline: Scores,
    targets: Sequence[Target],
) -> str:
    parts = ["# Review quality", "\n".join(f"- {key}: `{value}`" for key, value in setup.items())]
    if left:
        names = ", ".join(dict.fromkeys(trial.case.id for trial in left))
        parts.append(
            f"**Unfinished.** {len(left)} of {len(left) + len(held)} debates are not scored: {names}."
        )
    if failed := failed_turns(held):
        parts += ["## Failed turns\n\nEach debate is scored as it stands.", "\n".join(failed)]
    parts.append("Brackets hold 95% intervals. Labels are not exhaustive, so precision is a lower bound.")
    if targets:
        rows = ((t.measure, t.result, t.goal, "met" if t.met else "**missed**") for t in targets)
        parts += ["## Targets", _table(["Measure", "Result", "Target", ""], rows)]
    for way, arms in scores.items():
        parts += [f"## All reported findings, matched by {way}", _accuracy(arms)]
    for way, arms in inline.items():
        parts += [f"## Inline findings, matched by {way}", _accuracy(arms, rejections=False)]
    groups = {each.trial.mode: of_kind(held, "review", each.trial.mode) for each in of_kind(held, "review")}
    if groups:
        parts += ["## Merges held", _columns({arm: _merges_held(group) for arm, group in groups.items()})]
        parts += ["## Kinds of reported findings", _kinds(groups)]
    if mixed := of_kind(held, "mixed"):
        groups["mixed dockets"] = mixed
        parts += ["## False claims mixed into a real docket", _hearings(mixed)]
    if hearings := of_kind(held, "hearing"):
        groups["false claims"] = hearings
        parts += ["## False claims put into a hearing", _hearings(hearings)]
    if questions := of_kind(held, "question"):
        groups["questions"] = questions
        parts += ["## Is this fix sufficient?", _questions(questions)]
    if groups:
        parts += ["## Effort", _columns({name: _effort(group) for name, group in groups.items()})]
    if gaps := [f"- {each.trial.name}: {gap}" for each in held for gap in each.outcome.gaps]:
        parts += ["## Incomplete debates\n\nEach is scored as it stands.", "\n".join(gaps)]
    return _page(*parts)


def failed_turns(held: Sequence[Held]) -> list[str]:
    """Those that still have no answer, whether or not the verdict needs them."""
    failures = ((each.trial, failure) for each in held for failure in each.outcome.state.failures.values())
    lines = (f"- {trial.name}: {f.key.seat} in {f.key.phase}: {f.cause}" for trial, f in failures)
    return list(dict.fromkeys(lines))


def _accuracy(arms: Mapping[str, Mapping[str, Accuracy]], *, rejections: bool = True) -> str:
    totals = {}
    for arm, cases in arms.items():
        total = sum(cases.values(), Accuracy())
        totals[arm] = {
            "Cases": str(len(cases)),
            "Precision": _share(total.precision),
            "Recall": _share(total.recall),
            "F1": _interval(total.f1()),
        }
        if rejections:
            totals[arm]["Matching findings rejected"] = str(total.true_rejected)
            totals[arm]["Other findings rejected"] = str(total.unmatched_rejected)
    each = {
        arm: {case: f"{a.recall}; {a.precision.of}" for case, a in cases.items()}
        for arm, cases in arms.items()
    }
    return f"{_columns(totals)}\n\nDefects found; findings reported:\n\n{_columns(each)}"


def _merges_held(held: Sequence[Held]) -> dict[str, str]:
    groups: dict[str, list[bool]] = {}
    for each in sorted(held, key=lambda each: each.trial.case.kind):
        case = each.trial.case
        labelled = "with a labelled defect" if case.scored else "with none labelled"
        kind = f"`{case.kind}` cases" if case.kind else "Cases"
        for name in (kind, f"{kind} {labelled}"):
            groups.setdefault(name, []).append(each.holds_merge)
    return {name: _share(Share.true(facts)) for name, facts in groups.items()}


def _kinds(arms: Mapping[str, Sequence[Held]]) -> str:
    counts = {
        arm: Counter(
            f.kind or "none" for each in held for f in each.outcome.findings if f.status != "rejected"
        )
        for arm, held in arms.items()
    }
    kinds = sorted({kind for counted in counts.values() for kind in counted})
    return _table(["", *arms], ([kind, *(counted[kind] for counted in counts.values())] for kind in kinds))


def _hearings(held: Sequence[Held]) -> str:
    fates = [(each.trial.case.id, *fate) for each in held for fate in each.false_claims()]
    others = Counter(status for _, _, status in fates if status != "rejected")
    rejected = _share(Share.true(status == "rejected" for _, _, status in fates))
    kept = [
        f"- {case}, {status}: {' '.join(title.split())}"
        for case, title, status in fates
        if status != "rejected"
    ]
    table = _table(["Result", "Claims"], [("rejected", rejected), *others.items()])
    return "\n\n".join(filter(None, (table, "\n".join(kept))))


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


def _effort(held: Sequence[Held]) -> dict[str, str]:
    spent = effort(held)
    usage, states = spent.usage, [each.outcome.state for each in held]
    turns = [longest_chain(state) for state in states]
    calls = [longest_chain(state, lambda turn: turn.usage.calls) for state in states]
    return {
        "Incomplete debates": str(spent.incomplete),
        "Failed turns": str(spent.failed_turns),
        "Claims with no real quotation": str(spent.unverified),
        "Flips between judging orders": str(spent.flips),
        "Calls": str(usage.calls),
        "Sequential turns, median and most": f"{median(turns):g}, {max(turns)}",
        "The same with tool steps and retries": f"{median(calls):g}, {max(calls)}",
        "Tokens in": f"{usage.input_tokens:,}",
        "Tokens out": f"{usage.output_tokens:,}",
        "Cost, USD": f"{usage.cost_usd:.2f}{' + unpriced tokens' if usage.unpriced_tokens else ''}",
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
