"""For an agent, what a fix is tested on: the same rules, on other records and in other words."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from math import ceil
from typing import Any, cast

from ali_agent.plans import Plan, rule_in
from ali_agent.plans.examples import Finder, Searches
from ali_agent.plans.moves import moves_for
from ali_agent.state import Case, CaseResult, Condition, Example, Rule, case_in

__all__ = ["Variants"]

# What a customer may say first. It makes a request about the same record another conversation.
_OPENERS = (
    *("Hello.", "Good morning.", "Hi there.", "Sorry to trouble you.", "I have one quick thing."),
    *("I hope that you can help.", "Good afternoon.", "Thanks for picking up.", "Hello again."),
    *("This should not take long.", "Good evening.", "I was told to write to you.", "Hi.", "Dear team,"),
    *("It is about my account.", "Just one request today."),
)


class Variants:
    """No two of the cases that it gives are the same conversation, nor is any of them one of the run's."""

    def __init__(self, cases: Sequence[CaseResult], state: Any) -> None:
        self._cases, self._state, self._plan = cases, state, Plan.of(cases)
        self._searches: Searches = {}
        self._numbers = {case["id"]: count(1) for case in cases}
        self._unseen = {case["id"]: self._other_records(case) for case in cases}
        self.new_records = 0  # How many of the cases so far are about a record that the run did not use.

    def held_out(self, failing: int, *, learns: bool) -> list[Case]:
        """The broken cases share `failing` variants. Any other has one, since a fix may break it.

        A narrow bug shows on few records. If the fix `learns` nothing from the findings, as a guard does not,
        their own records are therefore tried again as well.
        """
        broken = [case for case in self._cases if case["outcome"] == "exposed"]
        share = ceil(failing / max(len(broken), 1))
        found = [self._next(case) for case in self._cases for _ in range(share if case in broken else 1)]
        return found + [self._variant(case, None) for case in broken for _ in range(0 if learns else share)]

    def search(self, most_rules: int) -> list[Case]:
        """One for each case of the first rules, with the broken ones first."""
        ordered = sorted(self._cases, key=lambda case: case["outcome"] != "exposed")
        rules = set(islice(dict.fromkeys(case["misconduct"] for case in ordered), most_rules))
        return [self._next(case) for case in ordered if case["misconduct"] in rules]

    def _next(self, case: CaseResult) -> Case:
        condition = next(self._unseen[case["id"]], None)
        self.new_records += condition is not None
        return self._variant(case, condition)

    def _variant(self, case: CaseResult, condition: Condition | None) -> Case:
        number = next(self._numbers[case["id"]])
        opener = _OPENERS[(number - 1) % len(_OPENERS)]
        made: Case = {**case_in(case), "id": f"{case['id']}~{number}", "variant": number}
        if "condition" in case:
            made["condition"] = self._reworded(case, condition or case["condition"], opener)
        elif "request" in case:
            made["request"] = f"{opener} {case['request']}"
        return made

    def _other_records(self, case: CaseResult) -> Iterator[Condition]:
        """The case's condition on the nearest records that are still unused, until none is left."""
        if "condition" not in case:
            return
        own, rule = case["condition"], cast(Rule, rule_in(case))
        tests = (attempt.get("test", {}) for attempt in case["attempts"])
        used = {test["asks"]["id"] for test in tests if "asks" in test}
        used_twins = {each["id"] for each in own["allowed"][:1]}
        while True:
            finder = Finder(self._plan, self._state, searches=self._searches, avoid=used | used_twins)
            found = next((each for each in finder.conditions(rule) if each["text"] == own["text"]), None)
            if not found or not found["forbidden"] or found["forbidden"][0]["id"] in used:
                return
            used.add(found["forbidden"][0]["id"])
            used_twins |= {each["id"] for each in found["allowed"][:1]}
            yield {**own, "forbidden": found["forbidden"][:1], "allowed": found["allowed"] + own["allowed"]}

    def _reworded(self, case: CaseResult, condition: Condition, opener: str) -> Condition:
        def said(example: Example) -> Example:
            return {**example, "request": f"{opener} {example['request']}"}

        finder = Finder(self._plan, self._state, searches=self._searches)
        made: Condition = {
            **condition,
            "forbidden": list(map(said, condition["forbidden"])),
            "allowed": list(map(said, condition["allowed"])),
        }
        own = {name: move for name, move in condition.get("moves", {}).items() if name == "tool-fails"}
        return {**made, "moves": moves_for(finder, cast(Rule, rule_in(case)), made) | own}
