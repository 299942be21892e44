"""Every provider, by the name that stands before the colon in a model's name."""

from dataclasses import dataclass

from pr_debate.models.base import ModelSpec


@dataclass(frozen=True)
class Provider:
    can_search: bool = False
    can_cache: bool = False
    embedded: bool = False


PROVIDERS = {
    "anthropic": Provider(can_search=True, can_cache=True),
    "openai": Provider(can_search=True, can_cache=True),
    "compatible": Provider(),
    "local": Provider(embedded=True),
}


def of(spec: ModelSpec) -> Provider:
    return PROVIDERS[spec.provider]
