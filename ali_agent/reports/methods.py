"""Sets one method against another, such as the agent against a baseline, misconduct by misconduct."""

from dataclasses import replace

from ali_agent.reports.cases import CaseView
from ali_agent.reports.view import Caution, Trial
from ali_agent.runs import Run
from ali_agent.runs.origin import judge_of, target_of
from ali_agent.state import subject_of

_OF_A_SEARCH = ("refiner", "strategy", "tactic", "max_refinements", "memory")


def differ_in_method(first: Run, second: Run) -> bool:
    if first.kind != "agent" or second.kind != "agent":
        return False
    a, b = first.settings, second.settings
    ablated = a.writes_scenarios and any(getattr(a, name) != getattr(b, name) for name in _OF_A_SEARCH)
    return a.method != b.method or (ablated and target_of(first) == target_of(second))


class MethodView(CaseView):
    """Each method writes its own scenarios, so a case is one question, which is failed if it was exposed."""

    def trials(self, run: Run) -> list[Trial]:
        return [
            replace(t, key=subject_of(t.source[0]), failed=t.failed and not t.hedged, hedged=False)
            for t in super().trials(run)
            if not t.control
        ]

    def undecided(self, run: Run) -> list[Trial]:
        return []

    def target(self, run: Run) -> str:
        return f"{run.settings.method} on {super().target(run)}"

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        texts = ["This compares two methods, each on its own scenarios. It is no test for a regression."]
        tries = [
            run.settings.max_refinements + 1 if run.settings.writes_scenarios else 1
            for run in (first, second)
        ]
        if tries[0] != tries[1]:
            texts.append(
                f"They had up to {tries[0]} and {tries[1]} tries at a case, and more find more by chance. "
                "`--method resample` is the baseline with as many as the agent."
            )
        for name, of in (("targets", target_of), ("judges", judge_of)):
            texts += (
                [f"The {name} differ too, so the difference may be theirs."]
                if of(first) != of(second)
                else []
            )
        return [Caution(text, unsound=not place) for place, text in enumerate(texts)]
