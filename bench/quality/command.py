"""The command behind `make eval`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from bench import cases
from bench.cases import Case, Clones
from bench.quality import matching, meaning, plot, report
from bench.quality.matching import Matches
from bench.quality.reach import Reach
from bench.quality.run import Folder, left_of
from bench.quality.scores import Accuracy, Held, accuracy, effort, inline, of_kind, scorable
from bench.quality.session import Session
from bench.quality.targets import targets
from bench.quality.trials import ARMS, SOLO, Kind, Trial, code_at, load_team, read_case_settings, trials_of
from pr_debate import redact
from pr_debate.debate.findings.finding import Finding
from pr_debate.debate.formats.topic import REVIEW_MODE
from pr_debate.debate.outcome import Outcome
from pr_debate.errors import DebateError, UsageError
from pr_debate.models.base import ModelSpec
from pr_debate.review.runner import Runner
from pr_debate.review.team import Team
from pr_debate.settings import Settings, nearest

_MATCHES = "matches.jsonl"
_FLAGS = ("agents", "debater", "judge", "max_cost")


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="python -m bench.quality",
        description="Scores review formats on changes with known defects. Run it again to resume.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "files", metavar="CASES", nargs="*", type=Path, help="cases files (default: bench/cases/commits.json)"
    )
    add("--clones", metavar="DIR", type=Path, default=cases.CLONES, help="holds OWNER/NAME (bench/clones)")
    add("--host", metavar="URL", default=cases.GITHUB, help="where missing commits come from (GitHub)")
    add("--out", metavar="DIR", type=Path, default=Path("bench/out/quality"), help="the run (%(default)s)")
    add("--case", metavar="ID", action="append", help="only this case; repeatable")
    add("--only", choices=get_args(Kind), action="append", help="only such debates; repeatable")
    add("--smallest", metavar="N", type=int, help="for each kind of debate, the N cases of the shortest diff")
    add("--arm", metavar="FORMAT", action="append", help=f"repeatable (default: {', '.join(ARMS)})")
    add("--matcher", metavar="MODEL", help="also match by meaning, through this model of another family")
    add("--config", metavar="DIR", type=Path, help="a team's .debate folder: settings, formats and prompts")
    add("-n", "--agents", metavar="2-5", help="critics in the full debate (3)")
    add("--debater", metavar="MODEL", action="append", help="as PROVIDER:NAME; repeat it to mix models")
    add("--judge", metavar="MODEL")
    add("--max-cost", metavar="USD", help="for the whole run, earlier invocations included (5)")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="any other setting; repeatable")
    add("--case-settings", metavar="FILE", type=Path, help="TOML: a table of settings per case or repository")
    add("--jobs", metavar="N", type=int, default=1, help="debates at once (%(default)s)")
    add("--targets", action="store_true", help="hold `critic` to its targets beside `solo`")
    one = parser.add_mutually_exclusive_group().add_argument
    one("--no-models", action="store_true", help="take only the measures that need no model")
    one("--score-only", action="store_true", help="score the debates that --out holds, and start none")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """0 if every debate ran to its end, 2 for bad usage, and 3 if any is unfinished or incomplete."""
    redact.protect(os.environ)
    try:
        return _evaluate(_parser().parse_intermixed_args(argv))
    except DebateError as error:
        _notify(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        _notify("Stopped. Run the same command to go on.")
        return DebateError.exit_code


def _notify(text: str) -> None:
    # In one write, since debates end on threads of their own.
    print(f"{redact.redact(text)}\n", end="", file=sys.stderr, flush=True)


def _evaluate(args: Namespace) -> int:
    options = dict(item.partition("=")[::2] for item in args.set)
    options |= {name: value for name in _FLAGS if (value := getattr(args, name))}
    team = load_team(args.config, options)
    arms = list(dict.fromkeys(team.library.format(name).name for name in args.arm or ARMS))
    if speeches := [arm for arm in arms if team.library.format(arm).shape != "issue list"]:
        raise UsageError(f"--arm: `{speeches[0]}` reports no findings. Choose a format that does.")
    if args.jobs < 1:
        raise UsageError("--jobs: give 1 or more.")
    if args.targets and not {SOLO, REVIEW_MODE} <= set(arms):
        raise UsageError(f"--targets compares `{REVIEW_MODE}` with `{SOLO}`. Name both with --arm.")
    clones, folder = Clones(args.clones, args.host), Folder(args.out)
    trials = _choose(args, arms, clones)
    if args.no_models:
        reach = Reach(team, Runner(team, os.environ, embedded_fallback=False, notify=_notify), arms)
        for case in dict.fromkeys(trial.case for trial in trials):
            with clones.open(case) as (_, change):
                reach.add(case, change)
        print(report.of_reach(reach), end="")
        return 0

    matcher = meaning.choose_matcher(args.matcher, team.settings) if args.matcher else None
    if not args.score_only:
        folder.claim(team)
        limited = replace(team, settings=_limits(team.settings, folder))
        Session(folder, limited, clones, _notify).run(trials, args.jobs)
    return _publish(args, folder, trials, team, matcher)


def _limits(settings: Settings, folder: Folder) -> Settings:
    matched = (line.usage for line in meaning.comparisons(folder.path / _MATCHES))
    return left_of(settings, sum(matched, folder.spent()))


def _choose(args: Namespace, arms: Sequence[str], clones: Clones) -> list[Trial]:
    """Case by case, the shortest diff first. Each is opened, so a bad one is refused before any spending."""
    known = {case.id: case for case in cases.read(*args.files or [cases.COMMITS])}
    if unknown := [name for name in args.case or () if name not in known]:
        raise UsageError(f"--case: there is no `{unknown[0]}`; {nearest(unknown[0], known)}")
    if args.smallest is not None and args.smallest < 1:
        raise UsageError("--smallest: give 1 or more.")
    wanted = [known[name] for name in dict.fromkeys(args.case or known)]
    own = read_case_settings(args.case_settings, list(known.values()))
    kinds = args.only or get_args(Kind)
    trials = [t for case in wanted for t in trials_of(case, arms, own[case.id]) if t.kind in kinds]
    if not trials:
        raise UsageError("No chosen case calls for such a debate. Change --only or --case.")
    sizes = {}
    for case in dict.fromkeys(trial.case for trial in trials):
        with clones.open(case) as (_, change):
            for label in (*case.defects, *case.false_claims):
                code_at(change, label)
            sizes[case] = sum(len(line.text) + 2 for f in change.files for h in f.hunks for line in h.lines)
    trials.sort(key=lambda trial: sizes[trial.case])
    first = {
        kind: list(dict.fromkeys(t.case for t in trials if t.kind == kind))[: args.smallest]
        for kind in get_args(Kind)
    }
    return [trial for trial in trials if trial.case in first[trial.kind]]


def _publish(
    args: Namespace, folder: Folder, trials: Sequence[Trial], team: Team, matcher: ModelSpec | None
) -> int:
    setup = folder.setup()
    held = scorable({trial: folder.outcome(trial) for trial in trials})
    left = [trial for trial in trials if trial not in {each.trial for each in held}]
    if turns := report.failed_turns(held):
        _notify("\n".join(["These turns have no answer:", *turns]))
    reviews, failed = of_kind(held, "review"), False
    found: dict[Case, list[Finding]] = {}
    for each in reviews:
        found.setdefault(each.trial.case, []).extend(each.outcome.findings)
    with ExitStack() as stack:
        clones = Clones(args.clones, args.host)
        places = {case: matching.by_place(stack.enter_context(clones.open(case))[1]) for case in found}
        ways: dict[str, Mapping[Case, Matches]] = {"place": places} if reviews else {}
        if matcher and reviews:
            try:
                limits = _limits(team.settings, folder)
                by_meaning = meaning.ByMeaning(matcher, limits, folder.path / _MATCHES, _notify)
                by_meaning.read(found, args.jobs)
                ways["meaning"], setup["matcher"] = dict.fromkeys(found, by_meaning), str(matcher)
            except DebateError as error:
                setup["matcher"], failed = f"did not finish, so nothing is matched by meaning: {error}", True
        scores = {way: _score(reviews, ways[way], lambda outcome: outcome.findings) for way in ways}
        posted = {way: _score(reviews, ways[way], inline) for way in ways}
    best = "meaning" if "meaning" in ways else "place"
    goals = targets(held, scores[best], posted[best], best) if args.targets and reviews else []
    page = report.of_run(setup, held, left, scores, posted, goals)
    (folder.path / "report.md").write_text(page, encoding="utf-8")
    print(page, end="")
    picture = folder.path / "arms.png"
    picture.unlink(missing_ok=True)
    if reviews and find_spec("matplotlib"):
        efforts = {arm: effort(of_kind(reviews, "review", arm)) for arm in scores["place"]}
        cast = reviews[0].outcome.state.started.cast
        models = dict.fromkeys(seat.model.name.rpartition("/")[2] for seat in cast if seat.model)
        panels = {f"All reported, by {best}": scores[best], f"Inline, by {best}": posted[best]}
        plot.draw(panels, efforts, f"{len(reviews) // len(efforts)} cases; {', '.join(models)}", picture)
    elif reviews:
        _notify("No plot was drawn, since matplotlib is not installed. `make eval` installs it.")
    if left:
        _notify("The run is unfinished. Run it again to go on, with a higher cap if that was reached.")
    return DebateError.exit_code if left or failed or any(each.outcome.gaps for each in held) else 0


def _score(
    reviews: Sequence[Held], matches: Mapping[Case, Matches], shown: Callable[[Outcome], Sequence[Finding]]
) -> dict[str, dict[str, Accuracy]]:
    arms: dict[str, dict[str, Accuracy]] = {}
    for each in reviews:
        case = each.trial.case
        arms.setdefault(each.trial.mode, {})[case.id] = accuracy(case, shown(each.outcome), matches[case])
    return arms
