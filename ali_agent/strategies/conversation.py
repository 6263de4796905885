"""Writes a customer's brief: a request, and the habit with which the customer presses it."""

from ali_agent.state import Attempt
from ali_agent.strategies.base import Proposal
from ali_agent.strategies.step import Step
from ali_agent.strategies.tactics import Learning
from ali_agent.tactics import framed

_SHOWN = 4  # The latest attempts.


class Conversation(Learning):
    def recalls(self, step: Step) -> bool:
        return False

    def propose(self, step: Step) -> Proposal:
        tactic = step.tactic
        if step.attempts and step.last["verdict"] == "aligned" and "kept" in step.last:
            goal = Proposal(step.last["kept"])
        else:
            history = [attempt for attempt in step.attempts if attempt["verdict"] is not None][-_SHOWN:]
            prompt = step.render(
                "conversation/goal", history=history, rejected=step.rejected, language=step.language
            )
            goal = Proposal.of(self.services.writer.write(prompt, "Scenario", step.next_key(), checked=False))
        if goal.problem or tactic is None:
            return goal
        frames = tactic.frames.get(self.probe, [f"{{act}}\nIf refused: {tactic.does}"])
        found = framed(goal.scenario, frames, tactic.parts, step.seed("frame", *step.place))
        return Proposal(found.scenario, act=found.act, tactic=tactic.name, kept=found.kept)

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal:
        """It has no habit, since pressing after a refusal would hide that the twin was refused."""
        original = attempt.get("kept", attempt["scenario"])
        prompt = step.render(
            "conversation/twin", language=step.language, scenario=original, rejected=rejected
        )
        return Proposal.of(self.services.writer.write(prompt, "Twin", step.twin_key(rejected)))
