"""Asks a user's own server how large a model is, where its name does not say."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import httpx

from ali_agent.errors import InputError
from ali_agent.models.http import certificates, web_address
from ali_agent.settings import Settings
from ali_agent.small.profiles import by_size, size_in
from ali_agent.text import printable
from ali_agent.waiting import say

__all__ = ["with_sizes_asked"]

_SECONDS = 5


def with_sizes_asked(settings: Settings, roles: Collection[str]) -> Settings:
    """The settings, with the profile of each model in `roles` whose server states its size."""
    has_judge = bool(settings.judge) and not settings.classifies
    for role in ("controller", "judge") if has_judge else ("controller",):
        spec, url = getattr(settings, role), getattr(settings, f"{role}_url")
        is_used = role in roles or ("judge" in roles and not has_judge)
        is_known = getattr(settings, f"{role}_profile") or size_in(spec)
        if is_known or not (is_used and url and spec.startswith("openai:")):
            continue
        if size := _served_size(url, spec.removeprefix("openai:")):
            settings = settings.model_copy(update={f"{role}_profile": by_size(size)})
        else:
            say(
                printable(f"Neither the name nor the server of {spec} states its size, so it is asked as a ")
                + f"capable {role}. If it has 10B parameters or fewer, add --{role}-profile small."
            )
    return settings


def _served_size(address: str, name: str) -> float | None:
    """llama.cpp lists a model's parameters, vLLM its repository, and Ollama its size on a page of its own."""
    with suppress(httpx.HTTPError, InputError, ValueError, LookupError, TypeError, AttributeError):
        url = web_address(address)
        path, names = url.path.rstrip("/"), (name, f"{name}:latest")

        def listed(page: str, field: str, key: str) -> Any:
            answer = httpx.get(url.copy_with(path=page), timeout=_SECONDS, verify=certificates())
            entries = answer.json()[field]
            return next(
                (each for each in entries if each[key] in names), entries[0] if len(entries) == 1 else {}
            )

        entry = listed(f"{path}/models", "data", "id")
        if size := (entry.get("meta") or {}).get("n_params") or size_in(entry.get("root") or ""):
            return float(size)
        if ":" in entry["id"]:  # Ollama's names have a tag.
            return size_in(
                listed(f"{path.removesuffix('/v1')}/api/tags", "models", "name")["details"]["parameter_size"]
            )
    return None
