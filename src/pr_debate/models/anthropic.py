"""Claude, through the Messages API."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from pr_debate.models.base import ModelSpec, Reply, Request, ToolCall, Usage, WebSource
from pr_debate.models.prices import priced
from pr_debate.models.transport import Json, Transport

_PATH = "/v1/messages"
_CACHED = {"cache_control": {"type": "ephemeral"}}
# Any other reason, such as a full context or a broken schema, leaves an answer that must not be used.
_STOPS: dict[str, Literal["done", "tools", "paused", "refused"]] = {
    "end_turn": "done",
    "stop_sequence": "done",
    "tool_use": "tools",
    "pause_turn": "paused",
    "refusal": "refused",
}


class AnthropicModel:
    can_cache = True

    def __init__(self, spec: ModelSpec, transport: Transport, effort: str) -> None:
        self.spec = spec
        self._transport = transport
        self._effort = effort if _thinks_adaptively(spec.name) else None

    def open(self, request: Request) -> "_Conversation":
        return _Conversation(self.spec, self._transport, self._fixed_part(request), _opening(request))

    def warm(self, request: Request, timeout: float | None) -> Usage:
        opening = _opening(Request(request.system, request.prefix, "Wait for the task."))
        # The API refuses `max_tokens=0` beside an output format, which may be part of what is cached.
        body = self._fixed_part(request) | {"messages": [opening], "max_tokens": 1 if request.schema else 0}
        return self._transport.post(_PATH, body, timeout, lambda answer: _usage(self.spec, answer))

    def _fixed_part(self, request: Request) -> Json:
        """What every call of a conversation repeats: a change would void its cache and its thinking."""
        output: Json = {"effort": self._effort} if self._effort else {}
        if request.schema:
            output["format"] = {"type": "json_schema", "schema": dict(request.schema)}
        tools: list[Json] = [
            {"name": t.name, "description": t.description, "input_schema": dict(t.parameters), "strict": True}
            for t in request.tools
        ]
        if request.web_searches:
            # The oldest version cites without more options, and is the one that Vertex has too.
            tools.append(
                {"type": "web_search_20250305", "name": "web_search", "max_uses": request.web_searches}
            )
        body = {
            "model": self.spec.name,
            "system": _text(request.system, _CACHED),
            "tools": tools,
            "thinking": self._effort and {"type": "adaptive"},
            "output_config": output,
        }
        return {key: value for key, value in body.items() if value}


class _Conversation:
    def __init__(self, spec: ModelSpec, transport: Transport, fixed: Json, opening: Json) -> None:
        self._spec = spec
        self._transport = transport
        self._fixed = fixed
        self._messages = [opening]

    def send(self, max_output_tokens: int, timeout: float | None, *, use_tools: bool = True) -> Reply:
        body = self._fixed | {"messages": _mark_history(self._messages), "max_tokens": max_output_tokens}
        if "tools" in body and not use_tools:
            body["tool_choice"] = {"type": "none"}
        return self._transport.post(_PATH, body, timeout, self._receive)

    def add_results(self, results: Mapping[str, str]) -> None:
        blocks = [
            {"type": "tool_result", "tool_use_id": id_, "content": text} for id_, text in results.items()
        ]
        self._messages.append({"role": "user", "content": blocks})

    def add_message(self, text: str) -> None:
        self._messages.append({"role": "user", "content": _text(text, {})})

    def _receive(self, answer: Json) -> Reply:
        usage = _usage(self._spec, answer)
        # The API sends empty text blocks, but takes none back.
        blocks = [block for block in answer["content"] if block["type"] != "text" or block["text"]]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        stop = _STOPS.get(reason := answer["stop_reason"])
        if stop is None:
            return Reply("cut_off", text, usage, detail=str(reason))
        if stop == "refused":
            details = answer.get("stop_details") or {}
            words = filter(None, (details.get("category"), details.get("explanation")))
            return Reply("refused", text, usage, detail=": ".join(words))
        calls = [
            ToolCall(b["id"], b["name"], json.dumps(b["input"])) for b in blocks if b["type"] == "tool_use"
        ]
        earlier = [block for message in self._messages for block in message["content"]]
        sources = _sources(blocks, earlier)
        if text.strip() or calls or (stop == "paused" and blocks):
            self._messages.append({"role": "assistant", "content": blocks})
        return Reply(
            "tools" if calls else "paused" if stop == "paused" else "done", text, usage, calls, sources
        )


def _thinks_adaptively(name: str) -> bool:
    """Adaptive thinking came with version 4.6; older models refuse it."""
    version = re.search(r"claude-[a-z]+-(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)", name)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (4, 6)


def _text(text: str, extra: Json) -> list[Json]:
    return [{"type": "text", "text": text, **extra}] if text.strip() else []


def _opening(request: Request) -> Json:
    return {"role": "user", "content": _text(request.prefix, _CACHED) + _text(request.prompt, {})}


def _mark_history(messages: Sequence[Json]) -> list[Json]:
    """Spends the last two of four cache breakpoints on the newest user messages.

    The older one finds the previous call's entry however many blocks the step added.
    """
    marked = list(messages)
    for index in [i for i, message in enumerate(messages) if i and message["role"] == "user"][-2:]:
        *blocks, last = messages[index]["content"]
        marked[index] = {"role": "user", "content": [*blocks, last | _CACHED]}
    return marked


def _sources(blocks: Sequence[Json], earlier: Sequence[Json]) -> list[WebSource]:
    """The pages that `blocks` cite and a search returned. A failed search holds an error, and no list."""
    titles = {
        result["url"]: result["title"]
        for block in (*earlier, *blocks)
        if block["type"] == "web_search_tool_result" and isinstance(block["content"], list)
        for result in block["content"]
    }
    passages: dict[str, list[str]] = {}
    for block in blocks:
        for citation in block.get("citations") or ():
            if citation.get("url") in titles:
                passages.setdefault(citation["url"], []).append(citation["cited_text"])
    return [
        WebSource(url, titles[url], "\n".join(dict.fromkeys(p)), quoted=True) for url, p in passages.items()
    ]


def _usage(spec: ModelSpec, answer: Json) -> Usage:
    counts = answer["usage"]
    read, written = counts.get("cache_read_input_tokens") or 0, counts.get("cache_creation_input_tokens") or 0
    usage = Usage(
        calls=1,
        input_tokens=counts["input_tokens"] + read + written,
        cached_tokens=read,
        cache_write_tokens=written,
        output_tokens=counts["output_tokens"],
        searches=(counts.get("server_tool_use") or {}).get("web_search_requests", 0),
    )
    return priced(spec, usage)
