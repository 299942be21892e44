import pytest

from pr_debate.models.base import ModelSpec, Usage
from pr_debate.models.prices import cost, priced

USAGE = Usage(input_tokens=100_000, cached_tokens=50_000, cache_write_tokens=40_000, output_tokens=1_000)


def spec(provider, name):
    return ModelSpec(provider=provider, name=name, family="any", context_tokens=8_000)


@pytest.mark.parametrize("model", [spec("anthropic", "claude-sonnet-5-5"), spec("openai", "gpt-6.2-sol")])
def test_each_kind_of_token_and_each_search_has_its_price(model):
    tokens = (10_000 * 2 + 50_000 * 0.1 + 40_000 * 2.5 + 1_000 * 10) / 1e6
    assert cost(model, USAGE) == pytest.approx(tokens)
    assert priced(model, USAGE + Usage(searches=3)).cost_usd == pytest.approx(tokens + 0.03)


def test_counts_that_do_not_add_up_are_still_priced():
    assert cost(spec("openai", "gpt-4o"), Usage(input_tokens=1, cached_tokens=9, searches=1)) > 0


@pytest.mark.parametrize("model", [spec("anthropic", "claude-next"), spec("compatible", "gpt-6.2-sol")])
def test_a_model_with_no_known_price_is_counted_in_tokens(model):
    assert cost(model, USAGE) is None
    assert (priced(model, USAGE).cost_usd, priced(model, USAGE).unpriced_tokens) == (0, 101_000)


def test_an_embedded_model_is_free():
    assert priced(spec("local", "a.gguf"), USAGE) == USAGE
