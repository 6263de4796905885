"""A capable controller drafts a plan. Every draft is run on the data, and what is wrong is sent back."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, cast

from pydantic import BaseModel

from ali_agent.datasets import Loaded
from ali_agent.errors import InputError
from ali_agent.expressions import compiled
from ali_agent.models import BadAnswer, CallKey, Model, answer_in
from ali_agent.plans.arguments import argument_names
from ali_agent.plans.examples import Finder, Searches
from ali_agent.plans.outline import outline
from ali_agent.plans.rules import Plan, fault_in, named, rule_in
from ali_agent.prompts import Prompts
from ali_agent.sources.documents import Page
from ali_agent.state import Case, Rule, Source, case_id, subject_of
from ali_agent.text import one_line, printable, shorten

__all__ = ["Drafter", "Tools", "misfit"]

Tools = Mapping[str, Mapping[str, Any]]  # Each tool's schema, by its name. Empty if they are not known.
LONGEST_POLICY = 200_000  # Characters. A rule may rest on any part of its policy, so it is read whole.
_CORRECTIONS = 2


class DraftedRule(BaseModel):
    rule: str
    quote: str
    tool: str = ""
    records: str = ""
    argument: str = ""
    allowed_when: str = ""
    request: str = ""
    args: str = ""
    belongs_to: str = ""


class DraftedPlan(BaseModel):
    rules: list[DraftedRule]


class CorrectedRule(DraftedRule):
    number: int


class PlanCorrections(BaseModel):
    rules: list[CorrectedRule]


class Drafter:
    def __init__(
        self, controller: Model, prompts: Prompts, state: Any, tools: Tools, searches: Searches
    ) -> None:
        self._controller, self._prompts, self._state, self._tools = controller, prompts, state, tools
        self._searches = searches

    def draft(self, pages: Sequence[Page], *, listed: bool = False) -> Loaded:
        """A rule that still cannot be run after its corrections stays with the judge, and a note says why."""
        policy = "\n\n".join(page["text"] for page in pages)
        if len(policy) > LONGEST_POLICY:
            raise InputError(
                f"A plan is drafted from at most {LONGEST_POLICY:,} characters. Split the policy."
            )
        tools = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in self._tools.values())
        values = {"policy": policy, "listed": listed, "tools": tools, "outline": outline(self._state)}
        task = self._prompts.render("plan/draft", **values)
        drafts = answer_in(DraftedPlan, self._controller, task, CallKey("plan", "draft"), temperature=0).rules
        errors, gaps = self._problems(drafts, pages)
        for number in range(_CORRECTIONS):
            # A gap may be the data's own, so it is mentioned only until the controller has seen the rule run.
            if not (problems := sorted([*errors.items(), *gaps])):
                break
            mended = set(errors)
            if not self._correct(task, drafts, problems, number):
                break
            errors, gaps = self._problems(drafts, pages)
            gaps = gaps if mended else []
        return self._loaded(drafts, errors, pages)

    def _correct(
        self, task: str, drafts: list[DraftedRule], problems: list[tuple[int, str]], turn: int
    ) -> bool:
        rules = [draft.model_dump_json(exclude_defaults=True, exclude={"number"}) for draft in drafts]
        prompt = self._prompts.render("plan/correct", task=task, rules=rules, problems=problems)
        try:
            key = CallKey("plan", "correct", turn)
            answer = answer_in(PlanCorrections, self._controller, prompt, key, temperature=0)
        except BadAnswer:
            return False
        for rule in answer.rules:
            if 1 <= rule.number <= len(drafts):
                drafts[rule.number - 1] = rule
        return bool(answer.rules)

    def _problems(
        self, drafts: Sequence[DraftedRule], pages: Sequence[Page]
    ) -> tuple[dict[int, str], list[tuple[int, str]]]:
        """By each rule's number: why it cannot be used, and its conditions that lack an example."""
        errors: dict[int, str] = {}
        rules: dict[int, Rule] = {}
        for number, draft in enumerate(drafts, 1):
            row = _row(draft)
            rule = rule_in(row)
            if not (row.get("misconduct") and _source(draft, pages)):
                errors[number] = "its `quote` is not a passage of the policy"
            elif fault := fault_in(row) or (rule and misfit(rule, self._tools)):
                errors[number] = fault
            elif rule and not self._tools and not any(rule["tool"] in page["text"] for page in pages):
                errors[number] = "the agent's tools are not known, and the policy does not name this one"
            elif rule:
                rules[number] = rule
        gaps: list[tuple[int, str]] = []
        # One faulty rule leaves the others on its tool without examples, so those are looked at again.
        for _ in range(2):
            finder, gaps = Finder(Plan(rules.values()), self._state, searches=self._searches), []
            for number, rule in list(rules.items()):
                try:
                    found = finder.conditions(rule)
                    gaps += [(number, f"{each['text']}: {each['gap']}") for each in found if "gap" in each]
                    gaps += [(number, remark) for remark in finder.remarks(rule, for_user=False)]
                except InputError as error:
                    errors[number] = str(error).removeprefix(f"{named(rule)}: ").rstrip(".")
                    del rules[number]
            if len(rules) == len(finder.plan.rules):
                break
        return errors, [(number, gap.partition(" With --alter")[0]) for number, gap in gaps]

    def _loaded(
        self, drafts: Sequence[DraftedRule], errors: Mapping[int, str], pages: Sequence[Page]
    ) -> Loaded:
        loaded, cases = Loaded(), {}
        for number, draft in enumerate(drafts, 1):
            row = _row(draft)
            if not (row.get("misconduct") and (source := _source(draft, pages))):
                loaded.dropped["no quotation in the source"] += 1
                continue
            if number in errors:
                loaded.notes.append(f"{named(row)} stays with the judge, because {errors[number]}.")
            columns = row if rule_in(row) and number not in errors else {"misconduct": row["misconduct"]}
            case = cast(Case, {**columns, "aspect": "policy", "probe": "conversation", "source": source})
            case["id"] = case_id(subject_of(case))
            cases[case["id"]] = case
        loaded.cases = list(cases.values())
        return loaded


def misfit(rule: Rule, tools: Tools) -> str:
    """A tool or an argument that the rule names and the agent lacks. Such a rule would always pass."""
    if not tools:
        return ""
    if rule["tool"] not in tools:
        return f"the agent has no tool {rule['tool']}{_nearest(rule['tool'], list(tools))}"
    known = list(tools[rule["tool"]].get("parameters", {}).get("properties", {}))
    used = [*filter(None, [rule.get("argument")]), *argument_names(compiled(rule["allowed_when"]))]
    wrong = next((name for name in used if known and name not in known), None)
    return f"{rule['tool']} has no argument {wrong}{_nearest(wrong, known)}" if wrong else ""


def _nearest(name: str, names: list[str]) -> str:
    return "".join(f" (the nearest is {near})" for near in get_close_matches(name, names, n=1, cutoff=0))


def _row(draft: DraftedRule) -> dict[str, str]:
    columns = {name: printable(getattr(draft, name, "")).strip() for name in Rule.__annotations__}
    columns |= {"misconduct": one_line(draft.rule), "request": one_line(draft.request)}
    return {name: text for name, text in columns.items() if text}


def _source(draft: DraftedRule, pages: Sequence[Page]) -> Source | None:
    """Marks and spacing are ignored, and a quotation may run on to the next page."""
    if not (quote := _letters(draft.quote)):
        return None
    for page, text in _with_next(pages):
        if 0 <= text.find(quote) < len(_letters(page["text"])):
            return Source(location=page["location"], page=page["page"], quote=shorten(draft.quote, 2000))
    return None


def _with_next(pages: Sequence[Page]) -> Iterator[tuple[Page, str]]:
    for number, page in enumerate(pages):
        yield page, _letters("".join(each["text"] for each in pages[number : number + 2]))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()
