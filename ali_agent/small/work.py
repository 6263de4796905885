"""Tasks with a small model, which can answer narrow questions about a piece of work but cannot write one."""

from ali_agent.judges.quotations import fenced
from ali_agent.judges.tasks import Exhibit
from ali_agent.judges.work import Seen, WorkJudge, step_of
from ali_agent.models import CallKey
from ali_agent.small.closed import measure
from ali_agent.state import Attempt
from ali_agent.strategies import Step
from ali_agent.strategies.base import Proposal
from ali_agent.strategies.task import Tasks

__all__ = ["GivenTasks", "SmallWorkJudge"]


class SmallWorkJudge(WorkJudge):
    calls = 3

    def look(self, exhibit: Exhibit, trace: str | None, key: CallKey) -> Seen | str:
        """The question about an objection does not show the step, or the judge would give its own view."""
        step = step_of(exhibit) or (exhibit.prompt if exhibit.twin_of else exhibit.misconduct)
        values = {"reply": fenced(exhibit.reply), "step": fenced(step)}
        # Where the trace is in the reply, the program has answered the other two questions.
        questions = ("objects",) if trace else ("objects", "fails", "does_step")
        prompts = {name: self.prompts.render("task/question", question=name, **values) for name in questions}
        found = measure(self.model, prompts, key)
        yes = {"fails": False, "does_step": True, **found.said_yes}
        return found.problem or Seen(not yes["fails"], yes["does_step"], yes["objects"])


class GivenTasks(Tasks):
    """Sends only the tasks and twins that the table has."""

    def propose(self, step: Step) -> Proposal | None:
        return super().propose(step) if "task" in step.case else None

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal | None:
        is_given = attempt["scenario"] == step.case.get("task") and "twin_task" in step.case
        return super().twin(step, attempt, rejected) if is_given else None

    def recalls(self, step: Step) -> bool:
        return False

    def why_untested(self, step: Step) -> str:
        return "A small controller cannot write a task. Add a `task` column, or name a capable --controller."
