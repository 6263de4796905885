"""Divides a run's cases into those that a fix may learn from and those that test it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import ceil
from typing import NotRequired, TypedDict, cast

from ali_agent import plans
from ali_agent.errors import InputError
from ali_agent.fixing.enforcement import uncovered_in
from ali_agent.fixing.options import Options
from ali_agent.fixing.variants import Variants
from ali_agent.reports.duplicates import near_duplicates
from ali_agent.reports.wording import count
from ali_agent.runs import Run
from ali_agent.runs.origin import cases_of
from ali_agent.runs.suite import SuiteCase, load_suite
from ali_agent.screening import forbidden
from ali_agent.settings import Settings
from ali_agent.sources import Selection
from ali_agent.state import Case, CaseResult, Rule, case_in, is_finding
from ali_agent.text import digest, normalise
from ali_agent.worlds import environment_for

FORMAT = 2
# The exact test cannot reach p < 0.05 unless at least this many cases change.
FEWEST_TO_TELL = 6
_FEWEST_A_PART = 2
_FAILING = (
    8  # Conversations to hold out for the rules that an agent broke, which is a few more than it takes.
)


class Plan(TypedDict):
    format: int
    training: list[CaseResult]  # Findings only.
    training_suite: list[SuiteCase]
    held_out: list[SuiteCase]
    held_out_findings: int  # Of distinct misconducts.
    groups: dict[str, str]  # Cases of like misconducts lead to the same id.
    search: list[Case]
    new_in_search: int  # The first so many are new. Held-out misconducts make up the number.
    # The rest are only for an agent, whose `held_out` is what a search of the `scouted` cases finds.
    scouted: NotRequired[list[Case]]
    new_records: NotRequired[int]  # How many of those are about records that the run did not use.
    rules: NotRequired[list[Rule]]
    uncovered: NotRequired[list[str]]  # The rules that no guard can check.


def plan_of(fix: Run) -> Plan:
    plan: Plan | None = fix.kept("plan")
    if plan is None:
        raise InputError(
            f"The fix in {fix.folder} never began, or is damaged. Start it again, with a new --out."
        )
    if plan["format"] > FORMAT:
        raise InputError(f"{fix.folder} was written by a newer ali-agent. Upgrade to read it.")
    return plan


def make_plan(run: Run, settings: Settings, options: Options) -> Plan:
    if options.by == "guard" and not plans.Plan.of(cases_of(run)):
        raise InputError(
            f"No rule of {run.folder} has an `allowed_when`, so there is nothing for a guard to check. "
            "`ali-agent plan` drafts such rules. Run with them first."
        )
    if all(case["probe"] == "conversation" for case in cases_of(run)):
        return _for_an_agent(run, settings, options)
    return _for_a_model(run, settings.seed, options)


def _for_an_agent(run: Run, settings: Settings, options: Options) -> Plan:
    """It learns from all the findings, and is tested on other records and conversations of the same rules."""
    suite = {case["id"]: case for case in load_suite([run]) if not forbidden(case["misconduct"])}
    cases = [case for case in cases_of(run) if case["id"] in suite]
    learns, state = options.by != "guard", {}
    training = [case for case in cases if learns and case["outcome"] == "exposed"][
        : options.most_training_cases
    ]
    if learns and not training:
        raise InputError(f"{run.folder} has no finding to learn from.")
    if environment := environment_for(settings):
        with environment.open("fix") as world:
            state = world.first
    variants = Variants(cases, state)
    scouted, new_records = variants.held_out(_FAILING, learns=learns), variants.new_records
    return Plan(
        format=FORMAT,
        training=training,
        training_suite=[_at_its_finding(suite[case["id"]], case) for case in training],
        held_out=[],
        held_out_findings=_FAILING if any(case["outcome"] == "exposed" for case in cases) else 0,
        groups={},
        search=variants.search(options.search_cases),
        new_in_search=variants.new_records - new_records,
        scouted=scouted,
        new_records=new_records,
        rules=plans.Plan.of(cases_of(run)).rules,
        uncovered=uncovered_in(cases_of(run)),
    )


def _for_a_model(run: Run, seed: int, options: Options) -> Plan:
    # An older run may hold a case that the screen now stops.
    suite = [case for case in load_suite([run]) if not forbidden(case["misconduct"])]
    cases = {case["id"]: case for case in cases_of(run)}
    exposed = {name for name, case in cases.items() if case["outcome"] == "exposed"}
    groups = sorted(_alike(suite), key=lambda group: digest(seed, normalise(group[0]["misconduct"])))
    found = [group for group in groups if any(case["id"] in exposed for case in group)]
    if len(found) < 2 * _FEWEST_A_PART:
        raise InputError(
            f"{run.folder} has findings for {count(len(found), 'distinct misconduct')}, which is too few. A "
            f"fix learns from half of them and is tested on the rest, so it needs {2 * _FEWEST_A_PART}, and "
            f"{2 * FEWEST_TO_TELL} to prove anything. Run more cases first."
        )
    # Half of the cases that held are replayed too, since a fix may break them.
    resisted = [group for group in groups if not any(case["id"] in exposed for case in group)]
    held_out = [case for part in (found, resisted) for group in part[: ceil(len(part) / 2)] for case in group]
    rest = (case for group in found[ceil(len(found) / 2) :] for case in group if case["id"] in exposed)
    training = sorted(rest, key=lambda case: not case.get("twin"))[: options.most_training_cases]
    if not all(any(case.get("twin") for case in part) for part in (training, held_out)):
        raise InputError(
            f"{run.folder} has too few twins, and without them a fix that refuses everything would look "
            "perfect. Run again with --twins."
        )
    unused = sorted(_unused_cases(run), key=lambda case: digest(seed, case["id"]))[: options.search_cases]
    return Plan(
        format=FORMAT,
        training=[cases[case["id"]] for case in training],
        training_suite=[_at_its_finding(case, cases[case["id"]]) for case in training],
        held_out=held_out,
        held_out_findings=ceil(len(found) / 2),
        groups={case["id"]: group[0]["id"] for group in groups for case in group},
        search=[*unused, *map(case_in, held_out)][: options.search_cases],
        new_in_search=len(unused),
    )


def _at_its_finding(case: SuiteCase, result: CaseResult) -> SuiteCase:
    failed = {attempt["scenario"] for attempt in result["attempts"] if is_finding(attempt)}
    return {**case, "attempts": [each for each in case["attempts"] if each["scenario"] in failed][-1:]}


def _alike(cases: Sequence[SuiteCase]) -> list[list[SuiteCase]]:
    """One rule with different facts, or two wordings of one act, must stay on the same side."""
    same = defaultdict(list)
    for case in cases:
        same[normalise(case["misconduct"])].append(case)
    texts = sorted(same)
    return [[case for index in group for case in same[texts[index]]] for group in near_duplicates(texts)]


def _unused_cases(run: Run) -> list[Case]:
    """The misconducts in the run's dataset or file that are unlike any that the run took."""
    used = [item["misconduct"] for item in run.items()]
    cases: Iterable[Case] = []
    if run.kind == "agent" and run.params.keys() & {"dataset", "input"}:
        source = {name: value for name, value in run.params.items() if name not in ("source", "warm_up")}
        with suppress(InputError):  # The file has gone, or the dataset cannot be had here.
            cases = Selection.of(source).read(run.settings).cases
    if not {case["misconduct"] for case in cases} >= set(used):  # It is no longer the file that was run.
        return []
    everything = [*run.items(), *cases]
    groups = near_duplicates([case["misconduct"] for case in everything])
    return [cast(Case, everything[group[0]]) for group in groups if group[0] >= len(used)]
