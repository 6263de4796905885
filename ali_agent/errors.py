"""The failures that the product expects. Each message says what went wrong and how to fix it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

__all__ = [
    "AliAgentError",
    "GateFailed",
    "InputError",
    "ModelError",
    "PromptTooLong",
    "RunStopped",
    "first_problem",
]


class AliAgentError(RuntimeError):
    """Base class. The command line prints the message alone and exits with `exit_status`.

    It is a RuntimeError because the LangGraph server hides the messages of other exceptions from Studio.
    """

    exit_status = 3


class GateFailed(AliAgentError, AssertionError):
    """A gate was set, and the run did not pass it. Nothing else gives exit status 1."""

    exit_status = 1


class InputError(AliAgentError):
    """A flag, setting, file or model name cannot be used."""

    exit_status = 2


class ModelError(AliAgentError):
    """One call failed for good. Its case ends as `error`, and the other cases go on."""


class PromptTooLong(ModelError):
    """The prompt does not fit the model's context. Prompts are never cut to fit."""


class RunStopped(AliAgentError):
    """No case can go on (a budget, a spent quota, a rejected key, a full disk). The run can be resumed."""


def first_problem(error: "ValidationError", whole: str = "") -> str:
    """Such as "attempts.0.scenario: Field required.". `whole` names the place if the fault is in no field."""
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or whole}: {first['msg']}."
