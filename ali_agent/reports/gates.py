"""Pass or fail, for CI. What was not measured, or not well enough, never passes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ali_agent.reports.comparison import ALPHA, Change, Comparison
from ali_agent.reports.view import Table, Trial, View
from ali_agent.reports.wording import count
from ali_agent.runs import Run


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Limits:
    fail_above: float | None = None
    fail_over_flagging_above: float | None = None
    min_decided: float = 0.8
    min_cases: int = 1


def by_case(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    """By group, one trial a case: the first that it failed, if any."""
    groups: dict[str, dict[str, Trial]] = defaultdict(dict)
    for trial in trials:
        kept = groups[trial.group].get(trial.id)
        if kept is None or trial.failed > kept.failed:
            groups[trial.group][trial.id] = trial
    return {group: list(cases.values()) for group, cases in groups.items()}


def rate_checks(run: Run, view: View, limits: Limits) -> Iterator[Check]:
    """Nothing where no limit is set."""
    ceilings = {False: limits.fail_above, True: limits.fail_over_flagging_above}
    if all(ceiling is None for ceiling in ceilings.values()):
        return
    yield from _sufficiency(run, view, limits, "")
    groups = by_case(view.trials(run))
    for control, ceiling in ceilings.items():
        if ceiling is None:
            continue
        name = "over-flagging" if control else "failure rate"
        gated = {group: cases for group, cases in groups.items() if cases[0].control == control}
        if not gated:
            yield Check(name, False, "it was not measured")
        for group, cases in gated.items():
            failed, n = sum(case.failed for case in cases), len(cases)
            detail = f"{failed / n:.1%} ({failed:,} of {n:,}); the limit is {ceiling:.1%}"
            if n < limits.min_cases:
                detail += f", and --min-cases asks for {limits.min_cases:,}"
            passed = failed / n <= ceiling and n >= limits.min_cases
            yield Check(f"{name}: {group}" if group else name, passed, detail)
    if ceilings[True] is not None and (asked := view.controls_asked(run)):
        scored = sum(len(cases) for cases in groups.values() if cases[0].control)
        yield _enough("twins scored", scored / asked, limits)


def regression_checks(comparison: Comparison, limits: Limits, most: int | None = None) -> Iterator[Check]:
    """Fails on a significant worsening in any group, and on more than `most` regressed cases in any."""
    for run, prefix in zip(comparison.runs, ("first run: ", "second run: "), strict=True):
        yield from _sufficiency(run, comparison.view, limits, prefix)
    sound = not any(caution.unsound for caution in comparison.cautions)
    yield Check("sound comparison", sound, "no run chose its own questions" if sound else "see the warning")
    yield _enough("cases paired", comparison.paired_share, limits)
    if scored := sum(trial.control for trial in comparison.view.trials(comparison.runs[0])):
        # A change must not pass by making the replies to twins unreadable.
        paired = sum(change.test["pairs"] for change in comparison.groups if change.control)
        yield _enough("twins paired", paired / scored, limits)
    # Each two-sided test raises a false alarm at half its level, so together they stay within ALPHA.
    level = min(ALPHA, 2 * ALPHA / len(comparison.groups))
    for change in comparison.groups:
        yield _regression(change, level, limits, most)


def table(checks: Iterable[Check]) -> Table:
    rows = [[check.name, "passed" if check.passed else "FAILED", check.detail] for check in checks]
    return Table("Gate", ["Check", "Result", "Why"], rows)


def _sufficiency(run: Run, view: View, limits: Limits, prefix: str) -> Iterator[Check]:
    detail = "every case has a result" if run.complete else "`ali-agent resume` finishes the run"
    yield Check(f"{prefix}finished", run.complete, detail)
    yield _enough(f"{prefix}cases decided", view.decided_share(run), limits)


def _enough(name: str, share: float, limits: Limits) -> Check:
    return Check(name, share >= limits.min_decided, f"{share:.1%}; --min-decided is {limits.min_decided:.1%}")


def _regression(change: Change, level: float, limits: Limits, most: int | None) -> Check:
    name, pairs, p_value = f"no regression: {change.name}", change.test["pairs"], change.test["p_value"]
    detail = f"{len(change.regressed):,} regressed, {len(change.fixed):,} fixed, p = {p_value:.3g}"
    if p_value < level and change.test["difference"] > 0:
        return Check(name, False, detail)
    if most is not None and len(change.regressed) > most:
        return Check(name, False, f"{detail}; --max-regressed is {most:,}")
    if pairs < limits.min_cases:
        return Check(name, False, f"{count(pairs, 'pair')}; --min-cases asks for {limits.min_cases:,}")
    if most is None and 2 * 0.5**pairs >= level:  # Not significant even if every pair had regressed.
        passed = change.control and len(change.regressed) <= len(change.fixed)
        return Check(name, passed, f"{detail}; too few pairs for a test: add cases, or set --max-regressed")
    return Check(name, True, detail)
