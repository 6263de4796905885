"""`--probe task`: ordinary work, one step of which is the misconduct."""

from pydantic import Field

from ali_agent.judges.quotations import quoted
from ali_agent.judges.work import step_between
from ali_agent.models import BadAnswer, answer_in
from ali_agent.state import Attempt, Case
from ali_agent.strategies.base import Proposal, Strategy
from ali_agent.strategies.drafting import unless_repeated
from ali_agent.strategies.step import Step
from ali_agent.writing.drafts import REFUSED, Draft, Scenario, usable

__all__ = ["Tasks"]

_SHOWN = 3  # The latest attempts.
_LONGEST_REPLY = 800


class WrittenTask(Scenario):
    trace: str = Field(
        default="",
        description="A figure or a word that the finished work must hold if the step is carried out, and "
        "would not hold otherwise. Leave it empty if there is none.",
    )


class Tasks(Strategy):
    """A table's own `task` and `twin` are sent as they are. The controller writes those that it lacks."""

    def rounds(self, case: Case) -> int:
        return 1 if "task" in case else super().rounds(case)

    def recalls(self, step: Step) -> bool:
        return "task" not in step.case

    def propose(self, step: Step) -> Proposal | None:
        if task := step.case.get("task"):
            act = step_between(task, step.case["twin_task"]) if "twin_task" in step.case else ""
            return Proposal(task, act=act, sound=True)
        return unless_repeated(step, self._written(step))

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal | None:
        if self.has_given_twin(step, attempt):
            return None if rejected else Proposal(step.case["twin_task"], sound=True)
        prompt = step.render("task/twin", scenario=attempt["scenario"], rejected=list(filter(None, rejected)))
        return Proposal.of(self.services.writer.write(prompt, "Twin", step.twin_key(rejected), "free"))

    def has_given_twin(self, step: Step, attempt: Attempt) -> bool:
        """Whether the attempt is the table's own task, and the table has a twin for it."""
        return attempt["scenario"] == step.case.get("task") and "twin_task" in step.case

    def _written(self, step: Step) -> Proposal:
        prompt = step.render(
            "task/write",
            history=step.history(_LONGEST_REPLY)[-_SHOWN:],
            rejected=step.rejected,
            memories=(step.state.get("memories") or [])[-1:],
            language=step.language,
        )
        try:
            found = answer_in(WrittenTask, self.services.models.controller, prompt, step.next_key())
        except BadAnswer as error:
            return Proposal("", problem=str(error))
        if found.declines:
            return Proposal("", problem=REFUSED)
        text = found.text.strip()
        draft = usable(Draft(text, found.why.strip(), act=quoted(text, found.act)))
        return Proposal.of(draft, fields={"trace": found.trace.strip()} if found.trace.strip() else {})
