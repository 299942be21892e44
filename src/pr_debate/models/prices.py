"""What calls cost and how much a model can read, from the data that genai-prices bundles."""

from functools import cache
from typing import TYPE_CHECKING

from pr_debate.models import providers
from pr_debate.models.base import ModelSpec, Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def cost(spec: ModelSpec, usage: Usage) -> float | None:
    """The USD price of one call, or None if it is unknown. Price calls singly: long prompts cost more."""
    if providers.of(spec).embedded:
        return 0.0
    listing = _listing(spec.provider, spec.name)
    if listing is None:
        return None
    import genai_prices

    # A gateway may count cached tokens apart from the input, which genai-prices refuses.
    counts = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cached_tokens + usage.cache_write_tokens),
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
        web_searches=usage.searches,
    )
    return float(listing.model.calc_price(counts, listing.provider).total_price)


def priced(spec: ModelSpec, usage: Usage) -> Usage:
    """One call's usage with `cost_usd` or `unpriced_tokens` filled in."""
    price = cost(spec, usage)
    if price is None:
        return usage.model_copy(update={"unpriced_tokens": usage.input_tokens + usage.output_tokens})
    return usage.model_copy(update={"cost_usd": price})


def context_window(provider: str, name: str) -> int | None:
    listing = _listing(provider, name)
    return listing.model.context_window if listing else None


@cache
def _listing(provider: str, name: str) -> "PriceCalculation | None":
    if not providers.named(provider).has_prices:
        return None
    import genai_prices

    try:
        listing = genai_prices.calc_price(genai_prices.Usage(output_tokens=1), name, provider_id=provider)
    except LookupError:
        return None
    # An entry without a price would otherwise escape both the cost limit and the token limit.
    return listing if listing.total_price else None
