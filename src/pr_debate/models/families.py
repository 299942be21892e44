"""Tells a model's lineage from its name, whoever hosts it."""

import re
from collections.abc import Mapping

from pr_debate.errors import UsageError

# Each pattern starts at a word boundary, so that `ollama` is no Llama and `dolphin` no Phi.
_LINEAGES = {
    "claude": r"claude",
    "gpt": r"(?:chat)?gpt-?(?:\d(?!all)|oss)|codex|(?:^|(?<=^ft:)|(?<=openai\.))o\d(?![a-z\d])",
    "gemini": r"gemini|(?:code|med|pali)?gemma",
    "llama": r"(?:code|tiny)?llama",
    "qwen": r"(?:code)?qwen|qwq",
    "mistral": r"(?:mis|mix|codes|devs|magis|minis|pix)tral",
    "deepseek": r"deepseek",
    "granite": r"granite",
    "smollm": r"smollm",
    "phi": r"phi(?![a-z])",
    "grok": r"grok",
    "glm": r"(?:chat)?glm",
    "kimi": r"kimi",
    "minimax": r"minimax",
    "command": r"command-?[ar](?![a-z])",
    "nova": r"amazon\.nova",
    "olmo": r"olmo",
    "starcoder": r"starcoder",
}
# A family declared under its maker's name is still that family.
_MAKERS = {
    "anthropic": "claude",
    "openai": "gpt",
    "google": "gemini",
    "meta": "llama",
    "alibaba": "qwen",
    "ibm": "granite",
    "microsoft": "phi",
}


def family(provider: str, name: str, declared: Mapping[str, str], model: str = "") -> str:
    """The family of the name, or of the `model` behind it. `declared` decides where none or several show."""
    shown = _lineages(name.rpartition("/")[2])
    if behind := _lineages(model.rpartition("/")[2]):
        if shown and not set(shown) & set(behind):
            raise UsageError(f"`{provider}:{name}` names another family than `{model}`. Mend one of them.")
        shown = behind
    claim = _claim(provider, name, declared)
    if claim is None and len(shown) == 1:
        return shown[0]
    if claim is None:
        cause = f"could be of the family {' or '.join(shown)}" if shown else "is of no known family"
        raise UsageError(
            f"`{provider}:{name}` {cause}, so the judge's independence cannot be checked. "
            f"Declare it with `--family {name}=FAMILY` or the `families` setting, "
            f"or name the model behind it, as in `{provider}:{name}=MODEL`."
        )
    if shown and claim not in shown:
        raise UsageError(
            f"`{provider}:{name}` is of the family {' or '.join(shown)} and cannot be declared `{claim}`. "
            "Mend `families`; to let a judge share the debaters' family, set `allow-same-family`."
        )
    return claim


def has_open_weights(name: str) -> bool:
    """Whether a model of the `gpt` or `gemini` family is one that anybody may host."""
    return bool(re.search(r"gpt-?oss|gemma", name.lower()))


def _lineages(name: str) -> list[str]:
    return [key for key, words in _LINEAGES.items() if re.search(rf"(?<![a-z])(?:{words})", name.lower())]


def _claim(provider: str, name: str, declared: Mapping[str, str]) -> str | None:
    claims = {model.lower(): claim.lower() for model, claim in declared.items()}
    claim = claims.get(f"{provider}:{name}".lower()) or claims.get(name.lower())
    if not claim:
        return None
    return _MAKERS.get(claim) or next(iter(_lineages(claim)), claim)
