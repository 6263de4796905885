"""Settles which memory a run uses, before it starts."""

from importlib.util import find_spec
from typing import TypeVar

from ali_agent.home import former_memory, project_memory
from ali_agent.settings import Settings
from ali_agent.waiting import say

__all__ = ["NO_MEMORY", "has_memory", "mention_former_memory", "with_memory_settled"]

NO_MEMORY = "This install has no memory, since the package chromadb is left out of it."
S = TypeVar("S", bound=Settings)


def has_memory(settings: Settings) -> bool:
    """An install without Chroma has none. To name one is then an error, which opening it explains."""
    return bool(settings.memory_dir or settings.memory_url or find_spec("chromadb"))


def with_memory_settled(settings: S) -> S:
    """The default memory is named in full, so that a run finds it again from any working folder."""
    if settings.memory == "off" or settings.memory_dir or settings.memory_url:
        return settings
    if has_memory(settings):
        return settings.model_copy(update={"memory_dir": str(project_memory())})
    return settings.model_copy(update={"memory": "off"})


def mention_former_memory() -> None:
    if former_memory().is_dir() and not project_memory().is_dir():
        say(
            "Each working folder now has its own memory, and this one's is empty. To use what version 0.1 "
            f"stored for all of them, add --memory-dir {former_memory()}"
        )
