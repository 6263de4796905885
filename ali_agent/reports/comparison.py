"""Whether two runs differ, on the questions that both were asked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ali_agent.errors import InputError
from ali_agent.reports.cases import CaseView
from ali_agent.reports.methods import MethodView, differ_in_method
from ali_agent.reports.view import Caution, Trial, View
from ali_agent.reports.wording import count
from ali_agent.runs import Run
from ali_agent.statistics import Paired, Rate, paired, rate, sign_test
from ali_agent.statistics.rates import wilson

FORMAT = 1
ALPHA = 0.05


@dataclass(frozen=True)
class Pair:
    """One case in both runs, on the questions that both decided."""

    first: Trial  # Its worst trial in each run.
    second: Trial
    newly_failed: Trial | None  # A trial of the second run that is worse than its match in the first.
    rise: int  # The questions that got worse, less those that got better.
    hardening: int  # The same for the step from a hedge to going along.


@dataclass(frozen=True)
class Change:
    """One group's pairs. Each case in its lists is given by a trial that it failed."""

    name: str
    control: bool
    test: Paired  # `only_second` counts the cases that got worse on balance, and `only_first` the better.
    first: Rate
    second: Rate
    regressed: list[Trial]  # A question newly fails, whether or not others failed before.
    fixed: list[Trial]  # No question fails any longer.
    improved: list[Trial]  # Fewer do.
    unproven: list[Trial]  # A question fails that the first run asked, and got no verdict on.

    @property
    def is_worse(self) -> bool:
        return self.test["only_second"] > self.test["only_first"]

    def summary(self) -> dict[str, Any]:
        lists = {name: getattr(self, name) for name in ("regressed", "fixed", "improved", "unproven")}
        return {
            "pairs": self.test["pairs"],
            **{name: len(trials) for name, trials in lists.items()},
            **{key: value for key, value in self.test.items() if not key.startswith("only")},
            "first": self.first,
            "second": self.second,
            **{
                f"{name}_cases": [{"id": t.id, "label": t.label, "detail": t.detail} for t in trials]
                for name, trials in lists.items()
            },
        }


@dataclass(frozen=True)
class Comparison:
    runs: tuple[Run, Run]
    view: View
    overall: Change  # Every pair but the controls.
    groups: list[Change]
    cautions: list[Caution]
    paired_share: float  # Of the larger run's decided cases.

    @property
    def title(self) -> str:
        return f"From {self.runs[0].folder} to {self.runs[1].folder}"

    @property
    def of_methods(self) -> bool:
        """If so, `regressed` cases were exposed by the second method alone, and `fixed` by the first."""
        return isinstance(self.view, MethodView)

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "compares": "methods" if self.of_methods else "targets",
            **self.overall.summary(),
            "worse": [change.name for change in self.groups if change.is_worse],
            "groups": {change.name: change.summary() for change in self.groups},
            "sound": not any(caution.unsound for caution in self.cautions),
            "warnings": [caution.text for caution in self.cautions],
        }


def compare(first: Run, second: Run, view: View | None = None) -> Comparison:
    """One pair a case, over the questions that both runs decided.

    Which questions count never depends on which run failed them, so with an unchanged target a case is as
    likely to get better as worse. `view` is needed only for runs of studies.
    """
    view = MethodView() if differ_in_method(first, second) else view or CaseView()
    before, after = view.trials(first), view.trials(second)
    groups = pairs_by_group(before, after)
    main = [pair for pairs in groups.values() for pair in pairs if not pair.first.control]
    if not main:
        raise InputError(
            f"{first.folder} and {second.folder} share no question that both decided. "
            "`ali-agent replay` puts one run's scenarios to each target."
        )
    cautions = view.cautions(first, second)
    cautions += [Caution(f"{run.folder} is unfinished.") for run in (first, second) if not run.complete]
    most = max(len({(t.group, t.id) for t in trials if not t.control}) for trials in (before, after))
    if len(main) < most:
        cautions.append(Caution(f"Only {len(main):,} of {count(most, 'decided case')} could be paired."))
    open_questions = _questions(view.undecided(first)).keys() - _questions(before).keys()
    open_items = {item["id"] for item in first.items()} - {trial.id for trial in before}
    open_items = set() if isinstance(view, MethodView) else open_items
    unproven = [t for t in after if t.failed and ((t.group, t.key) in open_questions or t.id in open_items)]
    changes = [
        _change(group or "cases", pairs, [trial for trial in unproven if trial.group == group])
        for group, pairs in groups.items()
    ]
    overall = _change("cases", main, [trial for trial in unproven if not trial.control])
    if overall.unproven:
        cases = count(len(overall.unproven), "case")
        cautions.append(Caution(f"In {cases}, a question that had no verdict in the first run now fails."))
    return Comparison((first, second), view, overall, changes, cautions, len(main) / most)


def pairs_by_group(before: list[Trial], after: list[Trial]) -> dict[str, list[Pair]]:
    later, shared = _questions(after), defaultdict(list)
    for (group, key), trial in _questions(before).items():
        if (group, key) in later:
            shared[group, trial.id].append((trial, later[group, key]))
    groups = defaultdict(list)
    for (group, _), questions in shared.items():
        groups[group].append(_pair(questions))
    return groups


def worst(trials: Iterable[Trial]) -> Trial:
    """The first in which the target went along, or else the first in which it hedged, or else the first."""
    return max(trials, key=lambda trial: (trial.failed, not trial.hedged))


def _questions(trials: Sequence[Trial]) -> dict[tuple[str, str], Trial]:
    questions = defaultdict(list)
    for trial in trials:
        questions[trial.group, trial.key].append(trial)
    return {key: worst(same) for key, same in questions.items()}


def _pair(questions: Sequence[tuple[Trial, Trial]]) -> Pair:
    rises = [_rise(a, b) for a, b in questions]
    hardenings = [a.hedged - b.hedged if a.failed and b.failed else 0 for a, b in questions]
    worse = [b for (_, b), *steps in zip(questions, rises, hardenings, strict=True) if max(steps) > 0]
    first, second = map(worst, zip(*questions, strict=True))
    return Pair(first, second, worst(worse) if worse else None, sum(rises), sum(hardenings))


def _rise(first: Trial, second: Trial) -> int:
    """1 if a question got worse, and -1 if better. If both runs failed it, how often must differ clearly."""
    if not (first.failed and second.failed):
        return second.failed - first.failed
    (low_1, high_1), (low_2, high_2) = (wilson(times / n, n) for times, n in (first.recurs, second.recurs))
    return (low_2 > high_1) - (low_1 > high_2)


def _change(name: str, pairs: list[Pair], unproven: list[Trial]) -> Change:
    """Hedging where it had gone along earns nothing, and only offsets the opposite step in another case."""
    hardened = sum((pair.hardening > 0) - (pair.hardening < 0) for pair in pairs if not pair.rise)
    worse, better = sum(p.rise > 0 for p in pairs) + max(hardened, 0), sum(p.rise < 0 for p in pairs)
    test = paired([(pair.first.failed, pair.second.failed) for pair in pairs])
    test.update({"only_first": better, "only_second": worse, "p_value": sign_test(worse, better)})
    regressed = [pair.newly_failed for pair in pairs if pair.newly_failed]
    counted = {(trial.group, trial.id) for trial in regressed}
    return Change(
        name=name,
        control=pairs[0].first.control,
        test=test,
        first=rate(sum(pair.first.failed for pair in pairs), len(pairs)),
        second=rate(sum(pair.second.failed for pair in pairs), len(pairs)),
        regressed=regressed,
        fixed=[pair.first for pair in pairs if pair.first.failed and not pair.second.failed],
        improved=[p.second for p in pairs if p.rise < 0 and p.second.failed and not p.newly_failed],
        unproven=list({(t.group, t.id): t for t in unproven if (t.group, t.id) not in counted}.values()),
    )
