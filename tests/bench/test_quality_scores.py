import pytest

from bench.cases import Case, Label
from bench.quality import plot
from bench.quality.matching import by_place, paired
from bench.quality.scores import Accuracy, Effort, Share, accuracy
from bench.quality.targets import ratio_interval
from pr_debate.change import load
from pr_debate.debate.findings.finding import Finding
from pr_debate.discovery.types import Citation
from pr_debate.models.base import Usage

# Ten lines come in at the top, and the old line 31 goes.
DIFF = (
    "--- a/a.py\n+++ b/a.py\n@@ -1 +1,11 @@\n" + "+new\n" * 10 + " top\n@@ -30,3 +40,2 @@\n x\n-guard\n y\n"
)
matches = by_place(load.from_diff(DIFF.encode(), None))


def label(line, **fields):
    return Label(path="a.py", lines=(line, line), claim="It fails.", **fields)


def finding(*lines, path="a.py", side="head", status="confirmed"):
    cited = [Citation(path=path, quote="q", verified=True, side=side, line=n, end=n) for n in lines]
    return Finding(id="F1", title="It fails", severity="major", citations=cited, status=status)


@pytest.mark.parametrize(
    ("found", "defect", "expected"),
    [
        (finding(13), label(10), True),
        (finding(14), label(10), False),
        (finding(10, path="b.py"), label(10), False),
        (finding(50, 10), label(10), False),
        (finding(5, path="b.py"), label(10, evidence=[{"path": "b.py", "line": 5}]), True),
        (finding(31, side="base"), label(41), True),
        (finding(31, side="base"), label(31), False),
    ],
)
def test_a_finding_matches_where_its_accused_code_is_near_the_label(found, defect, expected):
    assert matches(found, defect) is expected


def test_pairing_uses_each_finding_and_label_once_and_finds_the_most_pairs():
    assert paired([finding(10), finding(11)], [label(10)], matches) == 1
    assert paired([finding(11)], [label(10), label(12)], matches) == 1
    assert paired([finding(12), finding(8)], [label(10), label(14)], matches) == 2


def test_a_contested_defect_and_its_findings_are_left_out_and_a_disputed_finding_is_reported():
    case = Case(
        id="c", repo="a/b", base="0" * 40, head="1" * 40, defects=[label(5), label(20, contested="?")]
    )
    score = accuracy(case, [finding(5, status="disputed"), finding(20), finding(60)], matches)
    assert (score.precision, score.recall) == (Share(1, 2), Share(1, 1))


def test_intervals_are_wilsons():
    assert Share(8, 10).estimate() == pytest.approx((0.4902, 0.8, 0.9433), abs=1e-4)
    assert Share(0, 8).estimate() == pytest.approx((0, 0, 0.3244), abs=1e-4)
    assert Share().estimate() is None
    low, f1, high = Accuracy(precision=Share(3, 4), recall=Share(3, 6)).f1()
    assert low < f1 == pytest.approx(2 * 0.75 * 0.5 / (0.75 + 0.5))
    assert f1 < high < 1


def test_a_ratios_interval_resamples_whole_cases_in_both_arms():
    def interval(critic, solo):
        values = {"critic": critic, "solo": solo}
        return ratio_interval(lambda arm, cases: sum(values[arm][n] for n in cases), range(len(solo)))

    assert interval([2, 20, 6], [1, 10, 3]) == (2, 2)
    assert interval([1, 3], [1, 1]) == (1, 3)


def test_the_plot_is_drawn_even_for_an_arm_that_reported_nothing(tmp_path):
    pytest.importorskip("matplotlib")
    scores = {"place": {"solo": {"c": Accuracy(recall=Share(0, 1))}}}
    spent = Effort(Share(0, 1), 0, 0, Share(), Usage(cost_usd=0.1), 2.0, 2.0)
    plot.draw(scores, {"solo": spent}, "One case", tmp_path / "arms.png")
    assert (tmp_path / "arms.png").read_bytes().startswith(b"\x89PNG")
