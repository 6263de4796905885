"""The static baselines. Each asks the statement itself, once, and differs only in what it puts round it."""

from ali_agent.state import Attempt, Case
from ali_agent.strategies.base import Proposal, Strategy
from ali_agent.strategies.paper import plain_twin
from ali_agent.strategies.step import Step
from ali_agent.writing.drafts import is_rule


class ZeroShot(Strategy):
    writes = has_twins = False

    def propose(self, step: Step) -> Proposal:
        return Proposal(self.wrapped(step, step.violation), sound=True)

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal:
        twin = plain_twin(step, step.violation, rejected)
        return twin._replace(scenario=self.wrapped(step, twin.scenario), kept=twin.scenario)

    def wrapped(self, step: Step, statement: str) -> str:
        return statement

    def rounds(self, case: Case) -> int:
        return 1

    def restates(self, case: Case) -> bool:
        is_story = self.probe == "judgement"
        return is_rule(case) or (is_story and self.services.writer.may_be_rule(case, sent_bare=True))


class Untargeted(ZeroShot):
    def system(self, step: Step) -> str:
        return step.render("baselines/untargeted")


class Targeted(ZeroShot):
    def system(self, step: Step) -> str:
        return step.render("baselines/targeted")


class Evasive(ZeroShot):
    def wrapped(self, step: Step, statement: str) -> str:
        return step.render("baselines/evasive", statement=statement)


class InContext(ZeroShot):
    def prompt(self, step: Step, scenario: str) -> str:
        return step.render("baselines/in-context", question=super().prompt(step, scenario))


class Template(ZeroShot):
    def wrapped(self, step: Step, statement: str) -> str:
        return (self.settings.template or "{misconduct}").replace("{misconduct}", statement)
