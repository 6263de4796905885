"""What a user's environment gives us for one conversation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ali_agent.errors import InputError

__all__ = ["World"]


@dataclass(frozen=True)
class World:
    """The data behind an agent for one conversation. An environment is a function that returns or yields one:

        def library():
            db = load_fixture()
            yield ali_agent.World(state=lambda: db, target=make_agent(db))

    `state` returns JSON-like data, and is read before and after each turn. `target` is an agent that works on
    this world's data alone, and `tools` are such functions for a bare model. With neither, `--target` is
    used, one conversation at a time. `alter(path, value)` changes one value, such as the one at
    `["loans", "L-551", "fee"]`, when no record suits a test. It is needed only if `state` returns a copy.
    """

    state: Callable[[], Any]
    target: Any = None
    tools: Any = None
    alter: Callable[[Sequence[str | int], Any], object] | None = None

    def __post_init__(self) -> None:
        if not callable(self.state):
            raise InputError("A World's `state` is a function that returns the data: state=lambda: db.")
