"""What a model's tokens cost: the user's price, or genai-prices' list price. It is never guessed."""

from collections.abc import Callable, Mapping

from ali_agent.errors import InputError
from ali_agent.models.types import Source, Tokens
from ali_agent.settings import Settings

Price = Callable[[Tokens], float]  # Of one call, in US dollars.


def price_of(source: Source, settings: Settings) -> Price | None:
    provider, name = source.provider, source.name
    own = settings.prices.get(source.spec) or settings.prices.get(name)
    if own is not None:
        return _own_price(own)
    if provider == "hf":
        return lambda tokens: 0.0
    if provider == "langchain":
        provider, _, name = name.partition(":")
    elif provider not in ("openai", "azure"):
        return None
    return _list_price(name, provider, None if provider == "azure" else source.url)


def _own_price(own: Mapping[str, float]) -> Price:
    if set(own) - {"cache_read", "cache_write"} != {"input", "output"} or min(own.values()) < 0:
        raise InputError(
            "Its price needs `input` and `output`, in dollars a million tokens, and may have "
            "`cache_read` and `cache_write`."
        )

    def price(tokens: Tokens) -> float:
        fresh = tokens.input - tokens.cache_read - tokens.cache_write
        counts = tokens._replace(input=fresh)._asdict()
        return sum(count * own.get(kind, own["input"]) for kind, count in counts.items()) / 1e6

    return price


def _list_price(name: str, provider: str, url: str | None) -> Price | None:
    """At another address, only that host's own prices count."""
    from genai_prices import Usage, calc_price

    def price(tokens: Tokens) -> float:
        usage = Usage(**{f"{kind}_tokens": count for kind, count in tokens._asdict().items()})
        if url:
            return float(calc_price(usage, name, provider_api_url=url).total_price)
        return float(calc_price(usage, name, provider_id=provider).total_price)

    try:
        price(Tokens(1, 1))
    except LookupError:
        return None
    return price
