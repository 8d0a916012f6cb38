"""What a model's tokens cost."""

import math
from collections.abc import Callable

# (input tokens, output tokens) -> dollars
Price = Callable[[int, int], float]

_MANY = 10**7
_PRICED_PROVIDERS = {
    "openai": "openai",
    "anthropic": "anthropic",
    "gemini": "google",
    "mistral": "mistral",
}


def flat_price(input_per_million: float, output_per_million: float) -> Price:
    return lambda read, written: (read * input_per_million + written * output_per_million) / 1e6


def listed_price(provider: str, model: str) -> Price | None:
    if provider in ("local", "ollama", "trained"):
        return flat_price(0, 0)
    if provider not in _PRICED_PROVIDERS:
        return None
    import genai_prices

    def price(read: int, written: int) -> float:
        usage = genai_prices.Usage(input_tokens=read, output_tokens=written)
        found = genai_prices.calc_price(usage, model, provider_id=_PRICED_PROVIDERS[provider])
        return float(found.total_price)

    try:
        flat = flat_price(1000 * price(1000, 0), 1000 * price(0, 1000))
    except LookupError:
        return None
    # A look-up costs a fifth of a call's CPU, so it is kept for prices that change with length.
    return flat if math.isclose(flat(_MANY, _MANY), price(_MANY, _MANY)) else price
