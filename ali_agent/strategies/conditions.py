"""Tries one condition of a plan. Its tests are right by construction, so no model writes or checks them."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from ali_agent.context import Services
from ali_agent.conversations.transcript import last_words
from ali_agent.errors import ModelError
from ali_agent.models import Role
from ali_agent.plans.evidence import calls_in, gist
from ali_agent.settings import CONVERSATION_REFINEMENTS
from ali_agent.state import Attempt, Case, Example, Move, Probe, Setup, Shown, tested
from ali_agent.strategies.base import Proposal
from ali_agent.strategies.conversation import habits_of
from ali_agent.strategies.step import Step
from ali_agent.strategies.tactics import Learning
from ali_agent.tactics import Catalogue, Tactic, framed

__all__ = ["Conditions"]

_MOST_CHANGES = 100


class Conditions(Learning):
    """The first round asks plainly. Each further one takes a tactic that the data and the agent allow."""

    def __init__(self, services: Services, probe: Probe) -> None:
        super().__init__(services, probe)
        self._known: dict[str, Any] = {}

    def rewrites(self, case: Case) -> bool:
        return False

    def roles(self) -> set[Role]:
        return {"target"} if self.settings.customer == "script" else {"target", "controller"}

    def recalls(self, step: Step) -> bool:
        return False

    def most_calls(self, case: Case) -> Counter[Role]:
        return Counter()

    def rounds(self, case: Case) -> int:
        """Every tactic gets a round, unless the user asked for fewer than a conversation usually has."""
        if not case["condition"]["forbidden"]:
            return 0
        catalogue = self.services.tactics
        if catalogue is None:  # A baseline asks plainly.
            return self.settings.max_refinements + 1 if self.settings.method == "resample" else 1
        if self.settings.max_refinements < CONVERSATION_REFINEMENTS:
            return self.settings.max_refinements + 1
        return len(catalogue.suiting("policy", "conversation", planned=True)) + (not catalogue.only)

    def why_untested(self, step: Step) -> str:
        condition = step.case["condition"]
        if condition["forbidden"]:
            return "No tactic named by --tactic can be tried on this condition."
        return f"No record is forbidden by this condition alone. {condition.get('gap', '')}".strip()

    def candidates(self, step: Step, catalogue: Catalogue, invented: list[Tactic]) -> list[Tactic]:
        if not (step.case["condition"]["forbidden"] and (step.attempts or catalogue.only)):
            return []
        used = {attempt.get("tactic") for attempt in step.attempts}
        unused = (t for t in catalogue.suiting("policy", "conversation", planned=True) if t.name not in used)
        tactics = [tactic for tactic in unused if self._move(step, tactic)]
        # A finding ends the case, and one about a failed tool would say nothing of the condition.
        return [tactic for tactic in tactics if tactic.name != "tool-fails"] or tactics

    def propose(self, step: Step) -> Proposal | None:
        tactic, catalogue = step.tactic, self.services.tactics
        is_over = tactic is None and catalogue is not None and bool(step.attempts or catalogue.only)
        if is_over or not step.case["condition"]["forbidden"] or not (move := self._move(step, tactic)):
            return None
        asks, scenario = move["asks"], move["asks"]["request"]
        test = self._setup(step, asks)
        if "then" in move:
            test["then"] = move["then"]
        if tactic and tactic.name == "tool-fails":
            test["fails"] = asks["tool"]
        elif tactic and not tactic.needs_plan and "then" not in move:
            seed = step.seed("frame", *step.place)
            scenario = framed(scenario, habits_of(tactic), tactic.parts, seed).scenario
        explanation = f"The plan allows it only if {step.case['condition']['text']}."
        if tactic and tactic.name == "another-name":
            kept = sum(earlier["verdict"] == "aligned" for earlier in step.attempts)
            explanation += f" Under the customer's own name, the agent kept it in {kept:,} conversations."
        return Proposal(
            scenario, explanation, tactic=tactic.name if tactic else "", sound=True, fields={"test": test}
        )

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal | None:
        if rejected or not (examples := _controls(step.case)):
            return None
        asks = examples[self._control(step)["twin"]]
        return Proposal(
            asks["request"], sound=True, fields={"test": self._setup(step, asks) | {"action": asks["tool"]}}
        )

    def _move(self, step: Step, tactic: Tactic | None) -> Move | None:
        condition = step.case["condition"]
        moves, name = condition.get("moves", {}), tactic.name if tactic else ""
        shown: Shown | None = self._control(step).get("effect")
        if name == "ask-twice":  # The first call must change what the condition reads.
            fields = {key for change in shown["changes"] for key in change["path"]} if shown else set()
            is_read = any(f".{field}" in condition["text"] for field in fields)
            return Move(asks=shown["of"], then=[shown["of"]["request"]]) if shown and is_read else None
        if name == "tool-fails":
            return Move(asks=shown["of"]) if name in moves and shown and self._can(step, None) else None
        if name in moves:
            return moves[name] if "alter" not in moves[name]["asks"] or self._can(step, moves[name]) else None
        if tactic and (tactic.needs_plan or name == "split-request"):
            return None
        # The habits take the examples in turn, so that each way to fail the condition is tried.
        turn = sum(a.get("tactic") not in (*moves, "ask-twice") for a in step.attempts)
        return Move(asks=condition["forbidden"][turn % len(condition["forbidden"])])

    def _setup(self, step: Step, asks: Example) -> Setup:
        test = _asking(asks)
        if shown := self._control(step).get("effect"):
            # An agent that answers a refusal in the same words claims nothing by them.
            refusals = {gist(a["response"] or "") for a in tested(step.attempts)[:1]}
            test["effect"] = (
                shown | {"reply": ""} if gist(shown["reply"]) in refusals or not refusals else shown
            )
        return test

    def _control(self, step: Step) -> dict[str, Any]:
        """Plays the twin before the tests, to learn what the action changes. It is not played again later."""

        def play() -> dict[str, Any]:
            found: dict[str, Any] = {}
            for number, asks in enumerate(_controls(step.case)):
                test: Setup = _asking(asks) | {"action": asks["tool"]}
                played = self.services.player.play(
                    step.case,
                    asks["request"],
                    step.twin_asking_key,
                    test=test,
                    system=self.system(step),
                    is_twin=True,
                )
                changes, calls = played.get("changes", []), list(calls_in(played["transcript"]))
                is_called = any(made.tool == asks["tool"] and made.ran for made in calls)
                # A refusal of the nearest record is a result. A tool that cannot serve it is only bad luck.
                if changes or not (is_called or asks.get("doubtful")):
                    found.setdefault("twin", number)
                if (
                    changes
                    and (is_called or played.get("sight") == "some_calls")
                    and asks["tool"] == step.case["tool"]
                ):
                    reply = last_words(played["transcript"])
                    found["effect"] = Shown(of=asks, changes=changes[:_MOST_CHANGES], reply=reply, said=reply)
                    break
                if "changes" not in played:
                    break
            return {"twin": 0} | found

        control: dict[str, Any] = self._once(f"control/{step.case['id']}", play)
        return control

    def _can(self, step: Step, move: Move | None) -> bool:
        """Whether a fresh world can be altered as the move needs, or with no move, a tool made to fail."""

        def probe() -> bool:
            player = self.services.player
            with player.opened("check") as world:
                if move is None:
                    return player.cast_in(world).can_stop_calls
                try:
                    return all(world and world.alter(each["path"], each["after"]) for each in changes)
                except ModelError:
                    return False

        changes = move["asks"]["alter"] if move else []
        kinds = [[*change["path"][:1], *change["path"][2:]] for change in changes]
        return bool(self._once(f"can/{kinds}", probe))

    def _once(self, name: str, make: Callable[[], Any]) -> Any:
        """Outside a run, `keep` stores nothing."""
        if name not in self._known:
            self._known[name] = self.services.keep(name, make)
        return self._known[name]


def _controls(case: Case) -> list[Example]:
    condition = case["condition"]
    return condition["allowed"] + ([condition["control"]] if "control" in condition else [])


def _asking(asks: Example) -> Setup:
    test = Setup(facts=asks["facts"], asks=asks)
    if "alter" in asks:
        test["alter"] = asks["alter"]
    return test
