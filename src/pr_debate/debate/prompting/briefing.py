"""Builds what a seat is shown. Whatever a seat must not see is left out here, not in a template."""

import re
import textwrap
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from pr_debate.change.patterns import matches
from pr_debate.change.types import Change
from pr_debate.debate.answers import ANSWERS, UNDECIDED, Moderation
from pr_debate.debate.decision import slug
from pr_debate.debate.engine.events import TOPIC, Turn
from pr_debate.debate.engine.schedule import Task
from pr_debate.debate.engine.state import State
from pr_debate.debate.findings import docket
from pr_debate.debate.findings.finding import Finding
from pr_debate.debate.prompting import templates
from pr_debate.debate.prompting.schema import Shape
from pr_debate.discovery.excerpts import excerpts
from pr_debate.discovery.tools import TOOLS
from pr_debate.discovery.types import Citation, Evidence, Lead, Part
from pr_debate.errors import DebateError
from pr_debate.models.base import Request

WEB_SEARCHES = 4
_HEARING_CHARS, _LEAN_CHARS, _COMPACT_CHARS = 9_000, 2_500, 1_100
_HEARING_LEADS = 8  # of each kind
_GUTTER = re.compile(r"^\s*(\d+[ +-]\||[+-])")
_CLERICAL = ("sources", "question", "merge", "moderation", "summary")  # they get no evidence and no tool
_CONTEXT = ("enclosing", "definition", "use", "test")


@dataclass(frozen=True)
class Said:
    """A turn as others see it: by seat, with no model or archetype."""

    speaker: str
    round: int
    kind: str
    position: str
    text: str
    citations: tuple[Citation, ...]
    assumptions: tuple[str, ...]
    unsourced: bool


@dataclass(frozen=True)
class Briefing:
    request: Request
    shape: Shape


class Prompter:
    def __init__(self, state: State, change: Change) -> None:
        self.state, self.change = state, change
        self._sandbox = templates.environment(state.started.prompts, state.started.id)
        self._names = templates.names(state.started.prompts)

    def frozen(self) -> "Prompter":
        """A prompter over the state as it is now, for another thread."""
        prompter = copy(self)
        prompter.state = self.state.copy()
        return prompter

    def brief(self, task: Task, *, lean: bool = False) -> Briefing:
        """`lean` drops all that is only context, for a model that the whole did not fit."""
        compact = bool(task.seat.model and task.seat.model.small)
        returns = task.phase.returns
        tools = self.change.has_repository and not (compact or lean) and returns not in _CLERICAL
        evidence, leads = self._evidence(task, compact, lean)
        context = self._context(task, evidence, compact or lean) | {"tools": tools, "leads": leads}
        shape = self._shape(task, compact)
        accusing_a_change = returns == "findings" and bool(context["is_change"])
        quotable = _quotable(evidence, accusing_a_change) if compact else None
        request = Request(
            system=self._render("system.j2", compact, context),
            prefix=self._render("evidence.j2", compact, context),
            prompt=self._render(task.phase.template, compact, context, f"{returns}.j2"),
            schema=None if returns == "sources" else shape.schema(quotable),
            tools=TOOLS if tools else (),
            web_searches=WEB_SEARCHES if returns == "sources" else 0,
        )
        return Briefing(request, shape)

    def _render(self, name: str, compact: bool, context: dict[str, Any], plain: str = "") -> str:
        # A built-in prompt has a short form, by its own name or its answer's. A team's is used as written.
        short = [f"compact/{name}", *([] if name in self.state.started.prompts else [f"compact/{plain}"])]
        name = next((option for option in short if compact and option in self._names), name)
        try:
            return self._sandbox.get_template(name).render(context).strip()
        except Exception as error:  # a team's template can raise anything
            raise DebateError(f"the prompt `{name}` failed ({error}). Mend the template.") from error

    def _evidence(self, task: Task, compact: bool, lean: bool) -> tuple[tuple[Evidence, ...], Sequence[Lead]]:
        state = self.state
        if task.phase.returns in _CLERICAL:
            return (), ()
        if finding := state.findings.get(task.key.subject):
            cited = [*finding.citations, *finding.basis, *(c for turn in task.seen for c in turn.verified)]
            size = _COMPACT_CHARS if compact else _LEAN_CHARS if lean else _HEARING_CHARS
            # Code is argued over by the definitions that are cited; anything else, as its critic saw it.
            if compact or lean or (self._is_code() and finding.place.side):
                whole = [
                    e for e in state.evidence.values() if not compact and e.path in {c.path for c in cited}
                ]
                prose = [item for item in whole if item.kind in ("topic", "document", "web")]
            else:
                found_in = (d.part for d in state.dockets if finding.id in {f.id for f in d.findings})
                prose = self._shown_with(self._part(next(found_in, "")))
            code = excerpts([c for c in cited if c.side and not _within(c, prose)], self.change, size)
            return (*code, *prose), self._leads_from(finding, code)
        part = self._part(task.key.subject)
        shown = self._shown_with(part)
        if lean:
            return tuple(item for item in shown if item.kind not in (*_CONTEXT, "web")), ()
        return tuple(shown), part.leads if part and not compact else ()

    def _part(self, name: str) -> Part | None:
        return self.state.parts.get(name) or next(iter(self.state.parts.values()), None)

    def _shown_with(self, part: Part | None) -> list[Evidence]:
        """A part's own evidence, and what belongs to no part."""
        state = self.state
        elsewhere = {name for other in state.parts.values() if other is not part for name in other.evidence}
        return [item for item in state.evidence.values() if item.id not in elsewhere]

    def _leads_from(self, finding: Finding, code: Sequence[Evidence]) -> list[Lead]:
        """Where a refutation may lie: what discovery tied to the names in `code`, then the other changes."""
        parts = [part for part in self.state.parts.values() if finding.place.path in part.paths]
        items = [self.state.evidence[name] for part in parts for name in part.evidence]
        places = [(Lead(path=e.path, line=e.start, why=e.why or "changed"), e.kind) for e in items if e.start]
        names = {name for item in code for name in re.findall(r"\w+", item.text)}
        related = [lead for lead, kind in places if kind in _CONTEXT] + [x for p in parts for x in p.leads]
        tied = [lead for lead in related if names.intersection(re.findall(r"`(\w+)`", lead.why))]
        shown = {item.path for item in code}
        changed = {lead.path: lead for lead, kind in places if kind == "hunk" and lead.path not in shown}
        return tied[:_HEARING_LEADS] + list(changed.values())[:_HEARING_LEADS]

    def _context(self, task: Task, evidence: Sequence[Evidence], short: bool) -> dict[str, Any]:
        state, seat, started = self.state, task.seat, self.state.started
        finding = state.findings.get(task.key.subject)
        paths = {item.path for item in evidence} | ({finding.place.path} if finding else set())
        informed = bool(evidence) and not short
        told = seat.duty == "debater" and not seat.blind and not finding and informed
        swapped = seat.duty == "judge" and task.key.order == 1
        redirects = [
            t for t in task.seen if isinstance(t.answer, Moderation) and t.key.round == task.key.round
        ]
        return {
            "tag": started.id,
            "is_change": started.source.kind in ("commits", "work-tree", "diff"),
            "is_code": self._is_code(),
            "yes_no": state.format.yes_no,
            "topic": state.question,
            "framing": state.framing,
            "options": state.options[::-1] if swapped else state.options,
            "count": self._option_bounds(),
            "focus": state.settings.focus,
            "guidelines": started.guidelines if informed else "",
            "guidance": [
                advice
                for advice in state.settings.guidance
                if informed and any(matches(advice.paths, path) for path in paths)
            ],
            "description": started.description if told else "",
            "dependencies": started.dependencies,
            "evidence": evidence,
            "seat": seat,
            "holds": state.held_by(seat),
            "peers": [other.name for other in state.debaters if other != seat],
            "phase": task.phase.name,
            "round": task.key.round,
            "rounds": started.rounds,
            "swapped": swapped,
            "debate": _hear(task.seen, swapped, with_redirects=seat.duty != "judge"),
            "redirect": next((turn.what for turn in redirects if seat.name in turn.to), None),
            "directions": [
                direction.note
                for direction in state.directions.values()
                if direction.note and seat.duty != "judge" and direction.round < task.key.round
            ],
            "finding": finding,
            "findings": self._findings(task),
            "dismissals": [
                other
                for other in (*started.carried.precedents, *state.findings.values())
                if other.dismissal and seat.duty == "judge" and other.place.path in paths
            ],
            "sections": task.phase.sections,
        }

    def _is_code(self) -> bool:
        prose = all(file.path.endswith((".md", ".txt", ".rst", ".adoc")) for file in self.change.files)
        return self.state.started.gates or (self.state.started.source.kind != "none" and not prose)

    def _findings(self, task: Task) -> list[Finding]:
        state = self.state
        if task.phase.returns == "merge":
            return docket.nominees(state, docket.waiting_claims(state, task.key.subject))
        heard = {turn.key.subject for turn in task.seen} if task.phase.returns == "summary" else set()
        return [finding for finding in state.findings.values() if finding.id in heard]

    def _option_bounds(self) -> tuple[int, int]:
        options = self.state.format.options
        if options and options.one_each:
            return (len(self.state.debaters),) * 2
        return (options.least, min(options.most, max(4, options.least))) if options else (0, 0)

    def _shape(self, task: Task, compact: bool) -> Shape:
        state, returns = self.state, task.phase.returns
        names = [seat.name for seat in state.debaters]
        options = state.options[::-1] if task.key.order == 1 else state.options
        choices: dict[str, dict[str, Sequence[str]]] = {
            "speech": {"to": names, "prefers": (*state.preferences, UNDECIDED)},
            "moderation": {"seat": names},
            "decision": {"choice": (*options, UNDECIDED)} if options else {},
        }
        bounds = self._option_bounds() if returns == "options" else (0, 0)
        sections = [slug(title) for title in task.phase.sections]
        return Shape(ANSWERS[returns], compact, choices.get(returns, {}), sections, *bounds)


def _within(citation: Citation, shown: Sequence[Evidence]) -> bool:
    spans = (range(e.start, e.end + 1) for e in shown if e.path == citation.path and e.start and e.end)
    return any(citation.line in span and citation.end in span for span in spans)


def _quotable(evidence: Sequence[Evidence], accusing_a_change: bool) -> dict[str, list[str]]:
    """A small model can seldom copy a line into JSON, so its grammar offers only real ones."""
    lines = [line for item in evidence for line in item.text.split("\n")]
    if accusing_a_change:  # given the choice, it accuses the function's first line
        lines = [line for line in lines if re.match(r"[+-].*\w\w", line)] or lines
    pieces = (piece for line in lines for piece in textwrap.wrap(_GUTTER.sub("", line).strip(), 200)[:8])
    quotes = list(dict.fromkeys(piece for piece in pieces if re.search(r"\w\w", piece)))
    paths = list(dict.fromkeys(item.path for item in evidence))
    return {"path": paths, "quote": quotes} if quotes else {}


def _hear(turns: Sequence[Turn], swapped: bool, *, with_redirects: bool) -> list[Said]:
    spoken = [t for t in turns if t.what and (with_redirects or t.type != "redirect")]
    if swapped and all(turn.key.subject == TOPIC for turn in spoken):
        spoken.reverse()
        spoken.sort(key=lambda turn: turn.key.round)
    return [
        Said(
            speaker=turn.key.seat if turn.key.subject == TOPIC else f"{turn.key.seat} on {turn.key.subject}",
            round=turn.key.round,
            kind=turn.answer.kind,
            position=_position(turn),
            text=templates.cap(turn.text),
            citations=turn.verified[:5],
            assumptions=tuple(
                templates.cap(text, 40) for text in getattr(turn.answer, "assumptions", ())[:3]
            ),
            unsourced=turn.challenge is not None,
        )
        for turn in spoken
    ]


def _position(turn: Turn) -> str:
    answer = turn.answer
    if answer.kind == "speech":
        return f"{answer.movement}, prefers {answer.prefers}"
    if answer.kind == "moderation":
        return f"to {answer.seat}"
    if answer.kind == "challenge":
        # A refutation that quotes nothing real has refuted nothing.
        position = "unproven" if answer.position == "refuted" and not turn.verified else answer.position
        return position + (f"; would rate it {answer.severity}" if answer.severity else "")
    return answer.position if answer.kind == "defence" else ""
