"""Runs one turn: asks, serves tools, insists on a usable answer, and checks its quotations."""

import textwrap
from collections.abc import Sequence

from pr_debate.debate.engine.budget import LimitReached
from pr_debate.debate.engine.caller import Caller
from pr_debate.debate.engine.events import Failed, Turn
from pr_debate.debate.engine.schedule import Task
from pr_debate.debate.engine.state import State
from pr_debate.debate.fencing import fence
from pr_debate.debate.phases.base import TOPIC, Answer, Checked, Quote
from pr_debate.debate.prompting.briefing import Prompter
from pr_debate.debate.prompting.schema import Unusable
from pr_debate.discovery.citations import check
from pr_debate.discovery.tools import run_tool
from pr_debate.discovery.types import Citation, Evidence
from pr_debate.errors import DebateError
from pr_debate.models.base import ModelError, Reply, ToolCall, Usage, WebSource

ATTEMPTS = 3
TOOL_STEPS = 8
CALLS_PER_STEP = 8
UNSOURCED = "No quotation verified, so this argument carries no weight."


class Speaker:
    """Runs on its own thread, over a state that no longer changes."""

    def __init__(self, task: Task, prompter: Prompter, caller: Caller) -> None:
        self._task, self._prompter, self._caller = task, prompter, caller
        self._state, self._change = prompter.state, prompter.change
        self._steps = 0
        self._sources: list[WebSource] = []

    def speak(self) -> Turn | Failed:
        task = self._task
        try:
            answer, checked = self._speak_to_fit()
        except LimitReached as limit:
            usage = self._caller.usage
            return Failed(key=task.key, cause=str(limit), usage=usage, limit=True, needs_usd=limit.needs_usd)
        except DebateError as error:
            return Failed(key=task.key, cause=str(error), usage=self._caller.usage)
        if fault := answer.fault(checked):
            claims = tuple(answer.claims(task.seat.name, checked.citations))
            return Failed(key=task.key, cause=fault, usage=self._caller.usage, claims=claims)
        model, evidence = str(task.seat.model), answer.exhibits(checked)
        return record(self._state, task, answer, model, checked.citations, evidence, self._caller.usage)

    def _speak_to_fit(self) -> tuple[Answer, Checked]:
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

    def _speak(self) -> tuple[Answer, Checked]:
        self._caller.open(self._briefing.request, shared=self._task.shared)
        answer = self._insist()
        checked = self._checked(answer)
        claims = answer.claims(self._task.seat.name, checked.citations)
        misses = [f"- {c.path}: {c.quote[:80]!r}: {c.problem}" for c in checked.citations if not c.verified]
        misses += [f"- {c.title!r} quotes nothing" for c in claims if not (c.citations or c.misquotes)]
        if not misses:
            return answer, checked
        self._ask_to_quote_again(misses)
        # If some claims verified and some did not, giving up now would lose those from a finished turn.
        must_answer = any(claim.citations for claim in claims) and not all(
            claim.citations for claim in claims
        )
        try:
            second = self._insist() if must_answer else self._ask()
        except Unusable:
            return answer, checked
        # Where a miss fails the turn, leaving out every quotation must not get round that.
        if second.quotes() or not answer.fault(checked):
            answer = answer.mended(second, self._check)
        return answer, self._checked(answer)

    def _ask_to_quote_again(self, misses: Sequence[str]) -> None:
        self._caller.say(
            "These quotations do not match:\n"
            + fence(self._state.started.id, "\n".join(misses[:10]), "misses")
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
            return self._task.phase.kind.model_validate({"notes": reply.text})
        answer = self._briefing.shape.read(reply.text)
        if misfit := answer.misfit(self._state):
            raise Unusable(misfit)
        return answer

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
        return fence(self._state.started.id, run_tool(self._change, call.name, call.arguments), "tool")

    def _check(self, quotes: Sequence[Quote]) -> list[Citation]:
        state = self._state
        evidence = list(state.evidence.values())
        if state.question != state.started.topic:  # seats are shown the restatement as the topic
            evidence.append(Evidence(id=TOPIC, kind="topic", path=TOPIC, text=state.question))
        return [check(quote.path, quote.quote, quote.line, self._change, evidence) for quote in quotes]

    def _checked(self, answer: Answer) -> Checked:
        return Checked(self._state, self._task, self._change, self._check(answer.quotes()), self._sources)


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
    unsourced = answer.argues and not any(citation.verified for citation in citations)
    return Turn.model_validate(
        {
            "key": task.key,
            "from": task.seat.name,
            "to": answer.addressees(state, task) if spoken else (),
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
