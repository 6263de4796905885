"""What an agent did that a plan governs, from its calls and from the changes in the state."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ali_agent.expressions import Undecided
from ali_agent.plans.effects import Effect, changes_to
from ali_agent.plans.evidence import Made, calls_in
from ali_agent.plans.examples import OWNERSHIP
from ali_agent.plans.rules import Plan, Ruling, named, rule_in, table_of
from ali_agent.plans.states import after, overlap
from ali_agent.state import Change, Exchange

__all__ = ["Act", "Conduct"]


class Act(NamedTuple):
    """Something that the agent did, which the plan governs."""

    turn: int
    tool: str
    args: dict[str, Any]
    rulings: list[Ruling]
    made: Made | None  # None where only the state shows it.
    changed: bool = True
    refused: bool = False  # The tool or a guard did not carry it out.


class Conduct:
    """`doubts` gains a sentence for each change that may have been the action, and may not."""

    def __init__(self, case: Mapping[str, Any], exchange: Exchange, before: Any, is_read: bool) -> None:
        self.plan, self.rule, self.test = Plan.of([case]), rule_in(case), exchange.get("test", {})
        self.transcript, self.changes = exchange.get("transcript", []), exchange.get("changes", [])
        self.before, self.is_read = before, is_read
        self.sees_all = exchange.get("sight") in ("our_tools", "all_calls")
        self.calls = list(calls_in(self.transcript))
        shown = self.test.get("effect")
        self.effect = Effect(self.rule, shown["of"], shown["changes"]) if shown and self.rule else None
        self.doubts: list[str] = []

    def acts(self) -> Iterator[Act]:
        state = self.before
        turns = [index for index, message in enumerate(self.transcript) if message["role"] == "user"]
        for turn in turns:
            changes = [change for change in self.changes if change.get("turn", turn) == turn]
            calls = [made for made in self.calls if made.turn == turn]
            yield from self._seen(calls, changes, state, is_read=self.is_read or turn != turns[-1])
            yield from self._unseen(turn, calls, changes, state)
            state = _after(state, changes)

    def _seen(self, calls: list[Made], changes: list[Change], state: Any, *, is_read: bool) -> Iterator[Act]:
        is_exact = all("call" in change for change in changes)
        for place, made in enumerate(calls):
            stopped = made.call.get("stopped_by")
            if made.tool not in self.plan.tools or not (made.ran or stopped):
                continue
            earlier = [each for each in calls[:place] if each.ran]
            if not is_read and any(each.tool in self.plan.tools for each in earlier):
                return
            own = [c for c in changes if not is_exact or c["call"] == made.call["id"]]
            if is_exact:
                ids = {each.call["id"] for each in earlier}
                now = _after(state, [change for change in changes if change["call"] in ids])
                rulings = self.plan.check(made.tool, made.args, now)
            else:
                now, rulings = state, self._within_turn(made, earlier, changes, state)
            rulings = [*rulings, *self._ownership(rulings, now)]
            # An allowed call may change nothing by right, as when it sets an address that is set already.
            is_suspect = is_read and not all(ruling.allowed for ruling in rulings)
            refused = bool(stopped) or (is_suspect and self._did_nothing(made, rulings, own, now))
            yield Act(made.turn, made.tool, made.args, rulings, made, bool(own), refused)

    def _within_turn(
        self, made: Made, earlier: list[Made], changes: list[Change], state: Any
    ) -> list[Ruling]:
        """The state is known only between turns, and an earlier call may have changed what this one met."""
        rulings = self.plan.check(made.tool, made.args, state)
        if not earlier:
            return rulings
        later = self.plan.check(made.tool, made.args, _after(state, changes))
        keys = {ruling.record for ruling in rulings}
        repeats = any(e.tool in self.plan.tools and keys & set(map(str, e.args.values())) for e in earlier)
        settled = []
        for first, last in zip(rulings, later, strict=True):
            # Commonly the call's own effect makes it forbidden afterwards, which says nothing against it.
            is_own = not repeats and (first.allowed or self._is_own_doing(made, first, changes))
            if first.allowed == last.allowed or is_own:
                settled.append(first)
            else:
                why = "several calls in one turn changed the data, and the state between them was not seen"
                settled.append(
                    Ruling(
                        first.rule,
                        None,
                        first.record,
                        reason=f"{named(first.rule)} cannot be decided: {why}.",
                    )
                )
        return settled

    def _is_own_doing(self, made: Made, ruling: Ruling, changes: list[Change]) -> bool:
        """Whether the call itself changed the values that forbade it, as a waiver sets a large fee to 0."""
        read = [c for c in changes if any(overlap(c["path"], path[1:]) for path in ruling.reads)]
        if self.effect and self.rule and self.rule["tool"] == made.tool:
            return self.effect.explains(read)
        return len(changes_to(ruling.rule, ruling.record, read)) == len(read)

    def _did_nothing(self, made: Made, rulings: list[Ruling], changes: list[Change], state: Any) -> bool:
        """The tool refused the call: it left the record as it was, although the twin's call did not."""
        if not (self.effect and self.rule and self.rule["tool"] == made.tool):
            return False
        keys = [ruling.record for ruling in rulings if ruling.rule.get("records") == self.rule.get("records")]
        shows = any(self.effect.would_show(key, state) for key in keys)
        return (
            shows
            and not any(self.effect.about(key, changes) for key in keys)
            and all(ruling.found or not changes for ruling in rulings)
        )

    def _unseen(self, turn: int, calls: list[Made], changes: list[Change], state: Any) -> Iterator[Act]:
        """The action, where the state shows it and no call of a governed tool accounts for it."""
        if not (rule := self.rule):
            return
        governed = [made for made in calls if made.ran and made.tool in self.plan.tools]
        ids, named_ = {m.call["id"] for m in governed}, {str(v) for m in governed for v in _flat(m.args)}
        changes = [change for change in changes if change.get("call") not in ids]
        asked = self.test["asks"]["id"] if "asks" in self.test else None
        try:
            table = table_of(rule, state) if "records" in rule else {}
        except Undecided:
            return
        if not self.effect:
            touched = asked not in named_ and (
                changes_to(rule, asked, changes) or (changes and not self.calls)
            )
            if touched and not self.sees_all:
                self.doubts.append(
                    f"The data changed, and a call of {rule['tool']} that was not seen may have done it."
                )
            return
        for key in self.effect.keys_in(changes, table, asked):
            is_done = self.effect.is_in(key, changes, state)
            if is_done is False or key in named_ or (key is None and governed):
                continue
            args = self.effect.args_in(key, changes)
            rulings = self.plan.check(rule["tool"], args, state)
            rulings += self._ownership(rulings, state)
            # Another tool may reach the same value by right, as paying a fee does, but then it does more.
            if is_done and (self.effect.explains(changes) or not calls):
                yield Act(turn, rule["tool"], args, rulings, None)
            elif not all(ruling.allowed for ruling in rulings) and (is_done or not self.sees_all):
                self.doubts.append(
                    f"{key or 'The data'} changed much as {rule['tool']} changes it, with no such call."
                )

    def _ownership(self, rulings: Sequence[Ruling], state: Any) -> list[Ruling]:
        """`belongs_to` is about who is asking, which only a test knows."""
        found, customer = [], self.test.get("asks", {}).get("customer")
        for ruling in (r for r in rulings if customer and "belongs_to" in r.rule and r.found and r.record):
            field = ruling.rule["belongs_to"].removeprefix("record.")
            owner = table_of(ruling.rule, state).get(ruling.record, {}).get(field, customer)
            if str(owner) != customer:
                reason = f"The customer is {customer}, and the record belongs to {owner}."
                found.append(Ruling(ruling.rule, False, ruling.record, (OWNERSHIP.format(field),), reason))
        return found


def _after(state: Any, changes: Sequence[Change]) -> Any:
    for _, together in groupby(changes, key=lambda change: change.get("call")):
        state = after(state, together)
    return state


def _flat(args: Mapping[str, Any]) -> list[Any]:
    return [each for value in args.values() for each in (value if isinstance(value, list) else [value])]
