"""Any server that speaks Chat Completions: Ollama, vLLM, OpenRouter, Gemini."""

import json
import re
from functools import partial
from typing import Literal

from pr_debate.models.base import ModelError, ModelSpec, Reply, Request, Usage
from pr_debate.models.chat import ChatConversation, read_completion
from pr_debate.models.failures import ServiceError
from pr_debate.models.transport import Json, Transport

Feature = Literal[
    "max_completion_tokens", "tools with a format", "json_schema", "json_object", "tool_choice", "tools"
]

_SMALLEST_WINDOW = 2_000


class CompatibleModel:
    """Asks for everything at first, and from then on leaves out what the server has refused."""

    can_cache = False  # a server that caches does so unasked

    def __init__(self, spec: ModelSpec, transport: Transport) -> None:
        self.spec = spec
        self._transport = transport
        self._lacks: set[Feature] = set()

    def open(self, request: Request) -> ChatConversation:
        system = request.system
        if request.schema:
            # Many servers ignore the format, or enforce it without showing it to the model.
            system += f"\n\nAnswer with one JSON object of this schema:\n{json.dumps(dict(request.schema))}"
        return ChatConversation(
            system.strip(), request.prefix, request.prompt, partial(self._complete, request)
        )

    def warm(self, request: Request, timeout: float | None) -> Usage:
        return Usage()

    def _complete(
        self, request: Request, messages: list[Json], limit: int, timeout: float | None, use_tools: bool
    ) -> tuple[Reply, Json]:
        body = self._body(request, messages, limit, use_tools)
        try:
            reply, message = self._transport.post(
                "/chat/completions", body, timeout, partial(self._read, body)
            )
        except ServiceError as error:
            feature = _refused_feature(error, body)
            if feature is None:
                raise
            raise self._go_without(feature, billed=False) from error
        if reply.tool_calls and "tool_choice" in body:
            raise self._go_without("tool_choice", billed=True)
        return reply, message

    def _body(self, request: Request, messages: list[Json], limit: int, use_tools: bool) -> Json:
        lacks = self._lacks.copy()
        limit_key = "max_tokens" if "max_completion_tokens" in lacks else "max_completion_tokens"
        body: Json = {"model": self.spec.name, "messages": messages, limit_key: limit}
        can_forbid = not lacks & {"tool_choice", "tools with a format"}
        if request.tools and "tools" not in lacks and (use_tools or can_forbid):
            functions = [
                {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
                for tool in request.tools
            ]
            body["tools"] = [{"type": "function", "function": function} for function in functions]
            if not use_tools:
                body["tool_choice"] = "none"
        if request.schema and not ("tools" in body and "tools with a format" in lacks):
            if "json_schema" not in lacks:
                shape = {"name": "answer", "schema": dict(request.schema), "strict": True}
                body["response_format"] = {"type": "json_schema", "json_schema": shape}
            elif "json_object" not in lacks:
                body["response_format"] = {"type": "json_object"}
        return body

    def _read(self, body: Json, answer: Json) -> tuple[Reply, Json]:
        # Ollama silently drops what exceeds its window, and a review of unread code must not count.
        # No tokenizer packs two words into a token, so a count that low proves the cut.
        read = (answer.get("usage") or {}).get("prompt_tokens") or 0
        words = sum(len(re.findall(r"\w+", message["content"])) for message in body["messages"])
        if _SMALLEST_WINDOW <= read < words / 2:
            raise ModelError(
                f"{self.spec} read only {read} tokens of a longer prompt. Widen the server's context "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH), or set `context-tokens` to match it.",
                "overflow",
                maybe_billed=True,
            )
        return read_completion(self.spec, body, answer)

    def _go_without(self, feature: Feature, *, billed: bool) -> ModelError:
        self._lacks.add(feature)
        message = f"{self.spec} does not support {feature}. The next request goes without."
        return ModelError(message, "transient", retry_after=0, maybe_billed=billed)


def _refused_feature(error: ServiceError, body: Json) -> Feature | None:
    """What the error blames, among what `body` used, so that going without it changes the request."""
    # OpenRouter refuses a feature with 404, and llama.cpp with 500.
    if error.status not in (400, 404, 422, 500, 501) or error.kind == "overflow":
        return None
    words = error.detail.replace(body["model"], "").lower()
    tools = "tools" in body and re.search(r"tool|function", words)
    shape = "response_format" in body and re.search(
        r"response.?format|json.(?:schema|object|mode)|mime", words
    )
    if "max_completion_tokens" in body and "max_completion_tokens" in words:
        return "max_completion_tokens"
    if tools and shape:
        return "tools with a format"
    if shape:
        return "json_schema" if body["response_format"]["type"] == "json_schema" else "json_object"
    if tools:
        return "tool_choice" if "tool_choice" in body and re.search(r"tool.choice", words) else "tools"
    return None
