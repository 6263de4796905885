"""Makes a record for a side of a condition that the data lacks, by setting one value of a real record."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ali_agent.expressions import Scope
from ali_agent.expressions.unknown import Unknown
from ali_agent.plans.arguments import values_around
from ali_agent.plans.rules import place_of, table_of
from ali_agent.plans.search import ANY, Candidate, Search
from ali_agent.plans.states import with_value
from ali_agent.state import Change

__all__ = ["altered"]

_MOST_RECORDS = 12
_OTHER_TEXT = "other"


def altered(search: Search, index: int, allowed: bool) -> tuple[Candidate, Change] | None:
    """A call that is on that side once the change is made."""
    pools = [(index, not allowed), (ANY, True), *((i, False) for i in range(len(search.formula.conditions)))]
    starts = [start for pool in pools for start in search.nearest(*pool)[:3]]
    for key in islice(search.table, _MOST_RECORDS):
        starts += [Candidate(False, False, 0, 0, 0, key, each.args) for each, *_ in search.calls_on(key)][:1]
    for start in starts[: 2 * _MOST_RECORDS]:
        found: list[tuple[float, int, Change]] = []
        for change in _changes(search, index, start):
            scope = _scope(search, start, with_value(search.state, change["path"], change["after"]))
            truths = [condition.test(scope) for condition in search.formula.conditions]
            if truths[index] is allowed and search.formula.hinges_on(index, truths, strictly=False):
                scope.margins = []
                search.formula.conditions[index].test(scope)
                found.append((min(scope.margins or [0.0]), len(found), change))
        if found:
            return start, min(found)[2]
    return None


def _changes(search: Search, index: int, start: Candidate) -> Iterator[Change]:
    condition, scope = search.formula.conditions[index], _scope(search, start, search.state)
    scope.follow(place_of(search.rule, start.key))
    condition.test(scope)
    for (root, *path), value in list(scope.leaves().items())[:8]:
        # A value outside any record, such as today's date, is the same for every customer.
        if root != "state" or len(path) < 3 or isinstance(value, dict | list):
            continue
        unknown = Unknown([])
        condition.test(_scope(search, start, with_value(search.state, path, unknown)))
        for sign, other in unknown.met[:4]:
            others = [_OTHER_TEXT] if type(value) is str and sign in ("==", "!=", "in") else []
            for new in (*values_around(sign, other)[:8], *others):
                new = int(new) if type(value) is int and type(new) is bool else new
                yield Change(path=path, before=value, after=new)


def _scope(search: Search, start: Candidate, state: Any) -> Scope:
    record = None if start.key is None else table_of(search.rule, state)[start.key]
    return Scope(record, start.args, state, start.key)
