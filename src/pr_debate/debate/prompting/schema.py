"""An answer type as the closed JSON Schema that every provider enforces, and the way back."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import ValidationError

from pr_debate.debate.answers import Answer, Challenge, Ruling

Json = dict[str, Any]

# Small models ramble until they are cut off, so their grammar bounds every string and list.
_COMPACT_CHARS = {"argument": 360, "reasoning": 360, "overview": 360, "notes": 360, "consequence": 240}
_COMPACT_LINE = 160
_COMPACT_SENTENCE = 30  # or it may stop after the words that it was told to begin with
_COMPACT_ITEMS = {"citations": 1, "findings": 1, "key_arguments": 1, "duplicates": 1}
_COMPACT_LEAST_ITEMS = {"citations": 1, "ids": 2}
_COMPACT_CONFIDENCE = [0.3, 0.5, 0.7, 0.9]
# Offered words of the court, a small model picks the same one whatever it has just reasoned. So it
# answers a plain question, in place of this field and for these values.
_PLAIN_FIELD = "can_happen"
_PLAIN_ANSWERS: dict[type[Answer], tuple[str, dict[str, str]]] = {
    Challenge: ("position", {"yes": "stands", "no": "refuted"}),
    Ruling: ("status", {"yes": "confirmed", "no": "rejected"}),
}


class Unusable(Exception):
    """The message tells the model what was wrong with its answer."""


@dataclass(frozen=True)
class Shape:
    """What one turn must return."""

    kind: type[Answer]
    compact: bool = False
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the values that a field may take
    sections: Sequence[str] = ()
    least_options: int = 0
    most_options: int = 0

    def schema(self, quotable: Mapping[str, Sequence[str]] | None = None) -> Json:
        """`quotable` holds choices for the fields of a quotation, which only a grammar needs."""
        source = _pydantic_schema(self.kind)
        choices = {**self.choices, **(quotable or {})}
        if self.compact and self.kind in _PLAIN_ANSWERS:
            name, meanings = _PLAIN_ANSWERS[self.kind]
            fields = {
                _PLAIN_FIELD if key == name else key: node for key, node in source["properties"].items()
            }
            source = source | {"properties": fields, "required": [*source["required"], _PLAIN_FIELD]}
            choices[_PLAIN_FIELD] = list(meanings)
        return self._close(source, "", source.get("$defs", {}), choices)

    def _close(self, node: Json, name: str, defs: Json, choices: Mapping[str, Sequence[str]]) -> Json:
        closed = {"description": node["description"]} if "description" in node and name else {}
        if "$ref" in node:
            return self._close(defs[node["$ref"].rpartition("/")[2]], "", defs, choices) | closed
        if node.get("type") == "array":
            items = self._close({**node["items"]}, name, defs, choices)
            return closed | {"type": "array", "items": items} | self._item_bounds(name)
        if name in choices:
            return closed | {"type": "string", "enum": list(choices[name])}
        if "anyOf" in node:
            return closed | {"anyOf": [self._close(option, name, defs, choices) for option in node["anyOf"]]}
        if node["type"] == "object":
            bullets = {"type": "array", "items": {"type": "string"}}
            fields = node.get("properties") or dict.fromkeys(self.sections, bullets)
            kept = {
                key: self._close(value, key, defs, choices)
                for key, value in fields.items()
                if "properties" not in node or self._keeps(key, key in node.get("required", ()))
            }
            if self.compact and "citations" in kept:
                # Offered lines before it has reasoned, a small model takes the first.
                first = next((key for key in kept if key in _COMPACT_CHARS), "citations")
                kept = {first: kept[first]} | kept
            return closed | {
                "type": "object",
                "properties": kept,
                "required": list(kept),
                "additionalProperties": False,
            }
        closed |= {key: node[key] for key in ("type", "enum") if key in node}
        if self.compact and node["type"] == "string" and "enum" not in node:
            least = _COMPACT_SENTENCE if name in _COMPACT_CHARS else 3
            return closed | {"minLength": least, "maxLength": _COMPACT_CHARS.get(name, _COMPACT_LINE)}
        return closed | ({"enum": _COMPACT_CONFIDENCE} if self.compact and name == "confidence" else {})

    def _keeps(self, name: str, required: bool) -> bool:
        optional = {"kind": False, "choice": name in self.choices, "sections": bool(self.sections)}
        return optional.get(name, required or not self.compact)

    def _item_bounds(self, name: str) -> Json:
        if not self.compact:
            return {}
        if name == "options":
            return {"minItems": self.least_options, "maxItems": self.most_options}
        return {
            "minItems": _COMPACT_LEAST_ITEMS.get(name, 0),
            "maxItems": _COMPACT_ITEMS.get(name, 2 + (name == "ids")),
        }

    def read(self, text: str) -> Answer:
        data = _find_object(text)
        data = _whole_sentences(data, "") if self.compact else data
        data.pop("kind", None)
        if self.compact and self.kind in _PLAIN_ANSWERS:
            name, meanings = _PLAIN_ANSWERS[self.kind]
            data[name] = meanings.get(str(data.pop(_PLAIN_FIELD, None)))
        if "choice" not in self.choices:
            data.pop("choice", None)
        for name, allowed in self.choices.items():
            # A list of addressees is only a courtesy; a single choice must be one of those offered.
            if name != "to":
                given = str(data.get(name)).strip().casefold()
                data[name] = next((option for option in allowed if option.casefold() == given), None)
                if data[name] is None:
                    raise Unusable(f"`{name}` must be one of: {', '.join(allowed)}")
        try:
            answer = self.kind.model_validate(data)
        except ValidationError as error:
            problems = (f"`{'.'.join(map(str, p['loc']))}`: {p['msg']}" for p in error.errors()[:3])
            raise Unusable(f"the answer does not fit the schema ({'; '.join(problems)})") from error
        if (
            self.most_options
            and not self.least_options <= len(getattr(answer, "options", ())) <= self.most_options
        ):
            raise Unusable(f"give from {self.least_options} to {self.most_options} distinct options")
        return answer


def _whole_sentences(value: Any, name: str) -> Any:
    """Drops the part of a sentence at which the grammar cut a string off."""
    if isinstance(value, dict):
        return {key: _whole_sentences(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_sentences(item, name) for item in value]
    if not isinstance(value, str) or name in ("path", "quote"):
        return value
    if len(value) < _COMPACT_CHARS.get(name, _COMPACT_LINE):
        return value
    sentences = re.match(r".*[.!?](?=\s)", value, re.DOTALL)
    return sentences[0] if sentences else f"{value.rpartition(' ')[0]}..."


@cache
def _pydantic_schema(kind: type[Answer]) -> Json:
    return kind.model_json_schema()


def _find_object(text: str) -> Json:
    """The JSON object in an answer, which may be fenced or have a sentence around it."""
    if not text.strip():
        raise Unusable("the answer was empty")
    fenced = re.search(r"^```(?:json)?\s*\n(?=\{)", text, re.MULTILINE)
    start = fenced.end() if fenced and not text.lstrip().startswith("{") else text.find("{")
    try:
        data, _ = json.JSONDecoder(strict=False).raw_decode(text, max(start, 0))
        # Half of a surrogate pair could be neither stored nor printed.
        data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise Unusable("the answer was not a JSON object")
    return data
