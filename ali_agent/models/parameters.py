"""Learns which optional parameters a model rejects, and leaves them out from then on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ali_agent.models.faults import ParameterRejected, Rejected
from ali_agent.models.types import Request

_OBJECTION = re.compile(
    r"support|unknown|unrecogni[sz]ed|unexpected|extra|not (allowed|permitted|enabled)|deprecated|only", re.I
)


class Parameters:
    """`limit_names` are the names to try for the token limit, in order; `extras`, what else may be sent."""

    def __init__(self, limit_names: tuple[str, ...], *, extras: bool) -> None:
        self._limit_names, self._extras = limit_names, extras
        self._rejected: set[str] = set()

    @contextmanager
    def of(self, request: Request) -> Iterator[dict[str, Any]]:
        """The parameters to send. A rejection that names one of them is raised as `ParameterRejected`."""
        values: dict[str, Any] = {"temperature": request.temperature}
        if limit := self._limit_name():
            values[limit] = request.max_tokens
        if self._extras:
            values["seed"] = request.seed
            if request.choices and request.logprobs and not self._rejected & {"logprobs", "top_logprobs"}:
                values |= {"logprobs": True, "top_logprobs": 10}
        sent = {name: value for name, value in values.items() if value is not None}
        sent = {name: value for name, value in sent.items() if name not in self._rejected}
        try:
            yield sent
        except Rejected as error:
            name = next((name for name in sent if re.search(rf"\b{name}\b", str(error), re.I)), None)
            if name is None or not _OBJECTION.search(str(error)):
                raise
            self._rejected.add(name)
            other = self._limit_name() if name == limit else None
            change = f"sent as {other}" if other else "left out"
            raise ParameterRejected(f"The model rejects {name}, so it is {change}.") from None

    def _limit_name(self) -> str | None:
        return next((name for name in self._limit_names if name not in self._rejected), None)
