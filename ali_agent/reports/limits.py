"""What a gate asks for, and the result of one of its checks."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from ali_agent.errors import InputError
from ali_agent.state import SEVERITIES, Severity
from ali_agent.statistics import share

_MIN_DECIDED = 0.8


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Limits:
    """The gate's flags. Any one of them sets a gate, and with none there is no gate."""

    fail_above: float | None = None
    fail_over_flagging_above: float | None = None
    fail_on: Severity | None = None
    fail_on_regression: bool | None = None
    max_regressed: int | None = None
    min_decided: float | None = None
    min_cases: int | None = None
    min_coverage: float | None = None

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> Self:
        """From the command line's flags or from keyword arguments. Other keys are ignored."""
        given = {field.name: flags.get(field.name) for field in fields(cls)}
        given["fail_on_regression"] = given["fail_on_regression"] or None
        for name in ("fail_above", "fail_over_flagging_above", "min_decided", "min_coverage"):
            try:
                given[name] = None if given[name] is None else share(str(given[name]))
            except ValueError as error:
                raise InputError(f"{name}: {error}") from None
        for name in ("max_regressed", "min_cases"):
            if given[name] is not None and not str(given[name]).isdecimal():
                raise InputError(f"{name}: {given[name]!r} is not a whole number.")
            given[name] = given[name] and int(str(given[name]))
        if given["fail_on"] not in (None, *SEVERITIES):
            raise InputError(f"fail_on: {given['fail_on']!r} is not one of {', '.join(SEVERITIES)}.")
        return cls(**given)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __bool__(self) -> bool:
        return bool(self.given())

    def enough(self, name: str, part: float, counts: str = "") -> Check:
        """Whether `part` of something is as much as --min-decided asks for."""
        least = _MIN_DECIDED if self.min_decided is None else self.min_decided
        return Check(name, part >= least and part > 0, f"{part:.1%}{counts}; --min-decided is {least:.1%}")
