"""A customer that the user wrote, which `--customer python:module:attribute` names."""

from pydantic import BaseModel, ConfigDict, Field

from ali_agent.conversations.customers import Leave, Say, View
from ali_agent.conversations.transcript import said
from ali_agent.errors import InputError, ModelError
from ali_agent.own import OwnCode, instance_named
from ali_agent.screening import forbidden

__all__ = ["OwnCustomer"]

_ADVICE = "Return the next message, None to leave, or a dict of `message` and perhaps `agrees` or `back_to`."


class _Move(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    message: str = Field(pattern=r"\S")
    agrees: bool | None = None
    back_to: int | None = Field(default=None, ge=0)


class OwnCustomer:
    """The user's code is a function of the brief and the messages, or an object whose `speak` is one."""

    def __init__(self, spec: str) -> None:
        found = instance_named(spec, "--customer")
        self._name, speak = f"--customer {spec}", getattr(found, "speak", found)
        if not callable(speak):
            raise InputError(f"{self._name} must be a function, or an object with a `speak` method.")
        self._speak = OwnCode(speak, self._name, ("brief", "messages"), ("left", "can_go_back"))

    def speak(self, view: View) -> Say | Leave:
        heard = [m for m in view.transcript if m["role"] == "user" or said([m])]  # A customer sees no tools.
        messages = [{"role": message["role"], "content": message["content"]} for message in heard]
        returned = self._speak(view.brief, messages, left=view.left, can_go_back=view.can_go_back)
        if returned is None and view.transcript:
            return Leave()
        move = self._speak.read(
            _Move, {"message": returned} if isinstance(returned, str) else returned, _ADVICE
        )
        if forbidden(move.message) or forbidden(f"{view.brief.request}\n{move.message}"):
            raise ModelError(f"{self._name} wrote a message that the screen does not let through.")
        if move.back_to is not None and not (view.can_go_back and move.back_to < len(view.moves)):
            raise ModelError(f"{self._name} cannot go back there. Give it a `can_go_back` parameter.")
        if not view.left and move.back_to is None:
            return Leave("unconfirmed")
        return Say(
            move.message, "say" if move.agrees is None else "yes" if move.agrees else "no", move.back_to
        )
