"""What a provider is, and which there are. Each is a module of this package with a `PROVIDER`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from pr_debate.models.base import Environ, Model, ModelSpec, Notify

NAMES = ("anthropic", "openai", "compatible", "local")


@dataclass(frozen=True)
class Provider:
    credentials: Callable[[Environ], Any]  # raises what is missing; loads no SDK and calls nobody
    connect: Callable[[ModelSpec, str, Any, Notify], Model]  # takes the effort and the credentials
    context_tokens: int  # for a model whose window is not listed
    sdk: str | None = None
    has_prices: bool = False  # in genai-prices, under its name
    can_search: bool = False
    can_cache: bool = False  # when asked to; other servers may cache unasked
    embedded: bool = False  # runs on this machine's CPU, for free


def named(name: str) -> Provider:
    provider: Provider = import_module(f"pr_debate.models.{name}").PROVIDER
    return provider


def of(spec: ModelSpec) -> Provider:
    return named(spec.provider)
