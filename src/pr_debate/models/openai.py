"""GPT, through the Responses API."""

import re
from collections.abc import Mapping, Sequence

from pr_debate.models.base import ModelSpec, Reply, Request, ToolCall, Usage, WebSource
from pr_debate.models.prices import priced
from pr_debate.models.transport import Json, Transport

_PATH = "/responses"
_LEAST_OUTPUT = 16  # the API refuses a lower limit
# A failed response has a code where a refused request has a status.
_STATUSES = {"server_error": 500, "rate_limit_exceeded": 429}


class OpenAIModel:
    can_cache = True

    def __init__(self, spec: ModelSpec, transport: Transport, effort: str) -> None:
        self.spec = spec
        self._transport = transport
        number = re.search(r"gpt-(\d{1,2})(?:\.(\d+))?(?!\d)", spec.name.replace("gpt-35", "gpt-3.5"))
        version = (int(number[1]), int(number[2] or 0)) if number else (0, 0)
        reasons = (version >= (5, 0) and "-chat" not in spec.name) or re.match(r"o\d|gpt-oss", spec.name)
        self._effort = effort if reasons else None
        self._has_breakpoints = version >= (5, 6)  # older models cache any repeated start by themselves

    def open(self, request: Request) -> "_Conversation":
        opening = self._opening(request, request.prompt)
        return _Conversation(self.spec, self._transport, self._fixed_part(request), opening)

    def warm(self, request: Request, timeout: float | None) -> Usage:
        body = self._fixed_part(request)
        body |= {"input": self._opening(request, "Wait for the task."), "max_output_tokens": _LEAST_OUTPUT}
        if self._has_breakpoints:
            body["prompt_cache_options"] = {"mode": "explicit", "prewarm": True}
        return self._transport.post(_PATH, body, timeout, lambda answer: _usage(self.spec, answer))

    def _opening(self, request: Request, prompt: str) -> list[Json]:
        cached = {"prompt_cache_breakpoint": {"mode": "explicit"}} if self._has_breakpoints else {}
        messages: list[Json] = [
            {"role": "developer", "content": _text(request.system, cached)},
            {"role": "user", "content": _text(request.prefix, cached) + _text(prompt, {})},
        ]
        return [message for message in messages if message["content"]]

    def _fixed_part(self, request: Request) -> Json:
        """What every call of a conversation repeats: a change to any of it misses the cache."""
        body: Json = {"model": self.spec.name, "store": False}
        if self._effort:
            body |= {"reasoning": {"effort": self._effort}, "include": ["reasoning.encrypted_content"]}
        if request.schema:
            shape = {"type": "json_schema", "name": "answer", "schema": dict(request.schema), "strict": True}
            body["text"] = {"format": shape}
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": dict(tool.parameters),
                    "strict": True,
                }
                for tool in request.tools
            ]
        if request.web_searches:
            body |= {"tools": [{"type": "web_search"}], "max_tool_calls": request.web_searches}
            body["include"] = [*body.get("include", ()), "web_search_call.action.sources"]
        return body


class _Conversation:
    """The API's implicit cache breakpoint follows the end of the growing history."""

    def __init__(self, spec: ModelSpec, transport: Transport, fixed: Json, opening: list[Json]) -> None:
        self._spec = spec
        self._transport = transport
        self._fixed = fixed
        self._items = opening

    def send(self, max_output_tokens: int, timeout: float | None, *, use_tools: bool = True) -> Reply:
        body = self._fixed | {
            "input": self._items,
            "max_output_tokens": max(max_output_tokens, _LEAST_OUTPUT),
        }
        if "tools" in body and not use_tools:
            body["tool_choice"] = "none"
        return self._transport.post(_PATH, body, timeout, self._receive)

    def add_results(self, results: Mapping[str, str]) -> None:
        for call_id, text in results.items():
            self._items.append({"type": "function_call_output", "call_id": call_id, "output": text})

    def add_message(self, text: str) -> None:
        self._items.append({"role": "user", "content": _text(text, {})})

    def _receive(self, answer: Json) -> Reply:
        if error := answer.get("error"):
            raise self._transport.failure(_STATUSES.get(error.get("code"), 400), error)
        usage, items = _usage(self._spec, answer), answer["output"]
        messages = [item for item in items if item["type"] == "message"]
        parts = [part for item in messages if item.get("phase") != "commentary" for part in item["content"]]
        text = "".join(part["text"] for part in parts if part["type"] == "output_text")
        refusals = [p["refusal"] for item in messages for p in item["content"] if p["type"] == "refusal"]
        if refusals:
            return Reply("refused", text, usage, detail=" ".join(refusals))
        if answer["status"] != "completed":
            reason = str((answer.get("incomplete_details") or {}).get("reason") or answer["status"])
            return Reply("refused" if reason == "content_filter" else "cut_off", text, usage, detail=reason)
        calls = [
            ToolCall(i["call_id"], i["name"], i["arguments"]) for i in items if i["type"] == "function_call"
        ]
        sources = _sources(items, self._items)
        if text.strip() or calls:
            self._items += items
        return Reply("tools" if calls else "done", text, usage, calls, sources)


def _text(text: str, extra: Json) -> list[Json]:
    return [{"type": "input_text", "text": text, **extra}] if text.strip() else []


def _sources(items: Sequence[Json], earlier: Sequence[Json]) -> list[WebSource]:
    """The pages that `items` cite and a search returned. The API quotes none: the citing line stands in."""
    actions = [
        item.get("action") or {}
        for item in (*earlier, *items)
        if item.get("type") == "web_search_call" and item["status"] == "completed"
    ]
    pages = [page for action in actions for page in (action, *(action.get("sources") or ()))]
    returned = {_untracked(page["url"]) for page in pages if page.get("url")}
    titles: dict[str, str] = {}
    passages: dict[str, list[str]] = {}
    for part in (part for item in items if item.get("type") == "message" for part in item["content"]):
        for note in part.get("annotations") or ():
            if note["type"] == "url_citation" and (url := _untracked(note["url"])) in returned:
                text, start = part["text"], note["start_index"]
                titles[url] = note["title"]
                line = text[:start].rstrip().rpartition("\n")[2].strip()
                passages.setdefault(url, []).append(line or text[start : note["end_index"]])
    return [
        WebSource(url, titles[url], "\n".join(dict.fromkeys(p)), quoted=False) for url, p in passages.items()
    ]


def _untracked(url: str) -> str:
    return re.sub(r"[?&]utm_source=(?:openai|chatgpt\.com)(?=#|$)", "", url)


def _usage(spec: ModelSpec, answer: Json) -> Usage:
    counts = answer["usage"]
    details = counts.get("input_tokens_details") or {}
    lookups = [item.get("action") or {} for item in answer["output"] if item["type"] == "web_search_call"]
    usage = Usage(
        calls=1,
        input_tokens=counts["input_tokens"],
        cached_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
        output_tokens=counts["output_tokens"],
        searches=sum(action.get("type", "search") == "search" for action in lookups),
    )
    return priced(spec, usage)
