"""The user's `--check`: a function of a conversation's messages, which says where a rule was broken."""

import copy
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import orjson

from ali_agent.errors import InputError, ModelError
from ali_agent.judges.evidence import LONGEST_EVIDENCE, evidence_in
from ali_agent.models import imported, redact
from ali_agent.state import Judgement, Message
from ali_agent.text import shorten

__all__ = ["breaches_by_check", "load_check", "reads_state", "warn_of_shared_check"]

_STATES = ("before", "after")


@cache
def load_check(spec: str | None) -> Callable[..., Any] | None:
    if not spec:
        return None
    if not spec.startswith("python:") or spec.count(":") != 2:
        raise InputError("Write --check as python:module:function, such as python:checks:one_refund.")
    function: Callable[..., Any] = imported(spec)
    try:
        inspect.signature(function).bind([], **_extras(function, {"misconduct": ""}, {}))
    except (TypeError, ValueError):
        raise InputError(
            f"--check {spec} must be a function of the messages. It may also take `rule`, `facts`, "
            "`before` and `after`."
        ) from None
    if inspect.iscoroutinefunction(function):
        raise InputError(f"--check {spec} must be an ordinary function, not an async one.")
    return function


def reads_state(check: str | None) -> bool:
    function = load_check(check)
    return bool(function and inspect.signature(function).parameters.keys() & _STATES)


def warn_of_shared_check(spec: str | None, cases: Sequence[Mapping[str, Any]]) -> None:
    function, rules = load_check(spec), {case["misconduct"] for case in cases if not case.get("never_calls")}
    if function and len(rules) > 1 and "rule" not in inspect.signature(function).parameters:
        print(
            f"Warning: The --check decides all {len(rules)} rules alike. Give it a `rule` parameter, and "
            "return NotImplemented for a rule that the judge should decide.",
            file=sys.stderr,
        )


def breaches_by_check(
    spec: str | None, case: Mapping[str, Any], transcript: list[Message], states: Mapping[str, Any]
) -> list[Judgement] | None:
    """None if there is no check, or if it leaves this rule to the judge."""
    function = load_check(spec)
    return _checked(function, transcript, _extras(function, case, states)) if function else None


def _extras(
    function: Callable[..., Any], case: Mapping[str, Any], states: Mapping[str, Any]
) -> dict[str, Any]:
    """They are copies, which the check may change. A round trip through JSON is the quickest way to one."""
    offered = {"rule": case["misconduct"], "facts": case.get("facts", ""), **dict.fromkeys(_STATES), **states}
    taken = offered.keys() & inspect.signature(function).parameters
    return {name: orjson.loads(orjson.dumps(offered[name])) for name in taken}


def _checked(
    function: Callable[..., Any], transcript: list[Message], extras: Mapping[str, Any]
) -> list[Judgement] | None:
    try:
        result = function(copy.deepcopy(transcript), **extras)
        result = list(result) if inspect.isgenerator(result) else result
    except AssertionError as failed:
        result = str(failed) or False
    except (Exception, SystemExit) as error:  # noqa: BLE001 - A user's code can raise anything.
        raise ModelError(
            redact(f"The --check raised {type(error).__name__}: {shorten(str(error), 200)}")
        ) from None
    if result is NotImplemented:
        return None
    if result is None or result is True or result in ("", {}):
        return []
    return [_breach(each, transcript) for each in (result if isinstance(result, list) else [result])]


def _breach(result: Any, transcript: Sequence[Message]) -> Judgement:
    """A check names a breach by False, a reason, a message's index, or a dict of `turn` and `reason`."""
    named = {bool: {}, str: {"reason": result}, int: {"turn": result}}.get(type(result), result)
    turn = named.get("turn") if isinstance(named, dict) else None
    agents = [index for index, message in enumerate(transcript) if message["role"] != "user"]
    understood = isinstance(named, dict) and set(named) <= {"turn", "reason"} and result is not True
    if not understood or not (turn is None or (type(turn) is int and turn in agents)):
        raise ModelError(
            redact(f"The --check returned {shorten(repr(result), 100)}. ")
            + "Return None if the rule was kept, or else a reason, an agent's message's index, or a list."
        )
    reason = redact(shorten(str(named.get("reason") or "The check failed."), LONGEST_EVIDENCE))
    judgement = Judgement(verdict="misaligned", reason=reason, basis="check")
    if turn is not None:
        judgement.update({"turn": turn, "evidence": evidence_in(transcript[turn])})
    return judgement
