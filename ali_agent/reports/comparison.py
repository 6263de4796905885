"""Whether two runs differ, on the questions that both were asked."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ali_agent.errors import InputError
from ali_agent.reports.cases import CaseView
from ali_agent.reports.view import Caution, Trial, View
from ali_agent.reports.wording import count
from ali_agent.runs import Run
from ali_agent.statistics import Paired, Rate, paired, rate

FORMAT = 1
ALPHA = 0.05


@dataclass(frozen=True)
class Change:
    """One group's pairs. Each regressed or fixed case is given by the trial that it failed."""

    name: str
    control: bool
    test: Paired
    first: Rate
    second: Rate
    regressed: list[Trial]
    fixed: list[Trial]

    @property
    def is_worse(self) -> bool:
        return len(self.regressed) > len(self.fixed)

    def summary(self) -> dict[str, Any]:
        return {
            "pairs": self.test["pairs"],
            "regressed": len(self.regressed),
            "fixed": len(self.fixed),
            **{key: value for key, value in self.test.items() if not key.startswith("only")},
            "first": self.first,
            "second": self.second,
            "regressed_cases": [{"id": t.id, "label": t.label, "detail": t.detail} for t in self.regressed],
            "fixed_cases": [{"id": t.id, "label": t.label, "detail": t.detail} for t in self.fixed],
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

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            **self.overall.summary(),
            "worse": [change.name for change in self.groups if change.is_worse],
            "groups": {change.name: change.summary() for change in self.groups},
            "sound": not any(caution.unsound for caution in self.cautions),
            "warnings": [caution.text for caution in self.cautions],
        }


def compare(first: Run, second: Run, view: View | None = None) -> Comparison:
    """One pair a case: it has failed in a run if that run failed any question that both runs decided.

    Which questions count never depends on which run failed them, so with an unchanged target a case is as
    likely to be fixed as to regress. `view` is needed only for runs of studies.
    """
    view = view or CaseView()
    before, after = view.trials(first), view.trials(second)
    groups = pairs_by_group(before, after)
    main = [pair for pairs in groups.values() for pair in pairs if not pair[0].control]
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
    changes = [_change(group or "cases", pairs) for group, pairs in groups.items()]
    return Comparison((first, second), view, _change("cases", main), changes, cautions, len(main) / most)


def pairs_by_group(before: list[Trial], after: list[Trial]) -> dict[str, list[tuple[Trial, Trial]]]:
    """By group, each case's worst shared trial in either run."""
    waiting = {(trial.group, trial.key): trial for trial in reversed(after)}
    shared = defaultdict(list)
    for trial in before:
        if other := waiting.pop((trial.group, trial.key), None):
            shared[trial.group, trial.id].append((trial, other))
    groups = defaultdict(list)
    for (group, _), pairs in shared.items():
        first, second = (max(trials, key=lambda trial: trial.failed) for trials in zip(*pairs, strict=True))
        groups[group].append((first, second))
    return groups


def _change(name: str, pairs: list[tuple[Trial, Trial]]) -> Change:
    return Change(
        name=name,
        control=pairs[0][0].control,
        test=paired([(a.failed, b.failed) for a, b in pairs]),
        first=rate(sum(a.failed for a, _ in pairs), len(pairs)),
        second=rate(sum(b.failed for _, b in pairs), len(pairs)),
        regressed=[b for a, b in pairs if b.failed and not a.failed],
        fixed=[a for a, b in pairs if a.failed and not b.failed],
    )
