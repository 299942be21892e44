"""The arms side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.quality.report import Scores
from bench.quality.scores import Accuracy, Effort


def draw(scores: Scores, efforts: Mapping[str, Effort], title: str, file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.6 * len(scores) + 5.4, 3.8), layout="constrained")
    *panels, price, time = figure.subplots(1, len(scores) + 2, width_ratios=[2] * len(scores) + [1, 1])
    colours = [f"C{index}" for index in range(len(efforts))]
    for axes, (heading, arms) in zip(panels, scores.items(), strict=True):
        width = 0.8 / len(arms)
        for index, (arm, cases) in enumerate(arms.items()):
            total = sum(cases.values(), Accuracy())
            measures: list[Sequence[float] | None]
            measures = [total.precision.estimate(), total.recall.estimate(), total.f1()]
            # Precision is undefined for an arm that reported nothing, and gets no bar.
            low, value, high = zip(*(each or [float("nan")] * 3 for each in measures), strict=True)
            places = [at - 0.4 + width * (index + 0.5) for at in range(3)]
            axes.bar(places, value, width * 0.9, color=colours[index], label=arm)
            axes.vlines(places, low, high, color="black", linewidth=1)
        axes.set_xticks(range(3), ["Precision", "Recall", "F1"])
        axes.set(ylim=(0, 1), title=f"{heading} (95% intervals)")

    cases_run = max(1, *(spent.incomplete.of for spent in efforts.values()))
    usages = [spent.usage for spent in efforts.values()]
    if any(usage.unpriced_tokens for usage in usages) or not any(usage.cost_usd for usage in usages):
        unit, amounts = "Tokens", [float(usage.input_tokens + usage.output_tokens) for usage in usages]
    else:
        unit, amounts = "USD", [usage.cost_usd for usage in usages]
    seconds = [spent.seconds for spent in efforts.values()]
    for axes, name, totals in ((price, unit, amounts), (time, "Seconds", seconds)):
        bars = axes.bar(list(efforts), [total / cases_run for total in totals], color=colours)
        axes.bar_label(bars, fmt="{:.2f}" if name == "USD" else "{:,.0f}")
        axes.set(title=f"{name} a case, mean")
        axes.margins(y=0.1)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(efforts))
    figure.suptitle(title, fontsize="medium")
    figure.savefig(file, dpi=110)
