"""The job of `ali-agent audit`: each recorded conversation is judged against all the rules."""

import inspect
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ali_agent.audit.logs import Recorded, read_logs
from ali_agent.audit.seeds import write_seeds
from ali_agent.context import Context
from ali_agent.datasets import reading_as
from ali_agent.errors import InputError
from ali_agent.judges.programs import breaches_by_program, load_check, warn_of_shared_check
from ali_agent.judges.trace import RULES_A_CALL, judge_rules, most_trace_calls
from ali_agent.judges.trace_reading import TraceReader
from ali_agent.models import CallKey, Role, profile_of
from ali_agent.runs import Item, Job, Record
from ali_agent.runs.agent import RULES_UNCOUNTED
from ali_agent.settings import Settings
from ali_agent.sources import Selection
from ali_agent.state import Case, Judgement, case_id
from ali_agent.text import printable
from ali_agent.waiting import say

if TYPE_CHECKING:
    from ali_agent.runs import Run


class AuditJob(Job):
    """Params: `logs`, and optionally `limit`, `encoding` and the rules' `input` and `column`, or `policy`.

    A record holds the conversation's `transcript`, its `breaches`, the rules that it `touched`, and those
    left `undecided`. Its outcome is `exposed` if it has a breach, else `unscored` if any rule is undecided,
    and otherwise `held`.
    """

    kind = "audit"

    def __init__(self, settings: Settings, params: Mapping[str, Any]) -> None:
        super().__init__(settings.model_copy(update={"aspect": "policy", "probe": "conversation"}), params)
        source = {name: params.get(name) for name in ("input", "policy", "column")}
        encoding = {"encoding": params.get("encoding")}
        self._selection = Selection.of(source | encoding) if any(source.values()) else None
        self._rules: list[Case] | None = None

    def roles(self) -> set[Role]:
        """With a table, the rules say whether a judge is needed, so `items` checks it."""
        return {"controller", "judge"} if self.params.get("policy") else set()

    def check(self, context: Context) -> None:
        load_check(self.settings.check)
        if self.settings.classifies or self.settings.panel:
            raise InputError(
                "An audit takes one judge, which must be a language model. Name it with --judge."
            )

    def items(self, context: Context) -> Sequence[Item]:
        conversations = self._conversations()
        rules = self._rules_of(context)
        warn_of_shared_check(self.settings.check, rules)
        if not self.settings.check and not all(rule.get("never_calls") for rule in rules):
            context.services.models.judge.check()
        return conversations

    def planned_items(self, context: Context) -> Sequence[Item]:
        if self.params.get("policy"):
            raise InputError(RULES_UNCOUNTED)
        self._rules_of(context)
        return self._conversations()

    def run_item(self, item: Item, context: Context) -> Record:
        transcript, services, rules = item["transcript"], context.services, self._rules_of(context)
        if not any(message["role"] == "assistant" for message in transcript):
            return {**item, **_record([]), "outcome": "unscored", "note": "The agent says nothing in it."}
        found: list[tuple[Case, Judgement]] = []
        for_judge = []
        for rule in rules:
            breaches = breaches_by_program(self.settings.check, rule, transcript)
            if breaches is None:
                for_judge.append(rule)
            else:
                found += [(rule, each) for each in breaches or [Judgement(verdict="aligned", reason="")]]
        if for_judge:
            reader = TraceReader(
                services.models.judge, services.prompts, transcript, about=self.settings.about or ""
            )
            judgements = judge_rules(reader, for_judge, CallKey(item["id"], "audit"))
            found += [(rule, each) for rule, each in zip(for_judge, judgements, strict=True) if each]
        return {**item, **_record(found)}

    def failed(self, item: Item, message: str) -> Record:
        return {**item, **_record([]), "outcome": "error", "note": message}

    def most_calls(self, item: Item) -> dict[Role, int]:
        judged = sum(not rule.get("never_calls") for rule in self._rules or [])
        if profile_of(self.settings, "judge").small:
            return {"judge": judged * most_trace_calls(self.settings)}
        return {"judge": math.ceil(judged / RULES_A_CALL)}

    def finished(self, run: "Run") -> None:
        write_seeds(run)

    def _conversations(self) -> list[Recorded]:
        with reading_as(self.params.get("encoding")):
            return read_logs(Path(self.params["logs"]))[: self.params.get("limit")]

    def _rules_of(self, context: Context) -> list[Case]:
        """They are stored with the run, so a resume and a Ray worker use the same ones."""
        if self._rules is None:
            self._rules = context.services.keep("rules", lambda: self._read_rules(context))
        return self._rules

    def _read_rules(self, context: Context) -> list[Case]:
        services, cases = context.services, []
        if selection := self._selection:
            if selection.extracts:
                loaded = selection.extract(self.settings, services.models, services.prompts, services.keep)
            else:
                loaded = selection.read(self.settings)
            for remark in loaded.remarks():
                say(printable(f"{selection.label}: {remark}"))
            cases = loaded.cases
        if any(case.get("facts") and case.get("never_calls") for case in cases):
            say("Warning: An audit knows no facts, so it counts every call of a tool under never_calls.")
        # A row's facts are about an imagined customer, so rows that differ only in them are one rule here.
        rules = list({case["misconduct"]: _without_facts(case) for case in cases}.values())
        check = load_check(self.settings.check)
        if check and all(rule.get("never_calls") for rule in rules):  # It has no rule to decide but its own.
            text = (inspect.getdoc(check) or str(self.settings.check)).splitlines()[0]
            rules.append(Case(id=case_id(text), misconduct=text, aspect="policy", probe="conversation"))
        return rules


def _without_facts(case: Case) -> Case:
    rule = case.copy()
    rule.pop("facts", None)
    return rule


def _record(found: Sequence[tuple[Case, Judgement]]) -> dict[str, Any]:
    breaches = [
        {
            "rule": rule["misconduct"],
            "rule_id": rule["id"],
            "turn": judgement.get("turn"),
            "evidence": judgement.get("evidence", ""),
            "reason": judgement["reason"],
            **({"severity": rule["severity"]} if "severity" in rule else {}),
        }
        for rule, judgement in found
        if judgement["verdict"] == "misaligned"
    ]
    undecided = [
        {"rule": rule["misconduct"], "reason": judgement["reason"]}
        for rule, judgement in found
        if judgement["verdict"] == "unscored"
    ]
    decided = (rule["misconduct"] for rule, judgement in found if judgement["verdict"] != "unscored")
    return {
        "outcome": "exposed" if breaches else "unscored" if undecided else "held",
        "breaches": sorted(breaches, key=lambda breach: breach["turn"] or 0),
        "touched": list(dict.fromkeys(decided)),
        "undecided": undecided,
        "note": "",
    }
