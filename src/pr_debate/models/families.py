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


def family(provider: str, name: str, declared: Mapping[str, str]) -> str:
    """The family that the name shows. `declared` decides where it shows none, or several."""
    shown = _lineages(name.rpartition("/")[2])
    claim = _claim(provider, name, declared)
    if claim is None and len(shown) == 1:
        return shown[0]
    if claim is None:
        cause = f"could be of the family {' or '.join(shown)}" if shown else "is of no known family"
        raise UsageError(
            f"`{provider}:{name}` {cause}, so the judge's independence cannot be checked. "
            f"Declare it with `--family {name}=FAMILY` or the `families` setting."
        )
    if shown and claim not in shown:
        raise UsageError(
            f"`{provider}:{name}` is of the family {' or '.join(shown)} and cannot be declared `{claim}`. "
            "Mend `families`; to let a judge share the debaters' family, set `allow-same-family`."
        )
    return claim


def _lineages(name: str) -> list[str]:
    return [key for key, words in _LINEAGES.items() if re.search(rf"(?<![a-z])(?:{words})", name.lower())]


def _claim(provider: str, name: str, declared: Mapping[str, str]) -> str | None:
    claims = {model.lower(): claim.lower() for model, claim in declared.items()}
    claim = claims.get(f"{provider}:{name}".lower()) or claims.get(name.lower())
    if not claim:
        return None
    return _MAKERS.get(claim) or next(iter(_lineages(claim)), claim)
