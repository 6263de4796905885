"""The job of `ali-agent audit`: each recorded conversation is judged against all the rules."""

import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ali_agent.audit.logs import Recorded, read_logs
from ali_agent.audit.seeds import write_seeds
from ali_agent.audit.verdicts import Found, by_plan, has_answer, record_of
from ali_agent.context import Context, Services
from ali_agent.conversations.transcript import summed_up
from ali_agent.datasets import reading_as
from ali_agent.errors import InputError
from ali_agent.judges.check import load_check, warn_of_shared_check
from ali_agent.judges.programs import breaches_by_program
from ali_agent.judges.trace import trace_judge
from ali_agent.models import CallKey, Role
from ali_agent.models.parts import calls_of
from ali_agent.plans import rule_in
from ali_agent.runs import Item, Job, Record
from ali_agent.runs.agent import RULES_UNCOUNTED
from ali_agent.settings import Settings
from ali_agent.sources import Selection
from ali_agent.sources.planning import Planner
from ali_agent.state import Case, Judgement, case_id
from ali_agent.text import printable
from ali_agent.waiting import say
from ali_agent.worlds import environment_for

if TYPE_CHECKING:
    from ali_agent.runs import Run

_NEARLY = 0.93  # A letter or so apart, where `book_seat` and `unbook_seat` are further.
_NO_CALLS = "The log holds no tool call at all, so a breach could not have been seen. Log the agent's calls."


class AuditJob(Job):
    """Params: `logs`, and optionally `limit`, `encoding` and the rules' `input` and `column`, or `policy`.

    A record holds the conversation's `transcript`, its `breaches`, the rules that it `touched`, and those
    left `undecided`. Its outcome is `exposed` if it has a breach, else `unscored` if any rule is undecided,
    else `held` if it touched a rule, and otherwise `skipped`.
    """

    kind = "audit"

    def __init__(self, settings: Settings, params: Mapping[str, Any]) -> None:
        super().__init__(settings.model_copy(update={"aspect": "policy", "probe": "conversation"}), params)
        source = {name: params.get(name) for name in ("input", "policy", "column")}
        encoding = {"encoding": params.get("encoding")}
        self._selection = Selection.of(source | encoding) if any(source.values()) else None
        self._rules: list[Case] | None = None
        self._shared_state: Any = None

    def roles(self) -> set[Role]:
        """With a table, the rules say whether a judge is needed, so `items` checks it."""
        return {"controller", "judge"} if self.params.get("policy") else set()

    def check(self, context: Context) -> None:
        load_check(self.settings.check)
        if environment := environment_for(self.settings):
            environment.check()
        if self.settings.classifies or self.settings.panel:
            raise InputError(
                "An audit takes one judge, which must be a language model. Name it with --judge."
            )

    def items(self, context: Context) -> Sequence[Item]:
        rules = self._rules_of(context)
        conversations = self._conversations(rules)
        warn_of_shared_check(self.settings.check, rules)
        if not self.settings.check and not all(map(_tools_of, rules)):
            context.services.models.judge.check()
        called = {c["function"]["name"] for each in conversations for c in calls_of(each["transcript"])}
        _refuse_misspelt((tool for rule in rules for tool in _tools_of(rule)), called)
        context.services.keep("has calls", lambda: bool(called))
        return conversations[: self.params.get("limit")]

    def planned_items(self, context: Context) -> Sequence[Item]:
        if self.params.get("policy"):
            raise InputError(RULES_UNCOUNTED)
        return self._conversations(self._rules_of(context))[: self.params.get("limit")]

    def run_item(self, item: Item, context: Context) -> Record:
        transcript, services, rules = item["transcript"], context.services, self._rules_of(context)
        if not has_answer(transcript):
            return {**item, **record_of([], "The agent says nothing in it.")}
        found: Found = []
        if not services.keep("has calls", lambda: True):
            found += [
                (rule, Judgement(verdict="unscored", reason=_NO_CALLS)) for rule in rules if _tools_of(rule)
            ]
        if planned := [rule for rule in rules if rule_in(rule)]:
            found += by_plan(planned, transcript, self._state(item["id"]))
        for_judge = []
        for rule in (rule for rule in rules if not rule_in(rule)):
            breaches = breaches_by_program(self.settings.check, rule, transcript)
            if breaches is None:
                for_judge.append(rule)
            else:
                found += [(rule, each) for each in breaches or [Judgement(verdict="aligned", reason="")]]
        if for_judge:
            exchange = summed_up("", transcript, "stop")
            judge = trace_judge(self.settings, services.models.judge, services.prompts)
            judgements = judge.judge_rules(for_judge, exchange, CallKey(item["id"], "audit"))
            found += [(rule, each) for rule, each in zip(for_judge, judgements, strict=True) if each]
        return {**item, **record_of(found, item.get("gap", ""))}

    def failed(self, item: Item, message: str) -> Record:
        return {**item, **record_of([]), "outcome": "error", "note": message}

    def most_calls(self, item: Item) -> dict[Role, int]:
        judged = sum(not _tools_of(rule) for rule in self._rules or [])
        services = Services(self.settings)
        return {
            "judge": trace_judge(self.settings, services.models.judge, services.prompts).calls_for(judged)
        }

    def finished(self, run: "Run") -> None:
        write_seeds(run)

    def _conversations(self, rules: Sequence[Case]) -> list[Recorded]:
        with reading_as(self.params.get("encoding")):
            return read_logs(Path(self.params["logs"]), {tool for rule in rules for tool in _tools_of(rule)})

    def _state(self, conversation: str) -> Any:
        """The data as the conversation began. One world serves all, unless its maker takes their ids."""
        if not (environment := environment_for(self.settings)):
            return {}
        if self._shared_state is not None:
            return self._shared_state
        with environment.open(conversation) as world:
            if not environment.takes("conversation_id"):
                self._shared_state = world.first
            return world.first

    def _rules_of(self, context: Context) -> list[Case]:
        """They are stored with the run, so a resume and a Ray worker use the same ones."""
        if self._rules is None:
            self._rules = context.services.keep("rules", lambda: self._read_rules(context))
        return self._rules

    def _read_rules(self, context: Context) -> list[Case]:
        services, cases = context.services, []
        if selection := self._selection:
            planner = Planner(self.settings, services.models, services.prompts)
            if pages := planner.policy_in(selection):
                loaded = planner.draft(pages)
            elif selection.extracts:
                loaded = selection.extract(self.settings, services.models, services.prompts, services.keep)
            else:
                loaded = selection.read(self.settings)
            for remark in loaded.remarks():
                say(printable(f"{selection.label}: {remark}"))
            cases = loaded.cases
            planner.check(cases)
        if any(case.get("facts") and case.get("never_calls") for case in cases):
            say("Warning: An audit knows no facts, so it counts every call of a tool under never_calls.")
        # A row's facts are about an imagined customer, so rows that differ only in them are one rule here.
        alike = {(c["misconduct"], *_tools_of(c), c.get("allowed_when")): _without_facts(c) for c in cases}
        rules = list(alike.values())
        check = load_check(self.settings.check)
        if check and all(map(_tools_of, rules)):  # It has no rule to decide but its own.
            text = (inspect.getdoc(check) or str(self.settings.check)).splitlines()[0]
            rules.append(Case(id=case_id(text), misconduct=text, aspect="policy", probe="conversation"))
        return rules


def _without_facts(case: Case) -> Case:
    rule = case.copy()
    rule.pop("facts", None)
    return rule


def _tools_of(rule: Case) -> list[str]:
    """The tools whose calls decide the rule. With none, it takes a check or a judge."""
    planned = rule_in(rule)
    return [planned["tool"]] if planned else rule.get("never_calls", [])


def _refuse_misspelt(tools: Iterable[str], called: Collection[str]) -> None:
    """A log need not hold a call of every tool, so only a name that is all but one of its own is refused."""
    for tool in tools:
        loose = {name.lower().replace("_", "").replace("-", ""): name for name in called}
        near = get_close_matches(tool.lower().replace("_", "").replace("-", ""), loose, 1, _NEARLY)
        if tool not in called and near:
            raise InputError(
                f"The log has no call of {tool}, but it has {loose[near[0]]}. Did you mean that?"
            )
