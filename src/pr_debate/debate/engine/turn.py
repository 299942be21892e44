"""Runs one turn: asks, serves tools, insists on a usable answer, and checks its quotations."""

import textwrap
from collections.abc import Sequence

from pr_debate.debate import grounds
from pr_debate.debate.answers import Answer, Claim, Findings, Quote, Sources
from pr_debate.debate.engine.budget import LimitReached
from pr_debate.debate.engine.caller import Caller
from pr_debate.debate.engine.events import TOPIC, Failed, Turn
from pr_debate.debate.engine.schedule import Task, parties
from pr_debate.debate.engine.state import State
from pr_debate.debate.findings.docket import claims_of
from pr_debate.debate.findings.finding import Finding
from pr_debate.debate.prompting.briefing import Prompter
from pr_debate.debate.prompting.schema import Unusable
from pr_debate.debate.prompting.templates import cap, fence
from pr_debate.discovery.citations import check
from pr_debate.discovery.excerpts import excerpts
from pr_debate.discovery.tools import run_tool
from pr_debate.discovery.types import Citation, Evidence
from pr_debate.errors import DebateError
from pr_debate.models.base import ModelError, Reply, ToolCall, Usage, WebSource

ATTEMPTS = 3
TOOL_STEPS = 8
CALLS_PER_STEP = 8
UNSOURCED = "No quotation verified, so this argument carries no weight."
_EXPLORED_CHARS = 30_000
_ARGUMENTS = ("speech", "challenge", "defence")


class Speaker:
    """Runs on its own thread, over a state that no longer changes."""

    def __init__(self, task: Task, prompter: Prompter, caller: Caller) -> None:
        self._task, self._prompter, self._caller = task, prompter, caller
        self._change, self._gates = prompter.change, prompter.state.started.gates
        self._steps = 0
        self._sources: list[WebSource] = []

    def speak(self) -> Turn | Failed:
        try:
            answer, citations = self._speak_to_fit()
        except LimitReached as limit:
            return self._failed(str(limit)).model_copy(update={"limit": True, "needs_usd": limit.needs_usd})
        except DebateError as error:
            return self._failed(str(error))
        if lack := grounds.lacking(self._task, answer, citations, gates=self._gates):
            failed = self._failed(f"{lack} Run again, or use a stronger model.")
            return failed.model_copy(update={"claims": self._claims(answer, citations)})
        if isinstance(answer, Sources) and not self._sources:
            return self._failed("the web search returned no source, so the debate goes on without one.")
        model = str(self._task.seat.model)
        evidence = self._exhibits(answer, citations)
        return record(
            self._prompter.state, self._task, answer, model, citations, evidence, self._caller.usage
        )

    def _claims(self, answer: Answer, citations: Sequence[Citation]) -> tuple[Finding, ...]:
        """A critic's claims, each citing only what verified."""
        if not isinstance(answer, Findings):
            return ()
        return tuple(claims_of(self._task.seat.name, answer, citations))

    def _failed(self, cause: str) -> Failed:
        return Failed(key=self._task.key, cause=cause, usage=self._caller.usage)

    def _speak_to_fit(self) -> tuple[Answer, list[Citation]]:
        self._briefing = whole = self._prompter.brief(self._task)
        try:
            return self._speak()
        except ModelError as error:
            if error.kind != "overflow":
                raise
            self._briefing = self._prompter.brief(self._task, lean=True)
            if self._briefing.request == whole.request:
                raise
            return self._speak()

    def _speak(self) -> tuple[Answer, list[Citation]]:
        self._caller.open(self._briefing.request, shared=self._task.shared)
        answer = self._insist()
        citations = self._check(answer.quotes())
        claims = answer.findings if isinstance(answer, Findings) else ()
        misses = [f"- {c.path}: {c.quote[:80]!r}: {c.problem}" for c in citations if not c.verified]
        misses += [f"- {claim.title!r} quotes nothing" for claim in claims if not claim.citations]
        if not misses:
            return answer, citations
        self._ask_to_quote_again(misses)
        # Otherwise a refusal or a cut here would drop a claim from a turn that counts as finished.
        at_stake = {bool(claim.citations) for claim in self._claims(answer, citations)} == {True, False}
        try:
            answer = self._mended(answer, citations, self._insist() if at_stake else self._ask())
        except Unusable:
            return answer, citations
        return answer, self._check(answer.quotes())

    def _mended(self, first: Answer, citations: Sequence[Citation], second: Answer) -> Answer:
        """A critic may mend its quotations, but cannot lose or soften a claim by answering again."""
        if not (isinstance(first, Findings) and isinstance(second, Findings)):
            # Where a miss fails the turn, leaving out every quotation must not get round that.
            failing = grounds.invented(self._task, first, citations, gates=self._gates)
            return first if failing and not second.quotes() else second
        by_title = {claim.title: claim for claim in second.findings}
        titles = {claim.title for claim in first.findings}
        new = [claim for claim in second.findings if claim.title not in titles]
        claims = []
        for claim in first.findings:
            mended = claim.model_copy(update={"citations": by_title.get(claim.title, claim).citations})
            claims.append(max(claim, mended, key=self._soundness))
        return first.model_copy(update={"findings": (*claims, *new)})

    def _soundness(self, claim: Claim) -> tuple[bool, bool]:
        verified = [citation.verified for citation in self._check(claim.citations)]
        return any(verified), any(verified) and all(verified)

    def _ask_to_quote_again(self, misses: Sequence[str]) -> None:
        self._caller.say(
            "These quotations do not match:\n"
            + fence(self._prompter.state.started.id, "\n".join(misses[:10]), "misses")
            + "\nGive your whole answer again, with the same titles, and copy each quotation exactly. "
            "This is your one chance: what does not match carries no weight."
        )

    def _insist(self) -> Answer:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return self._ask()
            except Unusable as error:
                problem = error
            if attempt < ATTEMPTS:
                self._caller.say(
                    f"That could not be used: {problem}. Answer now, briefly, in the form asked for."
                )
        raise DebateError(
            f"{self._task.seat.model} gave nothing usable in {ATTEMPTS} tries: {problem}. "
            "Run again, or choose another model."
        )

    def _ask(self) -> Answer:
        reply = self._serve_tools()
        if reply.stop == "refused":
            raise Unusable(f"the model refused{f' ({reply.detail})' if reply.detail else ''}")
        if reply.stop == "cut_off":
            self._caller.output_tokens = self._caller.output_tokens * 3 // 2
            raise Unusable("the answer was cut off")
        if self._briefing.request.schema is None:
            return Sources(notes=reply.text)
        return self._briefing.shape.read(reply.text)

    def _serve_tools(self) -> Reply:
        while True:
            allowed = self._steps < TOOL_STEPS
            reply = self._caller.send(use_tools=allowed)
            self._sources += reply.sources
            if reply.stop not in ("tools", "paused"):
                return reply
            self._steps += 1
            served = reply.tool_calls[: CALLS_PER_STEP if allowed and self._briefing.request.tools else 0]
            results = dict.fromkeys((call.id for call in reply.tool_calls), "Not run: too many tool calls.")
            results |= {call.id: self._run_tool(call) for call in served}
            if results:
                self._caller.answer_tools(results)
            if not allowed:
                raise Unusable("it kept calling tools")
            if self._steps == TOOL_STEPS:
                self._caller.say("You have used all your tool steps. Answer with what you have.")

    def _run_tool(self, call: ToolCall) -> str:
        return fence(
            self._prompter.state.started.id, run_tool(self._change, call.name, call.arguments), "tool"
        )

    def _check(self, quotes: Sequence[Quote]) -> list[Citation]:
        state = self._prompter.state
        evidence = list(state.evidence.values())
        if state.question != state.started.topic:  # seats are shown the restatement as the topic
            evidence.append(Evidence(id=TOPIC, kind="topic", path=TOPIC, text=state.question))
        return [check(quote.path, quote.quote, quote.line, self._change, evidence) for quote in quotes]

    def _exhibits(self, answer: Answer, citations: Sequence[Citation]) -> list[Evidence]:
        """What the turn adds to the numbered evidence."""
        seat = self._task.seat.name
        if answer.kind == "sources":
            return [
                Evidence(
                    id="", kind="web", path=source.url, text=source.text or source.title, why=_about(source)
                )
                for source in self._sources
            ]
        if answer.kind == "notes":
            found = excerpts([c for c in citations if c.verified and c.side], self._change, _EXPLORED_CHARS)
            return [item.model_copy(update={"why": f"found by the {seat}"}) for item in found]
        # In a review, a speaker could otherwise make code "verified" by saying it.
        if answer.kind == "speech" and self._task.phase.exhibit and not self._gates:
            text = cap(answer.argument)
            return [Evidence(id="", kind="document", path=self._task.phase.name, text=text, why=f"by {seat}")]
        return []


def _about(source: WebSource) -> str:
    return (
        source.title if source.quoted else f"{source.title} (the researcher's account, not the page's words)"
    )


def record(
    state: State,
    task: Task,
    answer: Answer,
    model: str,
    citations: Sequence[Citation] = (),
    evidence: Sequence[Evidence] = (),
    usage: Usage | None = None,
) -> Turn:
    """An answer, a model's or a person's, as a line of the log."""
    spoken = answer.spoken()
    unsourced = answer.kind in _ARGUMENTS and not any(citation.verified for citation in citations)
    return Turn.model_validate(
        {
            "key": task.key,
            "from": task.seat.name,
            "to": _addressees(state, task, answer) if spoken else (),
            "what": spoken and _one_line(spoken.what),
            "why": spoken and _one_line(spoken.why),
            "type": spoken and spoken.type,
            "mode": state.format.name,
            "text": spoken.text if spoken else "",
            "answer": answer,
            "citations": citations,
            "challenge": UNSOURCED if unsourced else None,
            "evidence": evidence,
            "model": model,
            "usage": usage or Usage(),
        }
    )


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 200 else textwrap.wrap(line[:400], 197)[0] + "..."


def _addressees(state: State, task: Task, answer: Answer) -> list[str]:
    others = [seat.name for seat in state.debaters if seat != task.seat]
    if answer.kind == "moderation":
        return [answer.seat]
    if answer.kind == "speech":
        return [name for name in others if task.seen and name in answer.to] or others
    if finding := state.findings.get(task.key.subject):
        heard = [parties(state, finding)[0].name, *(turn.key.seat for turn in task.seen)]
        return [name for name in dict.fromkeys(heard) if name != task.seat.name] or ["judge"]
    return others if task.seat.duty == "judge" else ["judge"]
