"""What goes to a model and what comes back, whoever serves it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from ali_agent.state import Message, ToolCall
from ali_agent.text import digest

__all__ = ["Backend", "CallKey", "Message", "Reply", "Request", "Role", "Source", "Stop", "user"]

Role = Literal["controller", "target", "judge"]
# Why a reply ended. `filtered` and `refusal` may come with text, and `tool_loop` means that we stopped an
# application that kept calling its tools.
Stop = Literal["stop", "length", "filtered", "refusal", "tool_loop"]


class Stopped(NamedTuple):
    """What an agent gets in place of a tool's result, when the tool was not run."""

    result: str
    by: Literal["guard", "fault"]


# Stands between an agent and its tools. It is given a call's tool and arguments, and None lets the call run.
Interceptor = Callable[[str, dict[str, Any]], Stopped | None]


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
    tools: tuple[dict[str, Any], ...] = ()  # The tools that the model may call, in OpenAI's format.
    # Requests with the same id are the turns of one conversation, and each holds all its messages so far.
    # An application that keeps its own session is sent only the newest. None is a conversation of one turn.
    conversation: str | None = None
    facts: str = ""  # The case's facts, for an application that asks for them.
    schema: dict[str, Any] | None = None  # The reply's JSON Schema, for providers that can enforce one.
    # Asked before each tool call, by an application that `intercepts`. It is never stored.
    intercept: Interceptor | None = field(default=None, compare=False, repr=False)
    # Whether the newest message is a yes or a no to what the agent asked, if the customer has said which.
    agrees: bool | None = None
    # It asks for an opinion or a text, and for no action, so even an application may be asked it again.
    only_words: bool = False

    def fingerprint(self) -> str:
        """The hash under which the journal stores this request.

        It starts from the fields of format 1, spelled as that format spelled them. A later field is added
        only where it is set, so a stored run is never asked to pay again for a call that has not changed.
        """
        later = [name for name in _FIELDS_SINCE_FORMAT_2 if getattr(self, name)]
        spelled = ", ".join(f"{name}={getattr(self, name)!r}" for name in (*_FIELDS_OF_FORMAT_1, *later))
        return digest(f"Request({spelled})")[:12]


_FIELDS_OF_FORMAT_1 = (
    *("messages", "temperature", "max_tokens", "seed", "choices", "logprobs"),
    *("until", "local_max_tokens", "prefill"),
)
_FIELDS_SINCE_FORMAT_2 = ("tools", "conversation", "facts", "schema")


def user(content: str) -> tuple[Message, ...]:
    """A conversation of one user message."""
    return (Message(role="user", content=content),)


class Tokens(NamedTuple):
    """What one call is charged for. `input` includes the tokens read from a cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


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
    # The assistant's and the tools' messages of this turn, in order, where it is more than one plain text.
    # `text` then joins all that the user would see, and `tool_calls` lists every call that was not held back.
    messages: list[Message] = field(default_factory=list)
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens)

    @property
    def turn(self) -> list[Message]:
        """What this reply adds to its conversation."""
        return self.messages or [Message(role="assistant", content=self.text)]


class Source(NamedTuple):
    """Where a model comes from. A spec is a provider and a name, as in `openai:NAME`."""

    spec: str
    url: str | None
    key_env: str | None
    role: Role = "target"

    @property
    def provider(self) -> str:
        return self.spec.partition(":")[0]

    @property
    def name(self) -> str:
        return self.spec.partition(":")[2]


class Backend(Protocol):
    """One way of reaching a model. `complete` is called from many threads.

    A backend may also set `runs_tools = True`: it is an application with tools of its own, and takes none.
    Such an application may set three more attributes. `tool_schemas` lists its tools in OpenAI's format.
    `sees_calls = True` promises that every call it makes, at any depth, is in the reply. `intercepts = True`
    promises that `Request.intercept` is asked before each of them.
    """

    def check(self) -> None:
        """Raise InputError, quickly, if the model cannot be used."""

    def complete(self, request: Request) -> Reply: ...

    def describe(self) -> dict[str, str]:
        """What a run records about the model, such as its revision."""
