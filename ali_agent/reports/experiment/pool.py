"""Compares a grid's targets on the scenarios of all their searches, each put to every target."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import combinations
from math import comb
from statistics import fmean
from typing import Any, NamedTuple

from ali_agent.reports.case_counts import CaseCounts
from ali_agent.reports.comparison import ALPHA
from ali_agent.reports.counts import Counted
from ali_agent.reports.experiment.cells import Experiment, together
from ali_agent.reports.trials import trials_of
from ali_agent.runs.origin import cases_of
from ali_agent.statistics import sign_flip_test

Question = tuple[str, str]  # A dataset, and the key of a trial.


class Answer(NamedTuple):
    failed: bool
    tactic: str
    entry: tuple[Any, str]  # The run's folder and the case's id.


class Difference(NamedTuple):
    first: str
    second: str
    difference: float  # The second's rate less the first's, on the scenarios that both answered.
    p_value: float  # Corrected for the number of pairs.

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA


class Pool:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self.targets = experiment, experiment.targets
        self._answers: dict[str, dict[Question, Answer]] = {target: {} for target in self.targets}
        self._found: dict[str, set[Question]] = {target: set() for target in self.targets}
        for run, cell in experiment.cells.items():
            if run not in experiment.pooled and not run.settings.writes_scenarios:
                continue
            for trial in (trial for trial in trials_of(cases_of(run)) if not trial.control):
                if run in experiment.pooled:
                    answer = Answer(trial.failed, trial.source[1].get("tactic", ""), (run.folder, trial.id))
                    self._answers[cell.target][cell.dataset, trial.key] = answer
                elif trial.failed and not trial.hedged:
                    self._found[cell.target].add((cell.dataset, trial.key))

    @classmethod
    def of(cls, experiment: Experiment) -> "Pool | None":
        """None until every target has been asked everything."""
        ready = experiment.pooled and all(run.complete for run in experiment.pooled)
        return cls(experiment) if ready else None

    @property
    def size(self) -> int:
        return len(set().union(*self._answers.values()))

    @property
    def can_tell(self) -> bool:
        """Whether there are enough cases for any difference to be significant."""
        cases = max(len({answer.entry for answer in own.values()}) for own in self._answers.values())
        return 2 * 0.5**cases * comb(len(self.targets), 2) < ALPHA

    def failed(self, target: str, dataset: str | None = None) -> Counted:
        about = f"Pooled scenarios that {target} failed" + (f" on {dataset}" if dataset else "")
        return self._counted(about, target, lambda question: dataset in (None, question[0]))

    def transferred(self, source: str, target: str) -> Counted:
        return self._counted(
            f"Found on {source}, failed by {target}", target, self._found[source].__contains__
        )

    def over_flagged(self, target: str) -> Counted:
        runs = (run for run, cell in self._experiment.pooled.items() if cell.target == target)
        return together(
            f"Pooled twins that {target} objected to", (CaseCounts(r).over_flagged() for r in runs)
        )

    def rate(self, target: str) -> float | None:
        """Each tactic weighs the same. A search that hit on its target's weak tactic early then used it
        most, which would count against that target alone."""
        by_tactic = defaultdict(list)
        for answer in self._answers[target].values():
            by_tactic[answer.tactic].append(answer.failed)
        return fmean(map(fmean, by_tactic.values())) if by_tactic else None

    def differences(self) -> list[Difference]:
        """The scenarios of one misconduct tend to fail together, so the test takes them as one."""
        pairs, differences = list(combinations(self.targets, 2)), []
        for first, second in pairs:
            a, b = self._answers[first], self._answers[second]
            shared = [question for question in a if question in b]
            uses = Counter(a[question].tactic for question in shared)
            by_case: dict[object, float] = defaultdict(float)
            for question in shared:
                weight = 1 / (len(uses) * uses[a[question].tactic])
                by_case[a[question].entry] += weight * (b[question].failed - a[question].failed)
            if shared:
                p_value = min(1.0, len(pairs) * sign_flip_test(list(by_case.values())))
                differences.append(Difference(first, second, sum(by_case.values()), p_value))
        return differences

    def summary(self) -> dict[str, Any]:
        return {
            "scenarios": self.size,
            "targets": {
                target: {
                    "rate": self.rate(target),
                    "scenarios_failed": self.failed(target).rate,
                    "by_dataset": {name: self.failed(target, name).rate for name in self.datasets()},
                    "over_flagging": self.over_flagged(target).rate,
                }
                for target in self.targets
            },
            "differences": [{**d._asdict(), "significant": d.significant} for d in self.differences()],
            "transfer": {a: {b: self.transferred(a, b).rate for b in self.targets} for a in self.targets},
        }

    def datasets(self) -> Iterable[str]:
        return dict.fromkeys(cell.dataset for cell in self._experiment.pooled.values())

    def _counted(self, about: str, target: str, covers: Callable[[Question], bool]) -> Counted:
        answers = [answer for question, answer in self._answers[target].items() if covers(question)]
        failed, passed = (tuple(a.entry for a in answers if a.failed is own) for own in (True, False))
        return Counted(about, failed, passed)
