"""What a model's tokens cost."""

import math
from typing import Protocol

_MANY = 10**7
_PRICED_PROVIDERS = {
    "openai": "openai",
    "openai-responses": "openai",
    "azure": "azure",
    "anthropic": "anthropic",
    "gemini": "google",
    "mistral": "mistral",
}


class Price(Protocol):
    def __call__(self, read: int, written: int, cached: int = 0, cache_writes: int = 0) -> float:
        """Dollars. `cached` and `cache_writes` are among the tokens that were `read`."""


def flat_price(input_per_million: float, output_per_million: float) -> Price:
    def price(read: int, written: int, cached: int = 0, cache_writes: int = 0) -> float:
        return (read * input_per_million + written * output_per_million) / 1e6

    return price


def listed_price(provider: str, model: str) -> Price | None:
    if provider in ("local", "ollama", "trained"):
        return flat_price(0, 0)
    if not (service := _PRICED_PROVIDERS.get(provider) or provider.partition("pydantic-ai:")[2]):
        return None
    import genai_prices

    def looked_up(read: int, written: int, cached: int = 0, cache_writes: int = 0) -> float:
        usage = genai_prices.Usage(
            input_tokens=read,
            output_tokens=written,
            cache_read_tokens=cached or None,
            cache_write_tokens=cache_writes or None,
        )
        found = genai_prices.calc_price(usage, model, provider_id=service)
        return float(found.total_price)

    try:
        flat = flat_price(1000 * looked_up(1000, 0), 1000 * looked_up(0, 1000))
    except LookupError:
        return None
    is_flat = math.isclose(flat(_MANY, _MANY), looked_up(_MANY, _MANY))

    def price(read: int, written: int, cached: int = 0, cache_writes: int = 0) -> float:
        cached = min(cached, read)
        cache_writes = min(cache_writes, read - cached)
        # A look-up costs a fifth of a call's CPU, so it is kept for the prices that need one.
        is_plain = is_flat and not (cached or cache_writes)
        return (flat if is_plain else looked_up)(read, written, cached, cache_writes)

    return price
