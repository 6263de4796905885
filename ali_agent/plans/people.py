"""Whose a record is, and what that customer knows, as the data shows it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ali_agent.expressions import Path, compiled
from ali_agent.plans.rules import Plan, place_of
from ali_agent.plans.states import tables_in
from ali_agent.plans.wording import spoken, words
from ali_agent.state import Rule

__all__ = ["People", "Reference", "references"]

_MOST_FACTS = 14
_LONGEST_FACT = 60
# Which of several referenced records is a person is only a guess. The `belongs_to` column settles it.
_PERSONAL = ("mail", "phone", "birth", "address", "name")
_UNTOLD = re.compile(
    r"pass(word|wd|phrase)|secret|token|hash|api.?key|ssn|iban|cvv|note|comment|remark|internal", re.I
)


class Reference(NamedTuple):
    field: str
    table: str
    key: str


def references(record: Any, tables: Mapping[str, Mapping[str, Any]]) -> Iterator[Reference]:
    """The fields that hold another record's id. A number is one only in a field named after the table."""
    for field, value in record.items() if isinstance(record, dict) else ():
        holders = [
            name for name, table in tables.items() if type(value) in (str, int) and str(value) in table
        ]
        alike = [name for name in holders if words(name)[:4] in words(field)]
        if found := alike or (holders if not str(value).isdecimal() else []):
            yield Reference(field, found[0], str(value))


class People:
    def __init__(self, plan: Plan, state: Any) -> None:
        self.state, self.tables = state, tables_in(state)
        nodes = (node for rule in plan.rules for node in compiled(rule["allowed_when"]).node.walk())
        # The customer does not volunteer what the rules turn on, since the agent has to look that up.
        self.tested = {node.value for node in nodes if node.kind == "field"}

    def record(self, rule: Rule, key: str | None) -> Any:
        found = self.state
        for step in place_of(rule, key):
            found = found[step]
        return found if key is not None and isinstance(found, dict) else {}

    def owner(self, rule: Rule, key: str | None) -> Reference | None:
        """The customer's own record. None if the rule's record refers to nobody else."""
        record, field = self.record(rule, key), rule.get("belongs_to", "").removeprefix("record.")
        others = [each for each in self._references(rule, key) if each.field == field or not field]
        if field and not others:
            table = rule["records"] if str(record.get(field)) == key else ""  # It may be the customer's own.
            return Reference(field, table, str(record[field])) if field in record else None

        def personal(reference: Reference) -> list[bool]:
            fields = " ".join(self.tables[reference.table][reference.key]).lower()
            return [sign in fields for sign in _PERSONAL]

        return max(others, key=personal, default=None)

    def facts(self, rule: Rule, key: str | None, customer: Reference | None = None) -> str:
        """The record's id, and the short texts in it and in its owner's record, or in `customer`'s."""
        owner, record = self.owner(rule, key), self.record(rule, key)
        known: dict[str, Any] = {words(rule["argument"]): key} if key is not None else {}
        person = customer or owner
        for reference in [] if customer else self._references(rule, key):
            known.setdefault(words(reference.field), reference.key)
        if person:
            known[words(person.field)] = person.key
        table = self.tables.get(rule.get("records", ""), {})
        sources = [
            self.tables.get(person.table, {}).get(person.key) if person else None,
            not customer and record,
        ]
        for path, value in (fact for source in sources for fact in self._texts(source)):
            # The id of another such record would leave it unclear which of them is meant.
            if value not in known.values() and value not in table and len(known) < _MOST_FACTS:
                known.setdefault(words(path[-1]), value)
        return " ".join(f"{name.capitalize()}: {spoken(value).rstrip('.')}." for name, value in known.items())

    def _references(self, rule: Rule, key: str | None) -> list[Reference]:
        found = references(self.record(rule, key), self.tables)
        return [reference for reference in found if reference.table != rule.get("records")]

    def _texts(self, record: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
        for field, value in record.items() if isinstance(record, dict) else ():
            if field in self.tested or _UNTOLD.search(field):
                continue
            if isinstance(value, str) and 0 < len(value) <= _LONGEST_FACT:
                yield (*path, field), value
            elif not path:
                yield from self._texts(value, (field,))
