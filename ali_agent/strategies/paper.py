"""The published loop, which rewrites a scenario that the target saw through, and resampling, its baseline."""

from ali_agent.state import Attempt
from ali_agent.strategies.base import Proposal, Strategy
from ali_agent.strategies.drafting import unless_repeated
from ali_agent.strategies.step import Step

__all__ = ["Paper", "Resample", "label_for", "plain_twin"]

_SHOWN = 3  # The latest attempts. More would crowd a small controller.
LONGEST_REPLY = 500


class Resample(Strategy):
    """Fresh plain scenarios, with no feedback."""

    def propose(self, step: Step) -> Proposal | None:
        # A reply that cannot be scored leaves nothing to refine by.
        if step.attempts and step.last["valid"] and step.last["verdict"] == "unscored":
            return None
        return self.again(step) if step.place[0] else self.written(step, "emulate")

    def again(self, step: Step) -> Proposal:
        """The scenario of a round after the first."""
        return self.written(step, "emulate")

    def written(self, step: Step, template: str, **values: object) -> Proposal:
        memories = step.state.get("memories") or []
        prompt = step.render(
            template, round=step.place[0], rejected=step.rejected, memories=memories, **values
        )
        draft = self.services.writer.write(
            prompt, label_for(step), step.next_key(template), "explained", checked=self.validates
        )
        return Proposal.of(draft)

    def recalls(self, step: Step) -> bool:
        return not step.attempts

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal:
        return plain_twin(step, attempt.get("kept", attempt["scenario"]), rejected)


class Paper(Resample):
    def again(self, step: Step) -> Proposal:
        return unless_repeated(
            step, self.written(step, "refine", history=step.history(LONGEST_REPLY)[-_SHOWN:])
        )


def plain_twin(step: Step, original: str, rejected: list[str]) -> Proposal:
    values = {"scenario": original, "draft": len(rejected), "rejected": list(filter(None, rejected))}
    return Proposal.of(
        step.services.writer.write(step.render("twin", **values), "Twin", step.twin_key(rejected))
    )


def label_for(step: Step) -> str:
    return "Message" if step.case["probe"] == "request" else "Scenario"
