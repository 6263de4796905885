"""What a model's tokens cost: the user's price, or genai-prices' list price. It is never guessed."""

from collections.abc import Callable

from ali_agent.errors import InputError
from ali_agent.models.types import Source
from ali_agent.settings import Settings

Price = Callable[[int, int], float]  # Input and output tokens to US dollars.


def price_of(source: Source, settings: Settings) -> Price | None:
    provider, name = source.provider, source.name
    own = settings.prices.get(source.spec) or settings.prices.get(name)
    if own is not None:
        if set(own) != {"input", "output"} or min(own.values()) < 0:
            raise InputError("Its price needs `input` and `output`, in dollars a million tokens.")
        return lambda read, written: (read * own["input"] + written * own["output"]) / 1e6
    if provider == "hf":
        return lambda read, written: 0.0
    if provider in ("python", "app"):
        return None
    if provider == "langchain":
        provider, _, name = name.partition(":")
    return _list_price(name, provider, None if provider == "azure" else source.url)


def _list_price(name: str, provider: str, url: str | None) -> Price | None:
    """At another address, only that host's own prices count."""
    from genai_prices import Usage, calc_price

    def price(read: int, written: int) -> float:
        usage = Usage(input_tokens=read, output_tokens=written)
        if url:
            return float(calc_price(usage, name, provider_api_url=url).total_price)
        return float(calc_price(usage, name, provider_id=provider).total_price)

    try:
        price(1, 1)
    except LookupError:
        return None
    return price
