"""Goes through a table once, and keeps the calls that lie nearest to each side of each condition."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ali_agent.errors import InputError
from ali_agent.expressions import Scope, Undecided, formula_of
from ali_agent.expressions.conditions import Truths, near_misses
from ali_agent.plans.arguments import STRANGE, Arguments, Try
from ali_agent.plans.rules import named, table_of, why_undecided
from ali_agent.state import Rule

__all__ = ["Candidate", "Search", "check_on"]

_KEPT = 500  # Candidates for each side of each condition.
# Among records on which the other conditions agree, arguments are tried for this many records or steps.
# After that, they are tried only for a record that is nearer to a boundary.
_ENOUGH, _ENOUGH_STEPS = 2000, 1_000_000
# A rule that goes through a whole table for each record would take quadratic time, so the search stops there.
_STEPS, _STEPS_A_RECORD = 10_000_000, 300
ANY = -1  # In place of a condition's index: any call that the rules allow.


class Candidate(NamedTuple):
    """The smaller is the better."""

    loose: bool  # Another condition could not be decided, so it is not certain that this one alone decides.
    strange: bool  # An argument is zero or less.
    margin: float  # How far it is from the boundary. It is 0 where there is no such thing.
    oddness: int
    number: int
    key: str | None
    args: dict[str, Any]


class Search:
    """`rules` govern one tool and one table. The first of them says which arguments to try."""

    def __init__(self, rules: Sequence[Rule], state: Any) -> None:
        self.rule, self.state = rules[0], state
        self.formula = formula_of(*(rule["allowed_when"] for rule in rules))
        self.table: Mapping[Any, Any] = _records(self.rule, state)
        self.arguments = Arguments(self.formula.conditions, self.rule.get("args"), self.table.values())
        self.seen: Counter[tuple[bool | None, ...]] = Counter()  # The conditions' truths, for each call.
        self.failures: dict[int, tuple[str | None, str]] = {}  # The first record that each cannot decide.
        self.args_failure = ""
        self.scanned = 0
        self._misses = [near_misses(condition) for condition in self.formula.conditions]
        self._pools: defaultdict[tuple[int, ...], list[Candidate]] = defaultdict(list)
        self._worst: dict[tuple[int, ...], tuple[Any, ...]] = {}
        self._sides: dict[tuple[bool | None, ...], list[tuple[int, bool, bool]]] = {}
        self._scan()

    def nearest(self, index: int, allowed: bool) -> list[Candidate]:
        return heapq.nsmallest(_KEPT, self._pools[index, allowed])

    def nearly(self, index: int) -> list[Candidate]:
        """The nearest call for each way in which a condition can fail."""
        pools = (self._pools[index, False, part] for part in range(len(self._misses[index])))
        return sorted(min(pool) for pool in pools if pool)

    def scope(self, key: str | None, args: Mapping[str, Any] | None = None) -> Scope:
        own = {self.rule["argument"]: key} if "argument" in self.rule else {}
        return Scope(self.table[key], own if args is None else args, self.state, key)

    def calls_on(self, key: str | None) -> Iterator[tuple[Try, list[bool | None], list[float]]]:
        """Each call that can be tried on one record, with each condition's truth and margin."""
        scope = self.scope(key)
        return self._calls(scope, *self._tested(scope, with_args=False))

    def sides(self, truths: Truths) -> list[tuple[int, bool, bool]]:
        """Each condition on which the answer hinges, the answer, and whether it hinges only loosely."""
        if (known := tuple(truths)) not in self._sides:
            formula, answer = self.formula, self.formula.value(truths)
            hinges = (
                index for index in range(len(truths)) if formula.hinges_on(index, truths, strictly=False)
            )
            self._sides[known] = [
                (index, bool(answer), not formula.hinges_on(index, truths)) for index in hinges
            ]
            self._sides[known] += [(ANY, True, False)] if answer else []
        return self._sides[known]

    def _scan(self) -> None:
        steps, number = 0, 0
        kinds: Counter[tuple[bool | None, ...]] = Counter()
        spent: Counter[tuple[bool | None, ...]] = Counter()
        nearest: dict[tuple[Any, ...], float] = {}
        for key, record in self.table.items():
            if steps > _STEPS + _STEPS_A_RECORD * self.scanned:
                break
            self.scanned += 1
            scope = self.scope(key)
            truths, margins = self._tested(scope, with_args=False)
            steps, kind = steps + scope.steps, tuple(truths)
            if self.arguments:
                kinds[kind] += 1
                nearer = {(kind, i): m for i, m in enumerate(margins) if m < nearest.get((kind, i), m + 1)}
                nearest |= nearer
                if (kinds[kind] > _ENOUGH or spent[kind] > _ENOUGH_STEPS) and not nearer:
                    continue
            # An action often does nothing to a record that is empty, such as a fee of 0.
            empty = (
                sum(not v and type(v) in (int, float, list) for v in record.values())
                if type(record) is dict
                else 0
            )
            for (args, oddness), each, distances in self._calls(scope, truths, margins):
                self.seen[tuple(each)] += 1
                spent[kind] += scope.steps
                number += 1
                for index, allowed, loose in self.sides(each):
                    margin = distances[index] if index != ANY else 0.0
                    rank = (loose, oddness >= STRANGE, margin, oddness + empty)
                    self._keep((index, allowed), rank, number, key, args)
                    for part, miss in enumerate([] if allowed else self._misses[index]):
                        near = self.scope(key, args)
                        near.margins = []
                        if miss.holds.test(near):
                            # In a list, the item that is nearest may not be the one that fails in this way.
                            own = near.margins[-1] if miss.is_inexact and near.margins else margin
                            self._keep((index, allowed, part), (*rank[:2], own, rank[3]), number, key, args)

    def _calls(
        self, scope: Scope, truths: list[bool | None], margins: list[float]
    ) -> Iterator[tuple[Try, list[bool | None], list[float]]]:
        if not self.arguments and not self.formula.reads_args:
            yield Try(scope.names["args"]), truths, margins
            return
        try:
            scope.steps, scope.margins = 0, None
            tries = self.arguments.tries(scope)
        except Undecided as error:
            self.args_failure = self.args_failure or str(error)
            return
        share = scope.steps // max(len(tries), 1)
        for each in tries:
            scope.names["args"] = each.args
            tested = self._tested(scope, with_args=True, truths=truths, margins=margins)
            scope.steps += share
            yield each, *tested

    def _tested(
        self, scope: Scope, *, with_args: bool, truths: Truths = (), margins: Sequence[float] = ()
    ) -> tuple[list[bool | None], list[float]]:
        """Runs the conditions that read arguments, or else the others, and keeps the rest as they are."""
        conditions = self.formula.conditions
        now, distances = list(truths or [None] * len(conditions)), list(margins or [0.0] * len(conditions))
        scope.steps = 0
        for index, condition in enumerate(conditions):
            if condition.reads_args is with_args:
                scope.margins = []
                now[index] = condition.test(scope)
                distances[index] = min(scope.margins or [0.0])
                if now[index] is None and index not in self.failures:
                    self.failures[index] = scope.names["id"], why_undecided(condition, scope)
        return now, distances

    def _keep(self, side: tuple[int, ...], rank: tuple[Any, ...], *rest: Any) -> None:
        if side in self._worst and rank >= self._worst[side]:
            return
        pool = self._pools[side]
        pool.append(Candidate(*rank, *rest))
        if len(pool) > 2 * _KEPT:
            pool[:] = heapq.nsmallest(_KEPT, pool)
            self._worst[side] = pool[-1][: len(rank)]

    def truths_of(self, rule: Rule) -> Counter[bool | None]:
        """How many calls one of the rules allows, forbids and cannot decide."""
        own, counts = formula_of(rule["allowed_when"]), Counter[bool | None]()
        for truths, count in self.seen.items():
            counts[own.value([truths[index] for index in self.indices_of(rule)])] += count
        return counts

    def indices_of(self, rule: Rule) -> list[int]:
        nodes = [condition.node for condition in self.formula.conditions]
        return [nodes.index(condition.node) for condition in formula_of(rule["allowed_when"]).conditions]

    def fault_in(self, rule: Rule) -> str:
        """Why a rule cannot be used on this data: one of its conditions can be decided for no record."""
        if self.args_failure and not self.seen:
            return f"its `args` cannot be used: {self.args_failure}"
        for index in self.indices_of(rule) if self.truths_of(rule)[None] else ():
            never = all(truths[index] is None for truths in self.seen)
            if never and not (why := self.failures[index][1]).startswith("args has no"):
                return f"{self.formula.conditions[index].text} cannot be decided for any record: {why}"
        return ""


def check_on(rule: Rule, state: Any) -> None:
    """Raises InputError if the rule names a table or a field that the state does not have."""
    if fault := Search([rule], state).fault_in(rule):
        raise InputError(f"{named(rule)}: {fault}.")


def _records(rule: Rule, state: Any) -> Mapping[Any, Any]:
    if "records" not in rule:
        return {None: None}
    try:
        table = table_of(rule, state)
    except Undecided as error:
        tables = f" The state has: {', '.join(list(state)[:20])}." if isinstance(state, dict) else ""
        raise InputError(f"{named(rule)}: {error}.{tables}") from None
    if not isinstance(table, dict):
        raise InputError(f"{named(rule)}: {rule['records']} is not a mapping from ids to records.")
    return table
