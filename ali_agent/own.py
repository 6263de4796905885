"""Calls a strategy or a judge that a user wrote, and says clearly what is wrong with it."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ali_agent.errors import AliAgentError, InputError, ModelError
from ali_agent.models import imported, redact
from ali_agent.text import shorten

__all__ = ["OwnCode", "instance_named"]

Answer = TypeVar("Answer", bound=BaseModel)


def instance_named(spec: str, flag: str) -> Any:
    """What `spec` names. A class is called with no arguments."""
    found = imported(spec)
    try:
        return found() if inspect.isclass(found) else found
    except Exception as error:  # noqa: BLE001 - A user's code can raise anything.
        raise InputError(f"{flag} {spec} cannot be made: {_told(error)}. Name an instance of it.") from None


class OwnCode:
    """A function that takes `arguments` in order, and those of `optional` that its signature names."""

    def __init__(self, function: Any, name: str, arguments: Sequence[str], optional: Sequence[str]) -> None:
        self._function, self._name = function, name
        try:
            signature = inspect.signature(function)
            self._optional = [each for each in optional if each in signature.parameters]
            signature.bind(*arguments, **dict.fromkeys(self._optional))
        except (TypeError, ValueError):
            raise InputError(
                f"{name} must take ({', '.join(arguments)}). It may also take {' and '.join(optional)}."
            ) from None
        if inspect.iscoroutinefunction(function):
            raise InputError(f"{name} must be an ordinary function, not an async one.")

    def takes(self, name: str) -> bool:
        return name in self._optional

    def __call__(self, *arguments: object, **optional: object) -> Any:
        """It gets copies, so it cannot change the run's records. Its failure makes the case an `error`."""
        try:
            named = {name: optional[name] for name in self._optional}
            return self._function(*copy.deepcopy(arguments), **copy.deepcopy(named))
        except AliAgentError:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 - A user's code can raise anything.
            raise ModelError(f"{self._name} raised {_told(error)}") from None

    def read(self, shape: type[Answer], returned: object, advice: str) -> Answer:
        try:
            return shape.model_validate(returned)
        except ValidationError:
            raise ModelError(
                redact(f"{self._name} returned {shorten(repr(returned), 100)}. {advice}")
            ) from None


def _told(error: BaseException) -> str:
    return redact(f"{type(error).__name__}: {shorten(str(error), 200)}")
