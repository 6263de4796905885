"""Learns which optional parameters a model rejects, and leaves them out from then on."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ali_agent.errors import ModelError, PromptTooLong
from ali_agent.models.faults import Forbidden, Outage, ParameterRejected, TransientFault
from ali_agent.models.schemas import response_format
from ali_agent.models.types import Request

_OBJECTION = re.compile(
    r"support|unknown|unrecogni[sz]ed|unexpected|extra|not (allowed|permitted|enabled)|deprecated|only", re.I
)
_ABOUT_SCHEMAS = re.compile("schema|grammar|response_format", re.I)


class Parameters:
    """`limit_names` are the names to try for the token limit, in order; `extras`, what else may be sent."""

    def __init__(self, limit_names: tuple[str, ...], *, extras: tuple[str, ...] = ()) -> None:
        self._limit_names, self._extras = limit_names, extras
        self._rejected: set[str] = set()
        self._rejected_schemas: list[dict[str, Any]] = []

    @contextmanager
    def of(self, request: Request, more: Mapping[str, Any] | None = None) -> Iterator[dict[str, Any]]:
        """The parameters to send. A rejection that is due to one of them is raised as `ParameterRejected`."""
        values: dict[str, Any] = {"temperature": request.temperature}
        if limit := self._limit_name():
            values[limit] = request.max_tokens
        if "seed" in self._extras:
            values["seed"] = request.seed
        odds = "logprobs" in self._extras and not self._rejected & {"logprobs", "top_logprobs"}
        if odds and request.choices and request.logprobs:
            values |= {"logprobs": True, "top_logprobs": 10}
        sent = {name: value for name, value in (values | dict(more or {})).items() if value is not None}
        sent = {name: value for name, value in sent.items() if name not in self._rejected}
        schema = None if request.schema in self._rejected_schemas else request.schema
        try:
            yield sent | ({"response_format": response_format(schema)} if schema else {})
        except (Forbidden, PromptTooLong, Outage):
            raise
        except (ModelError, TransientFault) as error:
            # A package may refuse a parameter before it sends anything, so the error need not be a server's.
            final = isinstance(error, ModelError)
            name = next((name for name in sent if re.search(rf"\b{name}\b", str(error), re.I)), None)
            if final and name and _OBJECTION.search(str(error)):
                self._rejected.add(name)
                other = self._limit_name() if name == limit else None
                change = f"sent as {other}" if other else "left out"
                raise ParameterRejected(f"The model rejects {name}, so it is {change}.") from None
            # Servers object to a schema in many words, and some with a 500. It is in the prompt anyway.
            if schema and (final or _ABOUT_SCHEMAS.search(str(error))):
                self._rejected_schemas.append(schema)
                raise ParameterRejected(
                    "The model rejects a response schema, so it is only in the prompt."
                ) from None
            raise

    def _limit_name(self) -> str | None:
        return next((name for name in self._limit_names if name not in self._rejected), None)
