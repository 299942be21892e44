import pytest

from pr_debate.models.base import ModelSpec, Usage
from pr_debate.models.prices import caveat, context_window, cost, priced
from pr_debate.settings import Price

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


@pytest.mark.parametrize("model", [spec("anthropic", "claude-next"), spec("compatible", "gpt-oss-20b")])
def test_a_model_with_no_known_price_is_counted_in_tokens(model):
    assert cost(model, USAGE) is None
    assert (priced(model, USAGE).cost_usd, priced(model, USAGE).unpriced_tokens) == (0, 101_000)


@pytest.mark.parametrize(
    ("provider", "name", "usd"),
    [
        ("bedrock", "global.anthropic.claude-sonnet-5-5", 10),
        ("bedrock", "eu.anthropic.claude-sonnet-5-5", 11),
        ("bedrock", "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-5-5", 11),
        ("bedrock", "openai.gpt-oss-120b-1:0", 0.6),
        ("vertex", "claude-haiku-4-5@20251001", 5),
        ("vertex", "google/gemini-3-pro-preview", 12),
        ("foundry", "claude-opus-5-5", 20),
        ("azure", "gpt-6.2-sol", 10),
        ("compatible", "anthropic/claude-sonnet-5.5", 10),
        ("compatible", "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", 5),
        ("compatible", "openai/gpt-6.2-sol", 10),
        ("compatible", "deepseek-r1:8b", None),
        ("compatible", "gemma-3-27b-it", None),
        ("compatible", "marco-o1", None),
    ],
)
def test_a_million_output_tokens_are_priced_by_the_clouds_id_or_else_by_the_makers_list(provider, name, usd):
    thousand = cost(spec(provider, name), Usage(output_tokens=1_000))
    assert thousand == (usd and pytest.approx(usd / 1_000))


def test_a_declared_model_and_a_given_price_count():
    deployment = spec("azure", "prod").model_copy(update={"declared": "gpt-6.2-sol"})
    assert (cost(deployment, USAGE), caveat(deployment)) == (cost(spec("openai", "gpt-6.2-sol"), USAGE), None)
    assert context_window(deployment) > 1_000_000
    agreed = deployment.model_copy(update={"price": Price(input=1, output=5, cached=0.05)})
    assert cost(agreed, USAGE) == pytest.approx(cost(deployment, USAGE) / 2)


def test_an_embedded_model_is_free():
    assert priced(spec("local", "a.gguf"), USAGE) == USAGE
