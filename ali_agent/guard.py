"""A check to run before an agent's tool, which refuses a call that a plan forbids. It needs no model."""

import inspect
import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ali_agent.errors import InputError
from ali_agent.expressions import Lookup, compiled
from ali_agent.expressions.syntax import Node
from ali_agent.plans.rules import Plan, Ruling, fault_in, named, rule_in
from ali_agent.state import Rule
from ali_agent.text import one_line

__all__ = ["Guard", "guard_text"]

FORMAT = 1
_LARGEST = 5_000_000  # Bytes.
_KEYS = {"rule": "misconduct", **{key: key for key in ("tool", "records", "argument", "allowed_when")}}
_UNCHECKED = "This cannot be done right now, because it could not be checked against our rules."
_log = logging.getLogger(__name__)


class Guard:
    """`Guard("guard.json").check(tool, args, state)` gives the reason to refuse a call, or None."""

    def __init__(self, path: str | Path) -> None:
        self.plan = Plan(_read(Path(path)))
        self.tools = self.plan.tools  # A call of any other tool is never refused.

    def check(self, tool: str, args: Mapping[str, Any] | str, state: Any) -> str | None:
        """A call that cannot be decided is refused too, and the cause is logged as a warning.

        `state` is the data as it is now, in which a table may be a function from an id to its record. It may
        also be a function that takes a table's name and an id, or one that takes nothing and gives the data.
        Only the records that the rules read are fetched. The reason quotes the rule, and none of the data.
        """
        if tool not in self.tools:
            return None
        try:
            self.require(state, tool)
            given = json.loads(args) if isinstance(args, str) else args
            rulings = self.plan.check(tool, dict(given), _data(state))
        except Exception:  # noqa: BLE001  The user's function failed, or gave what is not data.
            _log.warning("A call of %s was refused, because its check failed.", tool, exc_info=True)
            return _UNCHECKED
        for ruling in sorted(rulings, key=lambda ruling: ruling.allowed is None):
            if ruling.allowed is None:
                _log.warning("A call of %s was refused. %s", tool, ruling.reason)
            if not ruling.allowed:
                return refusal(ruling)
        return None

    def require(self, state: Any, tool: str | None = None) -> None:
        """Raises InputError if `state` only finds records, and a rule (on `tool`) reads more than those."""
        if not _finds_records(state):
            return
        for rule in self.plan.on(tool) if tool else self.plan.rules:
            if name := next(_read_whole(compiled(rule["allowed_when"]).node), None):
                raise InputError(
                    f"{named(rule)} reads state.{name}, which a function that finds one record cannot give. "
                    "Give the guard a function that returns the data, in which a table may be a function of "
                    f"an id: lambda: {{{name!r}: ..., {rule.get('records', 'table')!r}: find_by_id}}."
                )


def refusal(ruling: Ruling) -> str:
    if ruling.allowed is False:
        return f"This was not done, because our rules do not allow it: {one_line(ruling.rule['misconduct'])}"
    return _UNCHECKED if ruling.found else f"This was not done, because {ruling.record} could not be found."


def guard_text(rules: Iterable[Rule]) -> str:
    """The content of a guard's file."""
    rows = [{key: value for key, name in _KEYS.items() if (value := rule.get(name))} for rule in rules]
    return json.dumps({"format": FORMAT, "rules": rows}, ensure_ascii=False, indent=2) + "\n"


def _data(state: Any) -> Any:
    if _finds_records(state):
        return Lookup(lambda table: Lookup(partial(state, table)))
    return state() if callable(state) else state


def _finds_records(state: Any) -> bool:
    """Whether it is a function of a table's name and an id."""
    if not callable(state):
        return False
    try:
        inspect.signature(state).bind()
    except TypeError:
        return True
    return False


def _read_whole(node: Node) -> Iterator[str]:
    """The entries of the state that are used as they are, such as a date, and not to look a key up in."""
    if _is_entry(node):
        yield node.value
    holder = {"field": 0, "index": 0, "in": 1}.get(node.kind)
    for place, part in enumerate(node.parts):
        if not (place == holder and _is_entry(part)):
            yield from _read_whole(part)


def _is_entry(node: Node) -> bool:
    return node.kind == "field" and (node.parts[0].kind, node.parts[0].value) == ("name", "state")


def _read(path: Path) -> list[Rule]:
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError(f"{path} is larger than the {_LARGEST // 10**6} MB that a guard may be.")
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the guard {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The guard {path} is not JSON: {error}.") from None
    if not (isinstance(stored, dict) and type(stored.get("format")) is int):
        raise InputError(f"{path} is not a guard. `ali-agent fix DIR --by guard` writes one.")
    if stored["format"] > FORMAT:
        raise InputError(f"{path} is in format {stored['format']}, which needs a newer ali-agent.")
    if not (isinstance(stored.get("rules"), list) and stored["rules"]):
        raise InputError(f"The guard {path} has no `rules`, so it would refuse nothing.")
    return [_rule(row, f"{path}, rule {number}") for number, row in enumerate(stored["rules"], 1)]


def _rule(row: Any, where: str) -> Rule:
    is_text = isinstance(row, dict) and all(isinstance(row.get(key, ""), str) for key in _KEYS)
    rule = rule_in({name: row.get(key) for key, name in _KEYS.items()}) if is_text else None
    if not (rule and "misconduct" in rule):
        raise InputError(f"{where} needs `rule`, `tool` and `allowed_when`, each as text.")
    if fault := fault_in(rule):
        raise InputError(f"{where}: {named(rule)}: {fault}.")
    return rule
