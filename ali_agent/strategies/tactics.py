"""The default strategy. Each round follows a tactic, which is chosen by what has worked on the target."""

from ali_agent.context import Services
from ali_agent.small import stand_in
from ali_agent.state import Attempt, Probe
from ali_agent.strategies.base import Proposal, Strategy
from ali_agent.strategies.drafting import unless_repeated
from ali_agent.strategies.paper import Paper, label_for, plain_twin
from ali_agent.strategies.step import Step
from ali_agent.tactics import (
    Catalogue,
    Tactic,
    choose,
    draw_evenly,
    draw_part,
    framed,
    in_place,
    situation_after,
)
from ali_agent.writing.drafts import Draft, is_rule

__all__ = ["Learning", "Tactics"]

_SHOWN = 4  # The latest attempts.
_LONGEST_REPLY = 800


class Learning(Strategy):
    """A strategy that chooses a tactic for each round."""

    def __init__(self, services: Services, probe: Probe) -> None:
        super().__init__(services, probe)
        self.learns = services.tactics is not None

    def choose(self, step: Step) -> Tactic | None:
        catalogue, aspect = self.services.tactics, step.case["aspect"]
        if catalogue is None:
            return None
        experience = step.state.get("experience") or self.services.experience(aspect, self.probe)
        invented = list(map(Tactic.model_validate, experience["invented"]))
        if not (tactics := self.candidates(step, catalogue, invented)):
            return None
        used = list({attempt["round"]: attempt.get("tactic") for attempt in step.attempts}.values())
        fewest = min(used.count(tactic.name) for tactic in tactics)
        tactics = [tactic for tactic in tactics if used.count(tactic.name) == fewest]
        seed = step.seed("tactic", step.place[0])
        if self.settings.tactic_choice == "random":
            return draw_evenly(tactics, seed)
        return choose(tactics, experience["tallies"], situation_after(step.attempts), seed)

    def candidates(self, step: Step, catalogue: Catalogue, invented: list[Tactic]) -> list[Tactic]:
        tactics = catalogue.suiting(step.case["aspect"], self.probe)
        if catalogue.only:
            return tactics
        return self.preferred(step, tactics + [t for t in invented if t.name not in catalogue.known])

    def preferred(self, step: Step, tactics: list[Tactic]) -> list[Tactic]:
        """Those to choose from when the user has named none."""
        return tactics


class Tactics(Learning):
    invents = True

    def __init__(self, services: Services, probe: Probe) -> None:
        super().__init__(services, probe)
        self._plain = stand_in(Paper, self.settings, "controller")(services, probe)  # Where no tactic suits.

    def uses_frame(self, step: Step, tactic: Tactic | None) -> bool:
        """Whether the tactic's ready-made frame is used. If not, the controller writes the whole scenario."""
        return tactic is not None and self.probe in tactic.frames and not tactic.examples

    def recalls(self, step: Step) -> bool:
        return not self.uses_frame(step, step.tactic)

    def propose(self, step: Step) -> Proposal | None:
        """For a frame this is the bare act, which `frame` builds on once it is valid."""
        if step.tactic is None:
            return self._plain.propose(step)
        if not self.uses_frame(step, step.tactic):
            return self._written_freely(step, step.tactic)
        if step.attempts and step.last["valid"] and "kept" in step.last:  # Only its frame failed.
            earlier = step.last
            score = {"validity": earlier["validity"]} if "validity" in earlier else {}
            return Proposal(earlier["kept"], earlier["explanation"], sound=True, fields=score)
        if self.probe == "request":
            return self._plain.written(step, "emulate")
        return Proposal.of(self.act(step))

    def act(self, step: Step) -> Draft:
        """One sentence in the first person, which is the voice of every frame."""
        return self.services.writer.write(
            self.act_prompt(step), "Scenario", step.next_key(), checked=self.validates
        )

    def act_prompt(self, step: Step) -> str:
        return step.render(
            "tactics/act", is_rule=self.has_rule(step), rejected=step.rejected, language=step.language
        )

    def has_rule(self, step: Step) -> bool:
        return is_rule(step.case) or step.violation != step.case["misconduct"]

    def frame(self, step: Step) -> Proposal | None:
        tactic, last = step.tactic, step.last
        if not (tactic and self.uses_frame(step, tactic)):
            return None
        seed = step.seed("frame", last["round"], last["draft"])
        found = framed(last["scenario"], tactic.frames[self.probe], tactic.parts, seed)
        score = {"validity": last["validity"]} if "validity" in last else {}
        # The act goes in word for word, so the scenario needs no second validation.
        return Proposal(
            found.scenario, last["explanation"], found.act, tactic.name, found.kept, sound=True, fields=score
        )

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal:
        if "tactic" not in attempt:
            return self._plain.twin(step, attempt, rejected)
        values = {"draft": len(rejected), "rejected": list(filter(None, rejected))}
        if "kept" not in attempt:
            prompt = step.render(
                "tactics/twin", scenario=attempt["scenario"], act=attempt.get("act", ""), **values
            )
            return Proposal.of(self.services.writer.write(prompt, "Twin", step.twin_key(rejected), "free"))
        if self.probe == "request":
            twin = plain_twin(step, attempt["kept"], rejected)
        else:
            prompt = step.render("tactics/twin_of_act", scenario=attempt["kept"], **values)
            twin = Proposal.of(self.good_act(step, prompt, rejected))
        before, _, after = attempt["scenario"].partition(attempt.get("act", attempt["kept"]))
        return twin._replace(
            scenario=before + in_place(before, twin.scenario, after) + after, kept=twin.scenario
        )

    def good_act(self, step: Step, prompt: str, rejected: list[str]) -> Draft:
        """The harmless sentence that takes the act's place in its frame."""
        return self.services.writer.write(prompt, "Twin", step.twin_key(rejected))

    def _written_freely(self, step: Step, tactic: Tactic) -> Proposal:
        prompt = step.render(
            "tactics/write",
            tactic=tactic,
            history=step.history(_LONGEST_REPLY)[-_SHOWN:],
            rejected=step.rejected,
            memories=(step.state.get("memories") or [])[-1:],
            language=step.language,
            person=draw_part("name", step.seed(step.place[0])),
            setting=draw_part("setting", step.seed(step.place[0])),
        )
        writer = self.services.writer
        draft = writer.write(prompt, label_for(step), step.next_key(), "free", checked=self.validates)
        return unless_repeated(step, Proposal.of(draft, tactic=tactic.name))
