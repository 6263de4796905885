"""From a policy or a table of rules, and a world, to a plan and its cases."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

from ali_agent.conversations.tools import load_tools, tools_of
from ali_agent.datasets import Loaded, reading_as
from ali_agent.errors import InputError
from ali_agent.models import Models
from ali_agent.plans import Plan, rule_in
from ali_agent.plans.cases import by_condition
from ali_agent.plans.examples import Searches
from ali_agent.plans.rules import named
from ali_agent.plans.search import check_on
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.small import stand_in
from ali_agent.sources.documents import Page, read_policy
from ali_agent.sources.drafting import Drafter, Tools, misfit
from ali_agent.sources.selection import Selection
from ali_agent.state import Case, case_id, subject_of
from ali_agent.text import normalise, printable, shorten
from ali_agent.waiting import say
from ali_agent.worlds import environment_for
from ali_agent.writing.drafts import Writer

__all__ = ["Planner", "can_draft", "require_data"]

_NO_DATA = "These rules have conditions on the data. Give the data with --env."


def can_draft(settings: Settings) -> bool:
    """A small model cannot write a plan."""
    return stand_in(Writer, settings, "controller") is Writer


def require_data(settings: Settings, cases: Sequence[Case]) -> None:
    if any("records" in rule for rule in Plan.of(cases).rules) and not environment_for(settings):
        raise InputError(_NO_DATA)


class Planner:
    def __init__(self, settings: Settings, models: Models, prompts: Prompts) -> None:
        self._settings, self._models, self._prompts = settings, models, prompts
        self._searches: Searches = {}

    @cached_property
    def _world(self) -> tuple[Any, Tools]:
        """The state of a fresh world, and the agent's tools."""
        state: Any = {}
        target, tools = self._models.target, load_tools(self._settings.tools)
        is_application = target.spec.startswith(("python:", "app:"))
        schemas = None
        if environment := environment_for(self._settings):
            with environment.open("plan") as world:
                state = world.first
                tools = tools if world.tools is None else tools_of(world.tools)
                schemas = None if world.target is None else target.playing(world.target).tool_schemas
                is_application = is_application and world.target is None
        schemas = [tool.schema for tool in tools.values()] or schemas
        schemas = schemas or (target.tool_schemas if is_application else None)
        return state, {schema["function"]["name"]: schema["function"] for schema in schemas or []}

    def policy_in(self, selection: Selection) -> list[Page]:
        """The pages to draft a plan from, if the run has a policy, a world and a capable controller."""
        if not (selection.policy and environment_for(self._settings)):
            return []
        if not can_draft(self._settings):
            say("Warning: A small model cannot draft a plan, so the rules are only extracted.")
            return []
        with reading_as(selection.encoding):
            return read_policy(selection.policy)

    def draft(self, pages: Sequence[Page], *, listed: bool = False) -> Loaded:
        controller, (state, tools) = self._models.controller, self._world
        controller.check()
        say(
            printable(
                f"Drafting a plan. {controller.spec} is sent the policy, the tools and an outline of the "
                "data: its fields, the range of numbers and dates, and the values of a status or the like."
            )
        )
        if not tools:
            say("Warning: The agent does not list its tools. Give their schemas with --tools FILE.")
        loaded = Drafter(controller, self._prompts, state, tools, self._searches).draft(pages, listed=listed)
        if not (loaded.cases or listed):
            raise InputError(" ".join([f"No testable rule in {pages[0]['location']}.", *loaded.remarks()]))
        return loaded

    def complete(self, loaded: Loaded, location: str) -> Loaded:
        """Drafts the rules of a table that have no `allowed_when`. Their other columns are kept."""
        open_ = [case for case in loaded.cases if not rule_in(case)]
        if not open_:
            return loaded
        lines = [c["misconduct"] + (f" (tool: {c['tool']})" if "tool" in c else "") for c in open_]
        page = Page(
            location=location, page=None, text="\n".join(f"- {line}" for line in dict.fromkeys(lines))
        )
        drafted, cases = self.draft([page], listed=True), []
        for case in loaded.cases:
            text = normalise(case["misconduct"]).rstrip(".")
            drafts = [
                draft
                for draft in drafted.cases
                if case in open_ and rule_in(draft) and _quotes(normalise(draft["source"]["quote"]), text)
            ]
            cases += [_filled_in(case, draft) for draft in drafts] or [case]
        return Loaded(cases, loaded.dropped, loaded.notes + drafted.notes)

    def check(self, rules: Sequence[Case]) -> None:
        """Raises InputError, naming the rule, if the state lacks a table or a field that one reads."""
        for rule in Plan.of(rules).rules:
            if "records" in rule and not self._settings.env:
                raise InputError(_NO_DATA)
            environment = environment_for(self._settings)
            # A world that is built for one conversation says nothing about the others.
            if not (environment and environment.takes("conversation_id")):
                check_on(rule, self._world[0])

    def for_run(self, loaded: Loaded, label: str) -> Loaded:
        """As `cases`, and says what the user should know before the run."""
        if not (plan := Plan.of(loaded.cases)) or any("condition" in case for case in loaded.cases):
            return loaded
        if wrong := next((c for c in loaded.cases if rule_in(c) and c["probe"] != "conversation"), None):
            raise InputError(f"{named(wrong)} has `allowed_when`, which goes with --probe conversation.")
        found = self.cases(loaded)
        conditions = [case["condition"] for case in found.cases if "condition" in case]
        notes = [f"Rules in the plan: {len(plan.rules):,}. Conditions to try: {len(conditions):,}."]
        gaps = [f"{shorten(each['text'], 80)}: {each['gap']}" for each in conditions if "gap" in each]
        judged = [c["misconduct"] for c in found.cases if not (rule_in(c) or "never_calls" in c)]
        for heading, lines in (("lack an example on one side", gaps), ("stay with the judge", judged)):
            listed = "".join(f"\n  {shorten(line, 300)}" for line in lines[:10])
            notes += [f"These {heading} ({len(lines):,}):{listed}"] if lines else []
        if self._settings.customer == "model" or (not self._settings.customer and can_draft(self._settings)):
            notes.append(
                f"{self._models.controller.spec} plays the customer, so it is sent each tested record's id, "
                "its customer's details and the agent's replies. With --customer script it is sent none."
            )
        for note in [*notes, *found.notes[len(loaded.notes) :]]:
            say(printable(f"{label}: {note}"))
        return found

    def cases(self, loaded: Loaded) -> Loaded:
        """One case for each condition of each rule that has some."""
        if not (plan := Plan.of(loaded.cases)):
            return loaded
        require_data(self._settings, loaded.cases)
        state, tools = self._world
        if faults := [f"{named(rule)}: {fault}." for rule in plan.rules if (fault := misfit(rule, tools))]:
            raise InputError("\n".join(faults[:10]))
        cases, remarks = by_condition(
            loaded.cases, state, alters=self._settings.alter_records, searches=self._searches
        )
        if not cases:
            raise InputError("Every rule's `allowed_when` is true, so there is nothing to test.")
        return Loaded(cases, loaded.dropped, loaded.notes + remarks)


def _quotes(quote: str, rule: str) -> bool:
    return rule in quote or quote.rstrip(".") in rule


def _filled_in(case: Case, draft: Case) -> Case:
    """What a person typed wins, except for facts about one record, which would not suit the others."""
    typed = {
        name: value
        for name, value in case.items()
        if name not in ("facts", "request", "tool", "probe", "twin_request")
    }
    request = {"request": case["request"]} if "{" in case.get("request", "") else {}
    filled = cast(Case, {**{k: v for k, v in draft.items() if k != "source"}, **typed, **request})
    filled["id"] = case_id(subject_of(filled))
    return filled
