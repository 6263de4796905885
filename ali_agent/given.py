"""Turns the parts that a user hands over, as objects or by name, into the specs that settings hold."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models import imported
from ali_agent.models.objects import spec_of
from ali_agent.settings import OWN_JUDGE, ROLES

__all__ = ["as_specs"]

_PARTS = (*ROLES, "strategy", "customer", "check", "env")


def as_specs(options: Mapping[str, Any]) -> dict[str, Any]:
    """It imports a `python:` judge, so never give it a stored run's settings."""
    named = dict(options)
    if isinstance(named.get("judge"), list | tuple):
        named["judge"], *named["panel"] = named["judge"] or [None]
    named |= {name: spec_of(named[name]) for name in _PARTS if named.get(name) is not None}
    if named.get("judge"):
        named["judge"] = _judge_spec(named["judge"])
    if isinstance(named.get("panel"), list | tuple):
        named["panel"] = [_judge_spec(spec_of(judge)) for judge in named["panel"]]
    return named


def _judge_spec(spec: str) -> str:
    """Something with a `judge` method gives verdicts itself. Anything else is a model, and is sent prompts.

    The stored spec records which it is, so that a report can tell without importing it.
    """
    with suppress(InputError):  # It is taken for a model, whose check says what is wrong if it is needed.
        if spec.startswith("python:") and callable(getattr(imported(spec), "judge", None)):
            return OWN_JUDGE + spec.removeprefix("python:")
    return spec
