"""Web search through Tavily."""

import os
from typing import Any

from ali_agent.errors import InputError, RunStopped
from ali_agent.sources.documents import Page
from ali_agent.text import shorten

MAX_QUERY = 400
MAX_RESULTS = 20
MAX_PAGE = 50_000  # Characters that are read of each result.


def check_search(query: str) -> str:
    """Refuses a search that cannot work, and gives the key. With none, the client would search keyless."""
    if not query.strip():
        raise InputError("The query is empty. Name a topic, such as 'Singapore rules for train passengers'.")
    if len(query) > MAX_QUERY:
        raise InputError(f"The query is too long: {len(query):,} characters, and Tavily takes {MAX_QUERY}.")
    key = os.environ.get("TAVILY_API_KEY", "").strip()
    if not key:
        raise InputError("Web search needs a Tavily key. Set TAVILY_API_KEY, in the environment or in .env.")
    if not (key.isascii() and key.isprintable()):
        raise InputError("TAVILY_API_KEY holds characters that no key has. Copy it again.")
    return key


def web_search(query: str, max_results: int = 5, timeout: float = 120) -> list[Page]:
    """Search the web for a topic, and give the address and text of each page found."""
    key = check_search(query)

    from tavily import TavilyClient, errors

    def detail(error: Exception) -> str:
        return shorten(str(error).replace(key, "[key]"), 200)

    try:
        with TavilyClient(key, api_base_url=os.environ.get("ALI_AGENT_TAVILY_URL")) as client:
            answer = client.search(
                query, max_results=max_results, include_raw_content="text", timeout=timeout
            )
    except errors.InvalidAPIKeyError:
        raise InputError("Tavily rejected the key. Check TAVILY_API_KEY.") from None
    except errors.BadRequestError as error:
        raise InputError(f"Tavily rejected the query ({detail(error)}). Reword it.") from None
    except errors.ForbiddenError as error:
        raise RunStopped(
            f"Tavily's quota is spent, or the plan forbids this ({detail(error)}). Raise the plan's limit."
        ) from None
    except errors.UsageLimitExceededError as error:
        raise RunStopped(f"Tavily's rate limit or quota was reached ({detail(error)}). Try later.") from None
    except errors.TimeoutError:
        raise RunStopped(
            f"The search timed out after {timeout:g} s. Try again, or raise --timeout."
        ) from None
    except (OSError, ValueError, AttributeError) as error:  # No connection, a fault, or no JSON object.
        raise RunStopped(
            f"The search failed ({detail(error)}). Check the connection and try again."
        ) from None

    results = answer["results"] if isinstance(answer.get("results"), list) else []
    pages = [page for result in results[:max_results] if (page := _page(result))]
    if not pages:
        raise InputError(f"The search for {shorten(query, 80)!r} gave no results with text. Try other words.")
    return pages


def _page(result: Any) -> Page | None:
    if not isinstance(result, dict) or not isinstance(result.get("url"), str):
        return None
    text = result.get("raw_content") or result.get("content")
    if not isinstance(text, str) or not text.strip():
        return None
    if len(text) > MAX_PAGE:  # Cut between sentences: half a rule may say something else.
        text = text[: max(text.rfind(end, 0, MAX_PAGE) for end in ("\n", ". ", "。")) + 1 or MAX_PAGE]
    return Page(location=shorten(result["url"], 2000), page=None, text=text)
