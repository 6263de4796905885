"""Works out, from its parameters or its input schema, how a user's code takes a conversation."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models.json_data import parse_json
from ali_agent.models.messages import as_prompt, as_sent, earlier_and_newest, has_replied
from ali_agent.models.sessions import Session
from ali_agent.models.types import Message, Request

_ID_NAMES = ("conversation_id", "session_id", "thread_id")
_HISTORY_NAMES = ("history", "chat_history")
_PROMPT_NAMES = ("input", "question", "query", "prompt", "message")


class FunctionInputs:
    """The first parameter gets the messages or the prompt. The others are filled by their names."""

    def __init__(self, function: Any) -> None:
        self._takes_messages, others = _takes_messages(function), _parameters(function)[1:]
        named = [each for each in others if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
        self._required = {each.name for each in named if each.default is each.empty}
        known = (*_ID_NAMES, *_HISTORY_NAMES, "facts", "tools")
        self._names = {each.name for each in named if each.name in known}
        if unknown := sorted(self._required - self._names):
            raise InputError(
                f"Its parameter `{unknown[0]}` needs a default. We fill only: {', '.join(known)}."
            )
        self.takes_id, self.takes_tools = bool(self._names & set(_ID_NAMES)), "tools" in self._names

    def of(self, request: Request, session: Session) -> tuple[Any, dict[str, Any]]:
        earlier, newest = earlier_and_newest(request.messages)
        values: dict[str, Any] = {"facts": request.facts, "tools": list(request.tools)}
        values |= dict.fromkeys(_ID_NAMES, session.id)
        # A default stands unless we have something to put in its place, so a first turn is one prompt.
        takes_history = bool((self._names if has_replied(earlier) else self._required) & set(_HISTORY_NAMES))
        values |= dict.fromkeys(_HISTORY_NAMES, as_sent(earlier) if takes_history else [])
        others = {name: values[name] for name in self._names if values[name] or name in self._required}
        if self._takes_messages:
            return as_sent(request.messages), others
        return as_prompt(newest if takes_history else session.unheard(request)), others


class RunnableInputs:
    """The one argument of a runnable or a graph."""

    def __init__(self, schema: Mapping[str, Any], runnable: Any = None) -> None:
        if "$ref" in schema:  # A schema that is a TypedDict may be given by reference.
            schema = {**schema, **schema["$defs"][schema["$ref"].rpartition("/")[2]]}
        self._fields: Mapping[str, Any] = schema.get("properties", {})
        self._required = schema.get("required", [])
        # The field that takes the earlier messages, where there is one beside the prompt's.
        self.history = next((name for name in _HISTORY_NAMES if name in self._fields), None)
        self._prompt = None if "messages" in self._fields else self._prompt_field()
        first = getattr(runnable, "first", runnable)
        function = getattr(first, "func", None) or getattr(first, "afunc", None)
        is_chat_model = "HumanMessage" in schema.get("$defs", {})  # Or a chain that starts with one.
        self._takes_list = is_chat_model or _takes_messages(function)

    def of(self, messages: Sequence[Message], facts: str, *, with_history: bool = True) -> Any:
        if not self._fields:
            return as_sent(messages) if self._takes_list else as_prompt(messages)
        argument: dict[str, Any] = {}
        if self._prompt is None:
            argument["messages"] = as_sent(messages)
        elif self.history and with_history:
            earlier, newest = earlier_and_newest(messages)
            argument |= {self._prompt: as_prompt(newest), self.history: as_sent(earlier)}
        else:
            argument[self._prompt] = as_prompt(messages)
        if "facts" in self._fields and (facts or "facts" in self._required):
            argument["facts"] = _typed(facts, self._fields["facts"])
        return argument

    def _prompt_field(self) -> str | None:
        fields = [name for name in self._fields if name not in ("facts", self.history)]
        required = [name for name in fields if name in self._required]
        inputs = (
            [name for name in fields if name in _PROMPT_NAMES] or required or fields or list(self._fields)
        )
        if len(inputs) > 1:
            raise InputError(f"It takes several inputs ({', '.join(inputs)}). Wrap it in a function of one.")
        return inputs[0] if inputs else None


def _typed(facts: str, schema: Mapping[str, Any]) -> Any:
    """Facts are text. A field that is declared as a dict gets them decoded, if they are JSON."""
    if schema.get("type") == "object":
        with suppress(ValueError):
            return parse_json(facts or "{}")
    return facts


def _takes_messages(function: Any) -> bool:
    return [each.name for each in _parameters(function)[:1]] == ["messages"]


def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # Not every callable has a signature.
        return []
