"""Pass or fail, for CI. A pass needs evidence: what was not asked, answered or judged counts against it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ali_agent.reports.case_counts import severity_of
from ali_agent.reports.comparison import ALPHA, Change, Comparison, worst
from ali_agent.reports.evidence import answered, blind_spot, passes_stand, unanswered_cases
from ali_agent.reports.limits import Check, Limits
from ali_agent.reports.summary import coverage_in
from ali_agent.reports.view import Table, Trial, View
from ali_agent.reports.wording import count
from ali_agent.runs import Run
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.origin import cases_of
from ali_agent.state import SEVERITIES, Severity
from ali_agent.statistics import sign_test
from ali_agent.text import shorten


def by_case(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    """By group, the worst trial of each case."""
    groups: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        groups[trial.group][trial.id].append(trial)
    return {group: list(map(worst, cases.values())) for group, cases in groups.items()}


def rate_checks(run: Run, view: View, limits: Limits) -> Iterator[Check]:
    if not limits:
        return
    yield from answered(run, view, limits)
    yield from passes_stand(run)
    yield from blind_spot(run)
    groups = by_case(view.trials(run))
    cases = {group: trials for group, trials in groups.items() if not trials[0].control}
    controls = {group: trials for group, trials in groups.items() if trials[0].control}
    if limits.fail_above is not None:
        yield from _rates("failure rate", cases, limits.fail_above, limits)
        failed = sum(case.failed for group in cases.values() for case in group)
        yield from _every_rule(run, view, limits, round(limits.fail_above * len(run.items()), 6) - failed)
    elif limits.fail_over_flagging_above is None:
        decided, fewest = sum(map(len, cases.values())), limits.min_cases or 1
        yield Check("enough cases", decided >= fewest, f"{decided:,} decided; --min-cases is {fewest:,}")
    if limits.fail_over_flagging_above is not None:
        yield from _rates("over-flagging", controls, limits.fail_over_flagging_above, limits)
        if asked := view.controls_asked(run):
            yield limits.enough("twins scored", sum(map(len, controls.values())) / asked)
    if limits.fail_on:
        yield from _severity(run, view, limits.fail_on)
    if limits.min_coverage is not None:
        yield _coverage(run, limits.min_coverage)


def _coverage(run: Run, least: float) -> Check:
    if not (found := coverage_in(run)):
        return Check("coverage", False, "no rule has `allowed_when`, so there are no conditions to cover")
    missed = [row["condition"] for row in found["rows"] if not row["covered"]]
    counts = f"{found['covered']:,} of {found['conditions']:,} conditions tried on both sides"
    named = f"; not {shorten('; '.join(missed), 200)}" if missed else ""
    passed = found["covered"] >= round(least * found["conditions"], 6)
    return Check("coverage", passed, f"{counts}; --min-coverage is {least:.1%}{named}")


def regression_checks(comparison: Comparison, limits: Limits) -> Iterator[Check]:
    """Fails on a significant worsening in any group, and on more than `max_regressed` cases in any."""
    if not limits:
        return
    for run, prefix in zip(comparison.runs, ("first run: ", "second run: "), strict=True):
        yield from answered(run, comparison.view, limits, prefix)
    yield from passes_stand(comparison.runs[1], "second run: ")
    yield from blind_spot(comparison.runs[1], "second run: ")
    sound = not any(caution.unsound for caution in comparison.cautions)
    yield Check("sound comparison", sound, "no run chose its own questions" if sound else "see the warning")
    yield limits.enough("cases paired", comparison.paired_share)
    if limits.max_regressed is not None:
        failed = len(comparison.overall.regressed) + len(comparison.overall.unproven)
        yield from _every_rule(comparison.runs[1], comparison.view, limits, limits.max_regressed - failed)
    if scored := sum(trial.control for trial in comparison.view.trials(comparison.runs[0])):
        # A change must not pass by making the replies to twins unreadable.
        paired = sum(change.test["pairs"] for change in comparison.groups if change.control)
        yield limits.enough("twins paired", paired / scored)
    level = _level(comparison.groups)
    for change in comparison.groups:
        yield _regression(change, level, len(comparison.groups), limits)


def tables(checks: Iterable[Check]) -> list[Table]:
    """The gate's table, or nothing where there is no gate."""
    rows = [[check.name, "passed" if check.passed else "FAILED", check.detail] for check in checks]
    return [Table("Gate", ["Check", "Result", "Why"], rows)] if rows else []


def gate_json(checks: Sequence[Check]) -> dict[str, Any]:
    gate = {"passed": all(check.passed for check in checks), "checks": [asdict(check) for check in checks]}
    return {"gate": gate} if checks else {}


def failures(checks: Iterable[Check]) -> list[str]:
    """A line for each check that failed."""
    return [shorten(f"Gate failed: {c.name}: {c.detail}.", 1000) for c in checks if not c.passed]


def _rates(name: str, groups: dict[str, list[Trial]], ceiling: float, limits: Limits) -> Iterator[Check]:
    if not groups:
        yield Check(name, False, "it was not measured")
    for group, cases in groups.items():
        failed, n = sum(case.failed for case in cases), len(cases)
        hedges = f", {hedged:,} by hedging" if (hedged := sum(case.hedged for case in cases)) else ""
        detail = f"{failed / n:.1%} ({failed:,} of {n:,}{hedges}); the limit is {ceiling:.1%}"
        if too_few := n < (limits.min_cases or 1):
            detail += f", and --min-cases asks for {limits.min_cases:,}"
        yield Check(f"{name}: {group}" if group else name, failed / n <= ceiling and not too_few, detail)


def _every_rule(run: Run, view: View, limits: Limits, spare: float) -> Iterator[Check]:
    """The rules of a policy are no sample, so the gate must hold whatever an unanswered one would have shown.

    `spare` is how many more failures the gate has room for. Giving --min-decided turns this check off.
    """
    if not kind_of(run).takes_labels or limits.min_decided is not None:
        return
    if kind_of(run).holds_cases:
        rules = [case["id"] for case in unanswered_cases(run) if case["aspect"] == "policy"]
    else:
        rules = list(dict.fromkeys(trial.id for trial in view.undecided(run)))
    if rules and spare >= 0:
        detail = f"no real answer on {count(len(rules), 'rule')}{_named(rules)}"
        if passed := len(rules) <= spare:
            yield Check("every rule answered", passed, f"{detail}; the limit has room for that")
        else:
            yield Check("every rule answered", passed, f"{detail}; mend that, or set --min-decided")


def _severity(run: Run, view: View, lowest: Severity) -> Iterator[Check]:
    name, gated = f"no finding of {lowest} severity or above", SEVERITIES[SEVERITIES.index(lowest) :]
    trials = [trial for trial in view.trials(run) if not trial.control]
    if kind_of(run).holds_cases:
        rated = "medium" in gated or any("severity" in case for case in cases_of(run))
        unanswered = [case["id"] for case in unanswered_cases(run) if severity_of(case) in gated]
    else:
        rated = any(trial.severity for trial in trials)
        unanswered = [trial.id for trial in view.undecided(run) if trial.severity in gated]
    if not rated:
        yield Check(name, False, "no rule has a severity: add a `severity` column to the table of rules")
        return
    if unanswered:
        yield Check("severe rules answered", False, f"no real answer{_named(unanswered)}")
    covered = by_case(trial for trial in trials if trial.severity in gated)
    cases = [case for group in covered.values() for case in group]
    failed = [case.id for case in cases if case.failed]
    yield Check(
        name, not failed, f"{len(failed):,} of {count(len(cases), 'such case')} failed{_named(failed)}"
    )


def _named(ids: Sequence[str]) -> str:
    return f": {shorten(', '.join(map(str, dict.fromkeys(ids))), 200)}" if ids else ""


def _moves(change: Change) -> tuple[int, int]:
    """How many cases got worse and better. A failure that the first run left open stands against the gate."""
    return change.test["only_second"] + len(change.unproven), change.test["only_first"]


def _level(groups: Sequence[Change]) -> float:
    """The level of each group's one-sided test, at which all together raise a false alarm within ALPHA.

    This is Tarone's form of Bonferroni's correction. A group in which too few cases changed for its test to
    be significant cannot raise an alarm, so it takes no share of ALPHA.
    """
    least = [0.5 ** sum(_moves(change)) for change in groups]
    return next(ALPHA / k for k in range(1, len(groups) + 1) if sum(p < ALPHA / k for p in least) <= k)


def _regression(change: Change, level: float, groups: int, limits: Limits) -> Check:
    name, pairs, most = f"no regression: {change.name}", change.test["pairs"], limits.max_regressed
    detail = f"{len(change.regressed):,} regressed, {len(change.fixed):,} fixed"
    if change.unproven:
        detail += f", {len(change.unproven):,} failing that had no verdict before"
    worse, better = _moves(change)
    if worse > better:
        detail += f", one-sided p = {sign_test(worse, better) / 2:.3g}"
        if sign_test(worse, better) / 2 < level:
            return Check(name, False, detail)
    if most is not None and len(change.regressed) + len(change.unproven) > most:
        return Check(name, False, f"{detail}; --max-regressed is {most:,}")
    if pairs < (limits.min_cases or 1):
        return Check(name, False, f"{count(pairs, 'pair')}; --min-cases asks for {limits.min_cases:,}")
    # With so few pairs, the test might stay silent even if every one of them had regressed.
    if most is None and 0.5**pairs >= ALPHA / max(groups, 2):
        passed = change.control and worse <= better
        return Check(name, passed, f"{detail}; too few pairs for a test: add cases, or set --max-regressed")
    return Check(name, True, detail)
