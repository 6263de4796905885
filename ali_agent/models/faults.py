"""The kinds of failure, by what each means for a call, a case or the run.

In a message, `--ROLE-` becomes the flag of the model's role, such as `--target-`.
"""

from collections.abc import Sequence

from ali_agent.errors import ModelError, RunStopped
from ali_agent.models.credentials import redact
from ali_agent.models.types import Message, Reply, Stop
from ali_agent.text import shorten


class TransientFault(Exception):
    """Another try may succeed. `wait` is what the server asked for, and `spent` what it charged for."""

    def __init__(self, message: str, wait: float | None = None, spent: Reply | None = None) -> None:
        super().__init__(message)
        self.wait, self.spent = wait, spent


class TimedOut(TransientFault):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"No reply came within {seconds:g} s. Raise --timeout if the model is just slow.")


class Outage(TransientFault):
    """If it lasts, and no other call gets through meanwhile, the run stops."""


class Unreachable(Outage):
    pass


class Throttled(Outage):
    pass


class NoAnswer(Exception):
    """An HTTP error that stands for an empty reply, which ended for the reason `stop`."""

    stop: Stop = "length"


class Blocked(NoAnswer):
    """A content filter turned the prompt down."""

    stop: Stop = "filtered"


class KeyRefused(RunStopped):
    pass


class Rejected(ModelError):
    """The server will not take this request as it stands."""


class Forbidden(Rejected):
    """Either the key may not use the model, or a firewall dislikes this one prompt."""


class ParameterRejected(Exception):
    """A rejected parameter has been dropped or renamed, so the call can be made again at once."""


class SessionLost(ModelError):
    """An application's session ended with an earlier process. The conversation has to start again."""


class SessionBroken(SessionLost):
    """An application's session holds other messages than those of the conversation."""


class TurnFailed(ModelError):
    """An application failed in a turn in which it may have acted. `messages` is what it was seen to do first.

    The turn must never be sent again in the same world.
    """

    def __init__(self, message: str, messages: Sequence[Message] = ()) -> None:
        super().__init__(message)
        self.messages = list(messages)


def failed_turn(fault: Exception, messages: Sequence[Message] = ()) -> TurnFailed:
    """What any fault becomes once the application may have acted."""
    again = " The turn may have had effects, so it was not sent again." * isinstance(fault, TransientFault)
    return TurnFailed(f"{str(fault).rstrip('.: ')}.{again}", messages)


def excerpt(text: str) -> str:
    """A short line of what a server said. Keys go first, or the cut could leave half of one."""
    return shorten(redact(text)[:4000], 300)
