"""What is posted on GitHub: comments, job summaries and check runs, without the hidden markers."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from pr_debate.change.notebooks import is_notebook
from pr_debate.debate.findings.finding import Finding, Plea
from pr_debate.debate.findings.ranking import INLINE_COMMENTS
from pr_debate.debate.outcome import Outcome
from pr_debate.prose import count
from pr_debate.redact import MASK
from pr_debate.report import sanitize, wording
from pr_debate.report.pages import page

# The sections that give way to a limit, first to last.
_DISPENSABLE = ("prompts", "arguments", "skipped", "unverified", "settled", "details")
_SUGGESTION_CHARS = 10_000


@dataclass(frozen=True)
class _Room:
    """How much of a comment is shown."""

    without: tuple[str, ...] = ()
    rows: int = 200  # of any one list
    chars: int = 1_500  # of any one text


@dataclass(frozen=True)
class _Sorted:
    """The open findings, by what they ask of the author. Each list is in rank order."""

    blocking: list[Finding]
    doubtful: list[Finding]  # they would block, but are disputed
    mistakes: list[Finding]
    lesser: list[Finding]
    leading: list[Finding]  # shown in full if they have no inline comment


def _sort(outcome: Outcome) -> _Sorted:
    gates, bar = outcome.state.started.gates, outcome.state.settings.block_on
    still_open = [finding for finding in outcome.findings if finding.is_open]
    grave = [finding for finding in still_open if gates and finding.reaches(bar)]
    rest = [finding for finding in still_open if finding not in grave]
    mistakes = [finding for finding in rest if finding.is_mistake or not gates]
    return _Sorted(
        blocking=[finding for finding in grave if finding.status == "confirmed"],
        doubtful=[finding for finding in grave if finding.status == "disputed"],
        mistakes=mistakes,
        lesser=[finding for finding in rest if finding not in mistakes],
        leading=(grave + mistakes)[: max(INLINE_COMMENTS, len(grave)) if gates else None],
    )


def _rooms() -> Iterator[_Room]:
    for dropped in range(len(_DISPENSABLE)):
        yield _Room(_DISPENSABLE[:dropped])
    yield _Room(_DISPENSABLE[:-1], 50, 500)
    for rows, chars in ((200, 500), (50, 300), (20, 200), (5, 200), (0, 200)):
        yield _Room(_DISPENSABLE, rows, chars)


def summary(
    outcome: Outcome,
    *,
    report_url: str | None,
    unplaced: Collection[str] = (),
    notices: Sequence[str] = (),
    limit: int,
    waiver: sanitize.Safe | None = None,
    set_aside: Collection[str] = (),
    total: str = "",
    hints: bool = True,
) -> str:
    """A review. Findings in `unplaced` have no inline comment, and `notices` are problems in publishing.

    `waiver` says why it does not hold the merge. A person has resolved the threads of those `set_aside`.
    `total` is what the whole pull request has cost. `hints` offers commands, which need the Action's ledger.
    """
    more = {"waiver": waiver, "set_aside": set_aside, "total": total, "hints": hints}
    return _fitted("comment-review", outcome, report_url, unplaced, notices, limit, **more)


def answer(outcome: Outcome, *, report_url: str | None, notices: Sequence[str] = (), limit: int) -> str:
    """A debate on a question or a topic."""
    every = [finding.id for finding in outcome.findings]
    return _fitted(
        "comment-answer", outcome, report_url, every, notices, limit, waiver=None, set_aside=(), total=""
    )


def _fitted(
    name: str,
    outcome: Outcome,
    report_url: str | None,
    unplaced: Collection[str],
    notices: Sequence[str],
    limit: int,
    **more: object,
) -> str:
    """Renders less and less until it fits, so markup is never cut."""

    def beside(directory: str | None) -> str | None:
        url, replaced = re.subn(r"\d[\d-]*_debate(?=/|$)", lambda _: directory or "", report_url or "")
        return url if replaced and directory else None

    state = outcome.state
    values = {"outcome": outcome, "state": state, "unplaced": unplaced, "notices": notices, "beside": beside}
    values |= {"sorted": _sort(outcome), **more}
    for room in _rooms():
        text = page(name, **values, report_url=report_url, room=room, shortened=room != _Room())
        if len(text) <= limit:
            return text
    return f"{title(outcome)}. {sanitize.link('Full report', report_url) if report_url else ''}".strip()


def inline(finding: Finding, *, suggest: bool, fork: bool = False) -> str:
    """`suggest` says that the comment sits on exactly the accused lines, inside one hunk."""
    fix, accused = finding.suggestion.removesuffix("\n"), finding.place.code
    # Masked code is not the real code, so a replacement for it could commit the mask.
    useful = fix.strip() and fix != accused and len(fix) <= _SUGGESTION_CHARS and MASK not in fix + accused
    # The lines of a notebook are stored as JSON, which a cell's source cannot replace.
    fits = suggest and not is_notebook(finding.place.path)
    suggestion = sanitize.suggestion(fix) if fits and useful else None
    return page("comment-inline", finding=finding, suggestion=suggestion, fork=fork, room=_Room())


def ruling(finding: Finding) -> str:
    """The reply to an appeal."""
    return page("comment-ruling", finding=finding, room=_Room())


def dismissal(outcome: Outcome, names: Sequence[str], plea: Plea) -> str:
    """It names each by its title, so that a mistyped id is noticed."""
    titles = {"Q0": outcome.state.question} | {q.id: q.question for q in outcome.standing}
    titles |= {finding.id: finding.title for finding in outcome.findings}
    return page("comment-dismissal", plea=plea, titles={name: titles[name] for name in names}, room=_Room())


def explanation(outcome: Outcome) -> str:
    """The assistant's answer, over the code that it quotes."""
    return page("comment-explanation", outcome=outcome, state=outcome.state, room=_Room())


def title(outcome: Outcome) -> str:
    """For a check run. It holds no text from outside."""
    live = (finding for finding in outcome.findings if finding.is_unsettled)
    unmet = sum(not question.satisfied for question in outcome.standing)
    facts = (
        wording.tally(live),
        unmet and f"{count(unmet, 'standing question')} not met",
        outcome.gaps and count(len(outcome.gaps), "gap"),
    )
    return ": ".join(filter(None, (wording.verdict(outcome), ", ".join(str(f) for f in facts if f))))
