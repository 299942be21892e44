"""Chooses who debates and who judges, and connects to them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, cast, get_args

from pr_debate.errors import UsageError
from pr_debate.models import local, prices, transport
from pr_debate.models.anthropic import AnthropicModel
from pr_debate.models.base import Model, ModelSpec, Provider
from pr_debate.models.compatible import CompatibleModel
from pr_debate.models.endpoints import MissingKeys, borrows_openai, endpoint, has_key
from pr_debate.models.families import family
from pr_debate.models.openai import OpenAIModel
from pr_debate.settings import Settings, nearest

__all__ = ["Lineup", "MissingKeys", "choose", "connect", "preload"]

_Role = Literal["debater", "judge"]

# In order of preference.
_HOSTED: dict[_Role, dict[str, str]] = {
    "debater": {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.2-sol"},
    "judge": {"openai": "gpt-6.2-sol", "anthropic": "claude-opus-5-5"},
}
_EMBEDDED: dict[_Role, tuple[str, ...]] = {
    "debater": (local.DEFAULT_DEBATER, local.DEFAULT_JUDGE),
    "judge": (local.DEFAULT_JUDGE, local.DEFAULT_DEBATER),
}
# For a model whose window is not listed.
_CONTEXT_TOKENS = {
    "anthropic": 200_000,
    "openai": 128_000,
    "compatible": 32_768,
    "local": local.CONTEXT_TOKENS,
}


@dataclass(frozen=True)
class Lineup:
    debaters: tuple[ModelSpec, ...]
    judge: ModelSpec | None  # None where a person judges
    same_family: bool  # the judge shares a debater's family, by leave of `allow-same-family`


def choose(
    settings: Settings, environ: Mapping[str, str], *, embedded_fallback: bool, need_keys: bool = True
) -> Lineup:
    """The models of a run: those that the settings name, and defaults for the rest. Loads no SDK."""
    judge_name = (settings.judge or "").strip()
    human = judge_name.lower() == "human"
    debaters = [_spec(name, "debater", settings) for name in settings.debater]
    judges = [_spec(judge_name, "judge", settings)] if judge_name and not human else []
    named = debaters + judges
    if need_keys:
        _check_access(named, environ)

    def default(role: _Role, rivals: Sequence[ModelSpec]) -> ModelSpec:
        names = _candidates(role, named, environ, embedded_fallback, need_keys)
        taken = {rival.family for rival in rivals}
        # With no other family at hand, a rival's own model stands in, for the family rule to decide on.
        options = [*(_spec(name, role, settings) for name in names), *rivals]
        if not options:
            raise MissingKeys(
                "No model key is set. Set ANTHROPIC_API_KEY and OPENAI_API_KEY, "
                "or name other models with `debater` and `judge`."
            )
        return min(options, key=lambda spec: spec.family in taken)

    debaters = debaters or [default("debater", judges)]
    if not human:
        judges = judges or [default("judge", debaters)]
    kin = [debater for debater in debaters for judge in judges if debater.family == judge.family]
    if kin and not settings.allow_same_family:
        raise UsageError(_one_family(kin[0], judges[0], environ))
    if need_keys:
        _check_access(debaters + judges, environ)
    return Lineup(tuple(debaters), judges[0] if judges else None, bool(kin))


def connect(
    spec: ModelSpec, settings: Settings, environ: Mapping[str, str], notify: Callable[[str], None]
) -> Model:
    """A hosted model costs nothing until its first call. An embedded one is fetched and loaded here."""
    if spec.provider == "local":
        local.require_extra()
        from pr_debate.models.local.cache import model_file
        from pr_debate.models.local.runtime import LocalModel

        return LocalModel(spec, model_file(spec.name, environ, notify))
    line = transport.Transport(spec, endpoint(spec.provider, environ))
    if spec.provider == "anthropic":
        return AnthropicModel(spec, line, settings.effort)
    if spec.provider == "openai":
        return OpenAIModel(spec, line, settings.effort)
    return CompatibleModel(spec, line)


def preload(settings: Settings, environ: Mapping[str, str]) -> None:
    """For a debate that is sure to come. The judge's SDK can wait, since a clean change never needs it."""
    with suppress(UsageError):  # planning the debate reports it
        first = choose(settings, environ, embedded_fallback=False).debaters[0]
        if first.provider != "local":
            transport.preload(first.provider)


def _spec(text: str, role: _Role, settings: Settings) -> ModelSpec:
    provider, colon, name = (part.strip() for part in text.partition(":"))
    provider = provider.lower()
    if not colon or not name:
        raise UsageError(
            f"`{role}`: `{text}` is not PROVIDER:NAME. Write a model such as `anthropic:claude-sonnet-5-5`."
        )
    if provider not in get_args(Provider):
        raise UsageError(f"`{role}`: unknown provider `{provider}`; {nearest(provider, get_args(Provider))}")
    lineage = family(provider, name, settings.families)
    window = settings.context_tokens or prices.context_window(provider, name) or _CONTEXT_TOKENS[provider]
    return ModelSpec(
        provider=cast(Provider, provider),
        name=local.portable_name(name) if provider == "local" else name,
        family=lineage,
        context_tokens=window,
        small=provider == "local",
    )


def _candidates(
    role: _Role, named: Sequence[ModelSpec], environ: Mapping[str, str], embedded: bool, need_keys: bool
) -> list[str]:
    """The default models that could fill `role`, best first."""
    # Where the OpenAI variables lead to a compatible server, they do not lead to GPT.
    borrowed = borrows_openai(environ) and any(spec.provider == "compatible" for spec in named)
    hosted = {p: f"{p}:{name}" for p, name in _HOSTED[role].items() if not (borrowed and p == "openai")}
    keyed = [name for provider, name in hosted.items() if has_key(provider, environ)]
    if embedded and not keyed and all(spec.provider == "local" for spec in named):
        return list(_EMBEDDED[role])
    return keyed if need_keys else [*keyed, *hosted.values()]


def _check_access(specs: Sequence[ModelSpec], environ: Mapping[str, str]) -> None:
    for spec in specs:
        if spec.provider == "local":
            local.require_extra()
        else:
            endpoint(spec.provider, environ)


def _one_family(debater: ModelSpec, judge: ModelSpec, environ: Mapping[str, str]) -> str:
    others = {"ANTHROPIC_API_KEY": ("anthropic", "claude"), "OPENAI_API_KEY": ("openai", "gpt")}
    keys = [
        key for key, (p, lineage) in others.items() if lineage != judge.family and not has_key(p, environ)
    ]
    second_key = f"add a second key ({' or '.join(keys)}) or " if keys else ""
    return (
        f"The judge must be of another family than every debater, but `{judge}` and `{debater}` are both "
        f"{judge.family}. Either {second_key}name a `judge` of another family, "
        "or set `allow-same-family`, which every report then shows."
    )
