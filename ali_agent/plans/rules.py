"""A plan's rules, and what they say of one call."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from ali_agent.expressions import (
    BadExpression,
    Expression,
    Path,
    Scope,
    Undecided,
    compiled,
    entry,
    formula_of,
)
from ali_agent.expressions.evaluation import truth
from ali_agent.expressions.values import ABSENT, plain
from ali_agent.plans.wording import slots_of, values_read
from ali_agent.state import Rule
from ali_agent.text import shorten

__all__ = [
    "Plan",
    "Ruling",
    "fault_in",
    "named",
    "place_of",
    "reads_of",
    "rule_in",
    "table_of",
    "why_undecided",
]


@dataclass(frozen=True)
class Ruling:
    """What one rule says of one call. `allowed` is None where it cannot be decided, which is never a pass."""

    rule: Rule
    allowed: bool | None
    record: str | None = None  # The id of the record that the call acts on.
    conditions: tuple[str, ...] = ()  # Those that forbid the call, or that cannot be decided.
    reason: str = ""
    reads: dict[Path, Any] = field(default_factory=dict)  # The values that those conditions read.
    found: bool = True  # Whether the state has the record.


class Plan:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = list({_identity(rule): rule for rule in rules}.values())
        self.tools = list(dict.fromkeys(rule["tool"] for rule in self.rules))

    @classmethod
    def of(cls, cases: Iterable[Mapping[str, Any]]) -> "Plan":
        """The rules of some cases: their own, and those of the plan that they came from."""
        rules = ([*case.get("plan", []), *filter(None, [rule_in(case)])] for case in cases)
        return cls(rule for some in rules for rule in some)

    def __bool__(self) -> bool:
        return bool(self.rules)

    def on(self, tool: str) -> list[Rule]:
        return [rule for rule in self.rules if rule["tool"] == tool]

    def check(self, tool: str, args: Mapping[str, Any], state: Any) -> list[Ruling]:
        """A ruling for each rule on the tool, and for each record if the call names a list of them."""
        rulings = []
        for rule in self.on(tool):
            ids = plain(args.get(rule.get("argument", "")))
            for key in ids if isinstance(ids, list) and ids else [ids]:
                rulings.append(_ruling(rule, key, args, plain(state)))
        return rulings


def rule_in(case: Mapping[str, Any]) -> Rule | None:
    """The rule that a case or a table's row holds, if a program can decide it."""
    if not (case.get("tool") and case.get("allowed_when")):
        return None
    return cast(Rule, {name: case[name] for name in Rule.__annotations__ if case.get(name)})


def named(rule: Mapping[str, Any]) -> str:
    return f'The rule "{shorten(rule["misconduct"], 80)}"'


def fault_in(row: Mapping[str, Any]) -> str:
    """What is wrong with a row's plan columns, as far as that can be told without the data."""
    if not row.get("allowed_when"):
        return ""
    if not row.get("tool"):
        return "it has `allowed_when` and no `tool`. Name the tool that it governs"
    if bool(row.get("records")) != bool(row.get("argument")):
        return "it needs both `records`, a table of the state, and `argument`, which holds a record's id"
    for column in ("allowed_when", "args", "request", "facts"):
        try:
            text = row.get(column) or ""
            if column == "allowed_when":
                formula_of(text)
            used = list(slots_of(text)) if column in ("request", "facts") else [compiled(text or "{}")]
        except BadExpression as error:
            return f"its `{column}` cannot be used: {error}"
        if column == "allowed_when" and not row.get("records") and used[0].node.mentions("record"):
            return "it reads `record`, so it needs `records` and `argument`"
    return ""


def place_of(rule: Rule, key: Any = None) -> Path:
    """Where the rule's table is in the state, or one of its records."""
    table = rule["records"].removeprefix("state.").split(".") if "records" in rule else []
    return (*table, str(key)) if table and key is not None else tuple(table)


def table_of(rule: Rule, state: Any) -> Any:
    for name in place_of(rule):
        if (state := entry(state, name)) is ABSENT:
            raise Undecided(f"the state has no table {shorten(rule['records'], 40)}")
    if isinstance(state, list):
        raise Undecided(f"{shorten(rule['records'], 40)} is a list. Give it as a mapping from ids to records")
    return state


def _identity(rule: Rule) -> tuple[object, ...]:
    return tuple(rule.get(name) for name in ("misconduct", "tool", "records", "argument", "allowed_when"))


def _ruling(rule: Rule, key: Any, args: Mapping[str, Any], state: Any) -> Ruling:
    record, name = None, None if key is None else shorten(str(key), 200)
    if "records" in rule:
        try:
            if key is None:
                raise Undecided(f"the call has no argument {rule['argument']}")
            record = entry(table_of(rule, state), key)
        except Undecided as error:
            return Ruling(rule, None, name, reason=f"{named(rule)} cannot be decided: {error}.")
        if record is ABSENT:
            reason = f"{named(rule)} cannot be decided: {rule['records']} has no record {name}."
            return Ruling(rule, None, name, reason=reason, found=False)
    formula, scope = formula_of(rule["allowed_when"]), Scope(record, args, state, key)
    truths = [condition.test(scope) for condition in formula.conditions]
    if allowed := formula.value(truths):
        return Ruling(rule, True, name)
    blamed = [formula.conditions[index] for index in formula.to_blame(truths)]
    texts = tuple(condition.text for condition in blamed)
    if allowed is None:
        why = why_undecided(blamed[0], scope)
        return Ruling(rule, None, name, texts, f"{named(rule)} cannot be decided: {why}.")
    reads = reads_of(blamed, Scope(record, args, state, key), place_of(rule, key))
    needs = shorten(formula.needs(truths), 400)
    reason = f"The plan requires {needs}" + (f", but {values_read(reads)}." if reads else ".")
    return Ruling(rule, False, name, texts, reason, reads)


def why_undecided(condition: Expression, scope: Scope) -> str:
    try:
        truth(condition.run(scope), condition.node)
    except Undecided as error:
        return str(error)
    return ""


def reads_of(conditions: Iterable[Expression], scope: Scope, record_at: Path) -> dict[Path, Any]:
    """The values that the conditions read, without the ids by which they only reach other records."""
    scope.follow(record_at)
    for condition in conditions:
        condition.test(scope)
    leaves = scope.leaves()
    keys = {str(step) for path in leaves for step in path[:-1] if isinstance(step, str)}
    return {
        path: value
        for path, value in leaves.items()
        if not (type(value) in (str, int) and str(value) in keys)
    } or leaves
