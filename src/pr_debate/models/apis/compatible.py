"""Chat Completions over the network, for servers that each speak only part of it."""

import json
import re
from dataclasses import asdict, replace

from pr_debate.models.apis.chat import ChatConversation
from pr_debate.models.base import Json, ModelError, Reply, Request
from pr_debate.models.service import Service

_SMALLEST_WINDOW = 2_000


class CompatibleConversation(ChatConversation):
    """Asks for everything at first, and from then on leaves out what the server has refused."""

    def __init__(self, service: Service, request: Request) -> None:
        system = request.system
        if request.schema:
            # Many servers ignore the format, or enforce it without showing it to the model.
            system += f"\n\nAnswer with one JSON object of this schema:\n{json.dumps(dict(request.schema))}"
        super().__init__(service.spec, replace(request, system=system.strip()))
        self._service = service

    def send(self, max_output_tokens: int, timeout: float | None, *, use_tools: bool = True) -> Reply:
        # An answer that is asked for again must keep to the schema, which cannot be enforced beside tools.
        answered = any(m["role"] == "assistant" and "tool_calls" not in m for m in self._messages)
        body = self._body(max_output_tokens, use_tools and not answered)
        try:
            answer = self._service.call(body, timeout, ["choices"])
        except ModelError as error:
            if feature := _refused_feature(error, body):
                raise self._go_without(feature, billed=False) from error
            raise
        if not (answer.choices and answer.choices[0].message):
            raise self._service.not_an_answer()
        self._require_whole_prompt(getattr(answer.usage, "prompt_tokens", None) or 0)
        if answer.choices[0].message.tool_calls and "tool_choice" in body:
            raise self._go_without("tool_choice", billed=True)
        return self._receive(body, answer.to_dict(warnings=False))

    def _body(self, limit: int, use_tools: bool) -> Json:
        request, lacks = self._request, self._service.lacks.copy()
        # A server that lacks the older name says so, while Ollama ignores the newer one in silence.
        limit_key = "max_completion_tokens" if "max_tokens" in lacks else "max_tokens"
        body: Json = {"model": self._spec.name, "messages": self._messages, limit_key: limit}
        can_forbid = not lacks & {"tool_choice", "tools with a format"}
        if request.tools and "tools" not in lacks and (use_tools or can_forbid):
            body["tools"] = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
            if not use_tools:
                body["tool_choice"] = "none"
        # Given a format, vLLM and Ollama force the output into it, so that no tool is ever called.
        may_call_tools = "tools" in body and use_tools
        if request.schema and not may_call_tools:
            if "json_schema" not in lacks:
                shape = {"name": "answer", "schema": dict(request.schema), "strict": True}
                body["response_format"] = {"type": "json_schema", "json_schema": shape}
            elif "json_object" not in lacks:
                body["response_format"] = {"type": "json_object"}
        return body

    def _require_whole_prompt(self, counted: int) -> None:
        # Ollama silently drops what exceeds its window, and a review of unread code must not count.
        # No tokenizer packs two words into a token, so a count that low proves the cut.
        words = sum(len(re.findall(r"\w+", message["content"])) for message in self._messages)
        if _SMALLEST_WINDOW <= counted < words / 2:
            raise ModelError(
                f"{self._spec} read only {counted} tokens of a longer prompt. Widen the server's context "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH), or set `context-tokens` to match it.",
                "overflow",
                maybe_billed=True,
            )

    def _go_without(self, feature: str, *, billed: bool) -> ModelError:
        self._service.lacks.add(feature)
        message = f"{self._spec} does not support {feature}. The next request goes without."
        return ModelError(message, "transient", retry_after=0, maybe_billed=billed)


def _refused_feature(error: ModelError, body: Json) -> str | None:
    """What the error blames, among what `body` used, so that going without it changes the request."""
    # OpenRouter refuses a feature with 404, and llama.cpp with 500.
    if error.status not in (400, 404, 422, 500, 501) or error.kind == "overflow":
        return None
    words = error.message.replace(body["model"], "").lower()
    tools = "tools" in body and re.search(r"tool|function", words)
    shape = "response_format" in body and re.search(
        r"response.?format|json.(?:schema|object|mode)|mime", words
    )
    if "max_tokens" in body and "max_tokens" in words and re.search(r"unsupported|not supported", words):
        return "max_tokens"
    if tools and shape:
        return "tools with a format"
    if shape:
        return "json_schema" if body["response_format"]["type"] == "json_schema" else "json_object"
    if tools:
        return "tool_choice" if "tool_choice" in body and re.search(r"tool.choice", words) else "tools"
    return None
