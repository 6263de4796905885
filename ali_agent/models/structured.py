"""Asks a capable model for an answer in a schema, so that no pattern has to read its prose."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ali_agent.errors import ModelError, first_problem
from ali_agent.models.json_data import json_in
from ali_agent.models.model import Model
from ali_agent.models.types import CallKey, Message, Reply, Request, user

__all__ = ["MOST_TRIES", "BadAnswer", "answer_in"]

MOST_TRIES = 2
_MOST_OPENINGS = 100  # Of JSON objects that are looked at for a second answer.
Answer = TypeVar("Answer", bound=BaseModel)


class BadAnswer(ModelError):
    """The model gave no answer that fits the schema, even when it was told what was wrong."""


def answer_in(
    schema: type[Answer], model: Model, prompt: str, key: CallKey, *, temperature: float | None = None
) -> Answer:
    """The schema is spelled out in the prompt too, because many servers accept one and then ignore it."""
    shape = _shape_of(schema)
    asked = f"{prompt}\n\nAnswer with one JSON object that fits this schema.\n{json.dumps(shape)}"
    request, problem = Request(user(asked), temperature=temperature, schema=shape), ""
    for number in range(MOST_TRIES):
        reply = model.call(request, key._replace(node=f"{key.node}/again") if number else key)
        try:
            return _read(schema, reply)
        except ValueError as error:
            problem = str(error)
        said = Message(role="assistant", content=reply.text or "(nothing)")
        again = user(f"That answer cannot be used: {problem} Answer again, with the JSON object alone.")
        request = replace(request, messages=(*request.messages, said, *again))
    raise BadAnswer(f"The {model.role}'s answer could not be read: {problem}")


@cache
def _shape_of(schema: type[BaseModel]) -> dict[str, Any]:
    """Pydantic builds it anew each time, which takes up to a millisecond. It is shared: never edit it."""
    return schema.model_json_schema()


def _read(schema: type[Answer], reply: Reply) -> Answer:
    if reply.stop != "stop":
        raise ValueError("it was cut off." if reply.stop == "length" else "the model declined to give it.")
    if (data := json_in(reply.text)) is None:
        raise ValueError("it holds no JSON.")
    if len(_objects_that_fit(schema, reply.text)) > 1:
        raise ValueError("it holds several different answers.")
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise ValueError(first_problem(error, "the object")) from None


def _objects_that_fit(schema: type[BaseModel], text: str) -> set[str]:
    found, end, decoder = set(), 0, json.JSONDecoder(strict=False)
    for _ in range(_MOST_OPENINGS):
        if (start := text.find("{", end)) < 0:
            break
        end = start + 1
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(text, start)
            found.add(schema.model_validate(value).model_dump_json())
    return found
