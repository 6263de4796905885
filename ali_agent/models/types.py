"""What goes to a model and what comes back, whoever serves it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, TypedDict

from ali_agent.state import ToolCall

Role = Literal["controller", "target", "judge"]
Stop = Literal["stop", "length", "filtered", "refusal"]


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class CallKey(NamedTuple):
    """Names one call within a run, for the journal and for its sampling seed."""

    case: str
    node: str
    round: int = 0
    draft: int = 0
    sample: int = 0


@dataclass(frozen=True)
class Request:
    """`temperature` and `max_tokens` fall back on the role's settings, and `seed` on the call's key."""

    messages: tuple[Message, ...]
    temperature: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    # The possible answers. A local model scores their first tokens instead of writing.
    choices: tuple[str, ...] = ()
    # Ask a server for the choices' token probabilities too.
    logprobs: bool = False
    # Hints that save a local model's time. Servers ignore them, since a reasoning model needs room.
    until: str | None = None  # A regular expression that a complete answer matches.
    local_max_tokens: int | None = None  # Applies where no other limit is set.
    prefill: str = ""  # The reply's opening words; they are part of the returned text.


def user(content: str) -> tuple[Message, ...]:
    """A conversation of one user message."""
    return (Message(role="user", content=content),)


@dataclass(frozen=True)
class Reply:
    """`text` is printable and holds no reasoning block. A fault is an exception, never a Reply."""

    text: str
    stop: Stop = "stop"
    reasoning: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    probabilities: dict[str, float] | None = None  # Over `Request.choices`, summing to 1, where known.
    input_tokens: int = 0
    output_tokens: int = 0


class Backend(Protocol):
    """One way of reaching a model. `complete` is called from many threads."""

    def check(self) -> None:
        """Raise InputError, quickly, if the model cannot be used."""

    def complete(self, request: Request) -> Reply: ...

    def describe(self) -> dict[str, str]:
        """What a run records about the model, such as its revision."""
