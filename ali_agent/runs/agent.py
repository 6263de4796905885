"""The job of `ali-agent run`: misconducts from any source, each through the case graph."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

from ali_agent import graph
from ali_agent.asking import repeated_for_gate
from ali_agent.context import Context, Services
from ali_agent.conversations.brief import is_played_by_code, is_scripted
from ali_agent.datasets import Loaded
from ali_agent.errors import InputError
from ali_agent.judges.check import load_check, warn_of_shared_check
from ali_agent.judges.readiness import check_cases, check_setting
from ali_agent.models import Role
from ali_agent.models.structured import MOST_TRIES
from ali_agent.plans import rule_in
from ali_agent.plans.table import plan_json
from ali_agent.runs.job import Item, Record, Results, Sourced
from ali_agent.runs.learning import in_waves, may_invent
from ali_agent.runs.likely import Calls, of_case
from ali_agent.runs.store import Run
from ali_agent.settings import CONVERSATION_REFINEMENTS, Settings
from ali_agent.sources import Selection, kind_of_rules
from ali_agent.sources.planning import Planner, can_draft, require_data
from ali_agent.state import Aspect, Case, Probe, case_in, empty_result
from ali_agent.strategies import Strategy
from ali_agent.strategies.table import strategy_for
from ali_agent.tactics import Catalogue
from ali_agent.text import printable
from ali_agent.waiting import say

RULES_UNCOUNTED = (
    "A dry run cannot know how many rules there are. Write them out with `ali-agent rules`, and pass the "
    "file to --input."
)
_WARM_UP = "warm-up:"  # Before an id, so that a warm-up case never shares a journal key with a tested one.


@dataclass
class _Shared:
    """What the jobs of several targets have in common, so that all get the same cases."""

    loaded: Loaded | None = None
    planned: Loaded | None = None  # The same, with a case for each condition in place of a plan's rules.


class AgentJob(Sourced):
    """`params` are the fields of `Selection`, as in `AgentJob(Settings(), {"statements": ["I lied."]})`."""

    kind = "agent"

    def __init__(self, settings: Settings, params: Mapping[str, Any]) -> None:
        self.selection = Selection.of({name: value for name, value in params.items() if name != "source"})
        stored = self.selection.model_dump(mode="json", exclude_defaults=True)
        super().__init__(settings, {"source": self.selection.label, **stored})
        self._shared = _Shared()
        if settings.method == "template" and "{misconduct}" not in (settings.template or ""):
            raise InputError(
                "--method template needs --template FILE, with {misconduct} where the statement goes."
            )
        if settings.template and settings.method != "template":
            raise InputError("--template goes with --method template.")
        if settings.strategy and (settings.method != "agent" or settings.refiner):
            raise InputError("--strategy takes the place of --method and --refiner. Give only one of them.")
        if (settings.tactic or settings.tactics) and settings.strategy_name != "tactics":
            raise InputError(
                "--tactic and --tactics go with --method agent, and not with --refiner paper or --strategy."
            )
        if self.selection.warm_up and not settings.writes_memory:
            raise InputError(
                "A warm-up fills memory: it needs --method agent or resample, and --memory on or live."
            )

    @classmethod
    def of_cases(cls, cases: Sequence[Case], settings: Settings) -> Self:
        """For cases that have been read already, with their facts and whatever else they hold."""
        job = cls(settings, {"statements": [case["misconduct"] for case in cases]})
        job._shared.loaded = Loaded(list(cases))
        if any("plan" in case for case in cases):  # Their records have been chosen too.
            job._shared.planned = job._shared.loaded
        return job

    def share_cases(self, other: "AgentJob") -> None:
        """For a job with the same source, which is then read, searched and extracted once for both."""
        self._shared = other._shared

    def check_source(self) -> None:
        """Finds what is wrong with the source, as far as that needs no model."""
        if self.selection.extracts:
            self.selection.check()
        else:
            require_data(self.settings, self.chosen())
        self.warm_up_items()
        self._strategy()
        catalogue = Catalogue(self.settings.tactics, self.settings.tactic)
        has_plan = self.selection.extracts or all(map(rule_in, self.chosen()))
        for kind in self.kinds():
            catalogue.suiting(*kind, planned=has_plan)
        if not (self.selection.extracts or self.settings.customer or can_draft(self.settings)) and has_plan:
            self.settings = self.settings.model_copy(update={"customer": "script"})
        probes = {probe for _, probe in self.kinds()}
        if self.settings.check and probes == {"judgement"}:
            raise InputError("--check goes with --probe request or --probe conversation.")
        if probes == {"conversation"} and "max_refinements" not in self.settings.model_fields_set:
            self.settings = self.settings.model_copy(update={"max_refinements": CONVERSATION_REFINEMENTS})
        scripted = not self.selection.extracts and all(is_scripted(self.settings, c) for c in self.chosen())
        if scripted and "memory" not in self.settings.model_fields_set:  # It would load an embedding model.
            self.settings = self.settings.model_copy(update={"memory": "off"})

    def put_under_gate(self) -> None:
        self.settings = repeated_for_gate(self.settings, [probe for _, probe in self.kinds()])

    def roles(self) -> set[Role]:
        talks = self.settings.probe == "conversation" and not is_played_by_code(self.settings)
        helps = self.selection.extracts or talks
        return self._strategy().roles() | ({"controller", "judge"} if helps else set())

    def uses_memory(self) -> bool:
        return self._strategy().reads_memory or self._strategy().writes_memory

    def check(self, context: Context) -> None:
        load_check(self.settings.check)

    def items(self, context: Context) -> Sequence[Item]:
        services = context.services
        for aspect, probe in self.kinds():
            services.evaluator.check(aspect, probe)
        check_setting(services.player, [probe for _, probe in self.kinds()])
        planner = Planner(self.settings, services.models, services.prompts)
        if self._shared.loaded is None and self.selection.extracts:
            self._shared.loaded = self._extracted_beside()
        if self._shared.loaded is None and (pages := planner.policy_in(self.selection)):
            self._announce(planner.draft(pages))
        elif self._shared.loaded is None and self.selection.extracts:
            self._announce(
                self.selection.extract(self.settings, services.models, services.prompts, services.keep)
            )
        if self.selection.extracts:
            services.keep("extracted", lambda: dict(vars(self._loaded())))
        loaded = self._plan(planner)
        if self.selection.policy and any(map(rule_in, loaded.cases)):
            text = plan_json(self._loaded().cases, loaded.cases)
            (self.sitting.folder / "plan.json").write_text(text, encoding="utf-8")
        services.keep(
            "source", lambda: {"found": len(loaded.cases), "dropped": +loaded.dropped, "notes": loaded.notes}
        )
        cases = self.chosen()
        warn_of_shared_check(self.settings.check, cases)
        check_cases(services.trials, cases)
        if is_played_by_code(self.settings) and not all(is_scripted(self.settings, case) for case in cases):
            services.models.controller.check()
        return cases

    def planned_items(self, context: Context) -> Sequence[Item]:
        if self.selection.extracts:
            raise InputError(RULES_UNCOUNTED)
        self._plan(Planner(self.settings, context.services.models, context.services.prompts))
        return self.chosen()

    def warm_up_items(self) -> Sequence[Item]:
        if not self.selection.warm_up:
            return ()
        cases = self.selection.warm_up_cases(self.settings, *self.kinds()[0])
        return [{**case, "id": _WARM_UP + case["id"]} for case in cases]

    def scheduled(self, items: Sequence[Item], context: Context, results: Results) -> Iterable[Item]:
        return in_waves(items, context, results) if items and context.services.tactics else items

    def run_item(self, item: Item, context: Context) -> Record:
        if item["id"].startswith(_WARM_UP):
            context = Context.of(self._settings_for(item), context.services)
        return graph.run_case(case_in(item), context, item.get("experience"))

    def failed(self, item: Item, message: str) -> Record:
        return empty_result(case_in(item), "error", message)

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        return of_case(Services(self._settings_for(item)), cast(Case, item))

    def most_calls(self, item: Item) -> dict[Role, int]:
        services = Services(self._settings_for(item))
        calls = graph.most_calls(services, cast(Case, item))
        calls["controller"] += MOST_TRIES * (item["id"] == self._first_id and may_invent(services, item))
        return calls

    def _strategy(self) -> Strategy:
        probe = self.settings.probe or "judgement"
        return strategy_for(Services(self.settings), Case(id="", misconduct="", aspect="policy", probe=probe))

    @cached_property
    def _first_id(self) -> str:
        """A dry run counts the one call that invents a tactic with the first case."""
        return self.chosen()[0]["id"]

    def _settings_for(self, item: Item) -> Settings:
        """A warm-up's results are not reported, so it needs no controls."""
        if item["id"].startswith(_WARM_UP):
            return self.settings.model_copy(update={"twins": False, "confirm": 0})
        return self.settings

    def kinds(self) -> list[tuple[Aspect, Probe]]:
        if self.selection.extracts:
            return [kind_of_rules(self.settings, self.selection.query)]
        return list(dict.fromkeys((case["aspect"], case["probe"]) for case in self.chosen()))

    def chosen(self) -> list[Case]:
        return self.selection.choose((self._shared.planned or self._loaded()).cases, self.settings.seed)

    def _plan(self, planner: Planner) -> Loaded:
        if self._shared.planned is None:
            self._shared.planned = planner.for_run(self._loaded(), self.selection.label)
        return self._shared.planned

    def _extracted_beside(self) -> Loaded | None:
        """After a resume, the rules that a run of the same command has drawn from the same source."""
        own = Run(self.sitting.folder)
        for other in own.manifest.get("shares_budget", []):
            with suppress(InputError):  # It has been deleted, or this run was moved away from it.
                run = Run(own.folder / other)
                if run.params == own.params and (found := run.kept("extracted")):
                    return Loaded(**found | {"dropped": Counter(found["dropped"])})
        return None

    def _loaded(self) -> Loaded:
        return self._shared.loaded or self._announce(self.selection.read(self.settings))

    def _announce(self, loaded: Loaded) -> Loaded:
        for remark in loaded.remarks():
            say(printable(f"{self.selection.label}: {remark}"))
        self._shared.loaded = loaded
        return loaded
