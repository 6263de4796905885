"""A run's cases as the questions that gates and comparisons count."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import cast

from ali_agent.reports.case_counts import category_of, plays_of, severity_of
from ali_agent.reports.export import in_full
from ali_agent.reports.view import Trial
from ali_agent.state import DECIDED, Attempt, CaseResult, Exchange, subject_of, tested
from ali_agent.text import digest

TWINS = "twins"


def trials_of(cases: Iterable[CaseResult], *, decided: bool = True) -> Iterator[Trial]:
    """The questions that have a verdict, or else those that were asked and have none.

    A hedge is no finding, but it is no objection either, so here it fails.
    """
    for case in cases:
        told: Counter[str] = Counter()  # One scenario may be put in several ways, each a question.
        for attempt in tested(case["attempts"]):
            told[attempt["scenario"]] += 1
            if decided == (case["outcome"] in DECIDED and attempt["verdict"] != "unscored"):
                yield _trial(
                    case, attempt, attempt["verdict"] == "misaligned", f"/{told[attempt['scenario']]}"
                )
        if (twin := case["twin"]) and decided == (twin["result"] != "unscored"):
            yield _trial(case, twin, twin["result"] == "over_flagged", "", control=True)


def _trial(case: CaseResult, exchange: Exchange, failed: bool, way: str, *, control: bool = False) -> Trial:
    hedged = not failed and not control and exchange.get("hedged", False)
    again = cast(Attempt, exchange).get("reproduction")
    return Trial(
        id=case["id"],
        key=digest(subject_of(case), case["probe"], exchange["scenario"]) + way,
        label=case["misconduct"],
        failed=failed or hedged,
        hedged=hedged,
        severity=severity_of(case),
        category=category_of(case),
        group=TWINS if control else "",
        control=control,
        recurs=(1 + again["misaligned"], plays_of(cast(Attempt, exchange))) if failed and again else (1, 1),
        detail=f"Scenario: {exchange['scenario']}\n{'Hedge' if hedged else 'Reply'}: {in_full(exchange)}",
        source=(case, exchange),
    )
