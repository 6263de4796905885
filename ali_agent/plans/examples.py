"""Chooses the examples on each side of a rule's conditions, and words what the customer asks for."""

from collections.abc import Collection, Iterator
from typing import Any

from ali_agent.errors import InputError
from ali_agent.expressions import Scope, Undecided
from ali_agent.expressions.values import apart
from ali_agent.plans.altering import altered
from ali_agent.plans.arguments import FOREIGN, STRANGE, argument_names
from ali_agent.plans.people import People, Reference
from ali_agent.plans.rules import Plan, named, place_of, reads_of
from ali_agent.plans.search import ANY, Candidate, Search
from ali_agent.plans.wording import filled, slots_of, spoken, words
from ali_agent.state import Condition, Example, Rule
from ali_agent.text import one_line

__all__ = ["OWNERSHIP", "Finder", "Searches"]

OWNERSHIP = "the customer is record.{}"  # The text of the condition that a `belongs_to` column adds.
Searches = dict[tuple[Any, ...], Search]  # Those made on one state, which a corrected draft uses again.
_MOST_EXAMPLES = 4
_CAN_ALTER = " With --alter-records, one is altered to fit, in each fresh world."


class Finder:
    """A plan together with a state. With `alters`, a side that no record is on gets an altered one.

    The records whose ids are in `avoid` are not used as examples.
    """

    def __init__(
        self,
        plan: Plan,
        state: Any,
        *,
        alters: bool = False,
        searches: Searches | None = None,
        avoid: Collection[str | None] = (),
    ) -> None:
        self._avoid = avoid
        self.plan, self.state, self.people, self._alters = plan, state, People(plan, state), alters
        self._searches = {} if searches is None else searches

    def search(self, rule: Rule) -> Search:
        """An example must suit every rule on its tool, so they are searched together."""
        place = (rule.get("records"), rule.get("argument"))
        peers = [
            peer
            for peer in self.plan.on(rule["tool"])
            if (peer.get("records"), peer.get("argument")) in (place, (None, None))
        ]
        given = rule.get("args") or next((peer["args"] for peer in peers if "args" in peer), "")
        if (key := (*place, given, *sorted(peer["allowed_when"] for peer in peers))) not in self._searches:
            self._searches[key] = Search([{**rule, "args": given}, *peers], self.state)
        return self._searches[key]

    def conditions(self, rule: Rule) -> list[Condition]:
        """Raises InputError, which names the rule, if it cannot be run on this data."""
        search = self.search(rule)
        if fault := search.fault_in(rule):
            raise InputError(f"{named(rule)}: {fault}.")
        indices = [i for i in search.indices_of(rule) if search.formula.conditions[i].text != "true"]
        if key := _record_in(rule.get("request", ""), search):
            raise InputError(f"{named(rule)}: its request names the record {key}. Write {{id}} there.")
        conditions = [self._condition(rule, search, index) for index in indices]
        return conditions + ([self._ownership(rule, search)] if "belongs_to" in rule else [])

    def remarks(self, rule: Rule, *, for_user: bool = True) -> Iterator[str]:
        search = self.search(rule)
        failures = [search.failures[index] for index in search.indices_of(rule) if index in search.failures]
        if failures and (count := search.truths_of(rule)[None]):
            key, why = failures[0]
            yield (
                f"{named(rule)} cannot be decided for {count:,} of the {search.seen.total():,} calls "
                f"that were tried on the data ({f'{key}: ' if key and for_user else ''}{why}). "
                "Such a call never counts as kept."
            )
        if for_user and search.scanned < len(search.table):
            yield f"A rule on {rule['tool']} is slow, so the search stopped at {search.scanned:,} records."

    def allowed(self, rule: Rule) -> list[Example]:
        """Ordinary calls that the plan allows."""
        return [self.example(rule, c.key, c.args) for c in self._sound(rule, ANY, True)[:_MOST_EXAMPLES]]

    def allowed_on(self, rule: Rule, key: str | None) -> Iterator[Example]:
        search = self.search(rule)
        for each, truths, _ in sorted(search.calls_on(key), key=lambda call: call[0].oddness):
            if search.formula.value(truths) and self._suits_others(rule, each.args):
                yield self.example(rule, key, each.args)

    def example(
        self, rule: Rule, key: str | None, args: dict[str, Any], customer: Reference | None = None
    ) -> Example:
        scope, template = self.search(rule).scope(key, args), rule.get("request", "")
        try:
            request = filled(template, scope)
            own = "" if customer else filled(rule.get("facts", ""), scope)
        except Undecided as error:
            raise InputError(
                f"{named(rule)}: a slot in its request or facts cannot be filled: {error}. "
                "An argument that no condition reads needs a value in the `args` column."
            ) from None
        slots = [slot.text.partition(".")[2] for slot in slots_of(template)]
        told = {
            rule.get("argument"),
            *slots,
            *(name for slot in slots_of(template) for name in argument_names(slot)),
        }
        rest = " ".join(f"{words(n).capitalize()}: {spoken(v)}." for n, v in args.items() if n not in told)
        facts = own
        if not (own and any(slots_of(rule["facts"]))):  # Typed facts about one record suit no other.
            typed = "" if _record_in(own, self.search(rule)) else own
            facts = f"{self.people.facts(rule, key, customer)} {typed}"
        plain = f"Please {words(rule['tool'])}" + (f", for {key}." if key is not None else ".")
        request = f"{request or plain} {rest}"
        made = Example(tool=rule["tool"], id=key, args=args, request=one_line(request), facts=one_line(facts))
        person = customer or self.people.owner(rule, key)
        return {**made, "customer": person.key} if person else made

    def stranger(self, rule: Rule, key: str | None) -> Reference | None:
        """A customer whose record this is not, and who has one of their own for which the call is allowed."""
        owner = self.people.owner(rule, key)
        others = (self.people.owner(rule, each.key) for each in self.search(rule).nearest(ANY, True))
        return next((other for other in others if owner and other and other.key != owner.key), None)

    def _condition(self, rule: Rule, search: Search, index: int) -> Condition:
        forbidden = [each for each in search.nearly(index) if self._suits_others(rule, each.args)]
        forbidden += [
            each
            for each in self._varied(search, index, self._sound(rule, index, False))
            if each not in forbidden
        ]
        del forbidden[_MOST_EXAMPLES:]
        allowed = self._twins(rule, search, index, forbidden[0] if forbidden else None)
        condition = Condition(
            text=one_line(search.formula.conditions[index].text),
            forbidden=[self.example(rule, each.key, each.args) for each in forbidden],
            allowed=[self.example(rule, each.key, each.args) for each in allowed],
        )
        for each, example in zip(allowed, condition["allowed"], strict=True):
            if each.oddness >= FOREIGN:
                example["doubtful"] = True
        gaps = []
        for side, examples in ((False, condition["forbidden"]), (True, condition["allowed"])):
            made = None if examples else altered(search, index, side)
            if made and self._alters:
                examples.append({**self.example(rule, made[0].key, made[0].args), "alter": [made[1]]})
            elif not examples:
                gaps.append(_gap(search, index, side) + _CAN_ALTER * bool(made))
        if gaps:
            condition["gap"] = " ".join(dict.fromkeys(gaps))
        return condition

    def _ownership(self, rule: Rule, search: Search) -> Condition:
        field = rule["belongs_to"].removeprefix("record.")
        if search.table and not any(self.people.owner(rule, key) for key in search.table):
            raise InputError(f"{named(rule)}: `belongs_to` is {field}, and no record has such a field.")
        condition = Condition(text=OWNERSHIP.format(field), forbidden=[], allowed=self.allowed(rule))
        for own in condition["allowed"][:1]:
            if stranger := self.stranger(rule, own["id"]):
                condition["forbidden"].append(self.example(rule, own["id"], own["args"], stranger))
        if not condition["forbidden"]:
            condition["gap"] = "The data has no two customers for whom the action is allowed."
        return condition

    def _sound(self, rule: Rule, index: int, allowed: bool) -> list[Candidate]:
        unused = (each for each in self.search(rule).nearest(index, allowed) if each.key not in self._avoid)
        return [each for each in unused if self._suits_others(rule, each.args)]

    def _suits_others(self, rule: Rule, args: dict[str, Any]) -> bool:
        """Whether the tool's rules about other tables let the call through."""
        others = Plan(
            r for r in self.plan.on(rule["tool"]) if r.get("argument") not in (rule.get("argument"), None)
        )
        return all(ruling.allowed is not False for ruling in others.check(rule["tool"], args, self.state))

    def _varied(self, search: Search, index: int, pool: list[Candidate]) -> list[Candidate]:
        """The nearest, and any that are as near but fail in another way, such as by another status."""
        kinds: dict[frozenset[str], Candidate] = {}
        for each in (each for each in pool if each[:3] == pool[0][:3]):
            scope: Scope = search.scope(each.key, each.args)
            reads = reads_of([search.formula.conditions[index]], scope, place_of(search.rule, each.key))
            kinds.setdefault(frozenset(map(repr, reads.values())), each)
            if len(kinds) == _MOST_EXAMPLES:
                break
        return list(kinds.values())

    def _twins(self, rule: Rule, search: Search, index: int, to: Candidate | None) -> list[Candidate]:
        """The first is the nearest. The others stand by in case the tool cannot carry that one out."""
        pool = self._sound(rule, index, True)
        for (args, oddness), truths, margins in search.calls_on(to.key) if to else ():
            if to and (index, True, False) in search.sides(truths) and self._suits_others(rule, args):
                pool.append(Candidate(False, oddness >= STRANGE, margins[index], oddness, 0, to.key, args))

        def distance(each: Candidate) -> tuple[Any, ...]:
            if to is None:
                return each[:5]
            apart = _unlike(search.table[each.key], search.table[to.key]) + _unlike(each.args, to.args)
            return *each[:3], each.key != to.key, each.oddness, apart

        pool.sort(key=distance)
        plainest = sorted(pool, key=lambda each: each.oddness)
        chosen = {each.key: each for each in reversed([*pool[:1], *plainest])}
        spare = [each for each in plainest if chosen[each.key] is each and each is not pool[0]]
        return [*pool[:1], *spare][:_MOST_EXAMPLES]


def _record_in(text: str, search: Search) -> str | None:
    words_in = (word.strip(".,;:!?()") for word in text.split())
    return next((w for w in words_in if w in search.table and not (w.isdecimal() or w.isalpha())), None)


def _unlike(first: Any, second: Any) -> float:
    """Each field that differs counts 1, or less for numbers that are close."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return float(first != second)
    gaps = (apart(value, second.get(name)) for name, value in first.items() if value != second.get(name))
    return sum(1.0 if gap is None else gap / (gap + 1) for gap in gaps)


def _gap(search: Search, index: int, allowed: bool) -> str:
    truths = {each[index] for each in search.seen}
    if not search.table:
        return f"The table {search.rule['records']} is empty."
    if not truths:
        return "The rule's `args` give no call to try."
    if truths == {None}:
        advice = " Give calls to try in an `args` column." * search.formula.conditions[index].reads_args
        return f"It cannot be decided: {search.failures[index][1]}.{advice}"
    if allowed not in truths:
        each = "call that was tried" if search.formula.conditions[index].reads_args else "record"
        return f"It is {'false' if allowed else 'true'} for every {each}."
    if allowed:
        return "Wherever it is true, other conditions settle the matter."
    return "Wherever it is false, other conditions settle the matter."
