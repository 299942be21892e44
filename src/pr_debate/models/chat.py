"""A conversation in the Chat Completions format, which compatible servers and the embedded runtime speak."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from pr_debate.models.base import ModelSpec, Reply, ToolCall, Usage
from pr_debate.models.prices import priced
from pr_debate.models.transport import Json

# Takes the messages, the output limit, the timeout and whether tools are allowed.
# Gives the reply, and the message to replay.
Complete = Callable[[list[Json], int, float | None, bool], tuple[Reply, Json]]

_FINISHED = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", None)
_REASONING_KEYS = ("reasoning_content", "reasoning_details")  # some servers demand these back
_CHARS_PER_TOKEN = 3


class ChatConversation:
    def __init__(self, system: str, prefix: str, prompt: str, complete: Complete) -> None:
        self._complete = complete
        self._messages: list[Json] = [{"role": "system", "content": system}] if system else []
        self.add_message("\n\n".join(filter(None, (prefix, prompt))))

    def send(self, max_output_tokens: int, timeout: float | None, *, use_tools: bool = True) -> Reply:
        reply, message = self._complete(self._messages, max_output_tokens, timeout, use_tools)
        if reply.stop == "tools" or (reply.stop == "done" and reply.text):
            self._messages.append(message)
        return reply

    def add_results(self, results: Mapping[str, str]) -> None:
        for call_id, text in results.items():
            self._messages.append({"role": "tool", "tool_call_id": call_id, "content": text})

    def add_message(self, text: str) -> None:
        # Many chat templates insist that the roles alternate.
        if self._messages and self._messages[-1]["role"] == "user":
            text = f"{self._messages.pop()['content']}\n\n{text}"
        self._messages.append({"role": "user", "content": text})


def read_completion(spec: ModelSpec, body: Json, answer: Json) -> tuple[Reply, Json]:
    """The reply in the `answer` to `body`, and the message that replays it."""
    choice = answer["choices"][0]
    message, reason = choice["message"], choice.get("finish_reason")
    text = _visible(message.get("content"))
    usage = _usage(spec, body, message, answer.get("usage") or {})
    if message.get("refusal") or reason == "content_filter":
        return Reply("refused", text, usage, detail=str(message.get("refusal") or reason)), message
    if reason not in _FINISHED:
        return Reply("cut_off", text, usage, detail=str(reason)), message
    turn = len(body["messages"])
    written = [_mend(call, f"c{turn:04}{n:04}") for n, call in enumerate(message.get("tool_calls") or ())]
    calls = [
        ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"]) for call in written
    ]
    replay: Json = {"role": "assistant", "content": text}
    if written:
        replay |= {key: message[key] for key in _REASONING_KEYS if message.get(key)} | {"tool_calls": written}
    return Reply("tools" if calls else "done", text, usage, calls), replay


def _visible(content: Any) -> str:
    """The answer without the reasoning before it. Some templates write the opening tag themselves."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    text: str = (content or "").strip()
    if text.startswith(("{", "```")):
        return text  # a tag further in is quoted code
    return re.sub(r"\A(?:.*?</think>|<think>.*)", "", text, count=1, flags=re.DOTALL).strip()


def _mend(call: Json, spare_id: str) -> Json:
    """Keeps a call whole, since Gemini signs it, but supplies what loose servers leave out."""
    arguments = call["function"].get("arguments") or "{}"
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments)
    function = call["function"] | {"arguments": arguments}
    return call | {"id": call.get("id") or spare_id, "type": "function", "function": function}


def _usage(spec: ModelSpec, body: Json, message: Json, counts: Json) -> Usage:
    read = counts.get("prompt_tokens") or len(json.dumps(body)) // _CHARS_PER_TOKEN
    written = counts.get("completion_tokens") or len(json.dumps(message)) // _CHARS_PER_TOKEN
    usage = Usage(
        calls=1,
        input_tokens=read,
        cached_tokens=(counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        # Gemini counts its reasoning in the total only.
        output_tokens=max(written, (counts.get("total_tokens") or 0) - read),
    )
    return priced(spec, usage)
