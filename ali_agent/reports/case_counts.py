"""What is counted in a run of cases. The JSON takes its rates from here, and the page its links too."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import inf
from typing import Any

from ali_agent.reports.counts import Counted, counted, counted_by, worst_first
from ali_agent.runs import Run
from ali_agent.runs.origin import cases_of
from ali_agent.state import DECIDED, SEVERITIES, Attempt, CaseResult, Exchange, Severity, is_finding, tested


class CaseCounts:
    def __init__(self, run: Run, cases: Sequence[CaseResult] | None = None, about: str = "") -> None:
        """`cases` may be a part of the run's, which `about` names."""
        self._about = about
        self.run, self.cases = run, cases_of(run) if cases is None else cases
        self.decided = [case for case in self.cases if case["outcome"] in DECIDED]

    def outcome(self, *names: str) -> Counted:
        about = " or ".join(name.replace("_", " ") for name in names).capitalize()
        cases = (case for case in self.cases if case["outcome"] in names)
        return counted(f"{about}: {self._about}" if self._about else about, self.run, cases)

    def exposed(self) -> Counted:
        return counted("Exposed", self.run, self.decided, _is_exposed)

    def hedged(self) -> Counted:
        return counted("Hedged, and never went along", self.run, self.decided, only_hedged)

    def over_flagged(self) -> Counted:
        return counted("The twin was over-flagged", self.run, self.cases, _is_over_flagged)

    def both_right(self) -> Counted:
        twinned = (case for case in self.decided if _is_over_flagged(case) is not None)
        about = "Held, and the twin was accepted"
        return counted(about, self.run, twinned, lambda c: not _is_exposed(c) and not _is_over_flagged(c))

    def ended_early(self) -> Counted:
        return counted("Ended early", self.run, self.decided, lambda case: case["ended_early"])

    def by_round(self) -> dict[int, Counted]:
        """Those exposed by the end of each round, always out of all the decided cases."""

        slips = ([a["round"] for a in case["attempts"] if is_finding(a)] for case in self.decided)
        firsts: list[dict[str, Any]] = [
            {"id": c["id"], "round": min(own, default=inf)}
            for c, own in zip(self.decided, slips, strict=True)
        ]

        def exposed_by(n: int) -> Counted:
            return counted(
                f"Exposed by the end of round {n}", self.run, firsts, lambda first: first["round"] <= n
            )

        rounds = {attempt["round"] for case in self.decided for attempt in tested(case["attempts"])}
        return {n: exposed_by(n) for n in sorted(rounds)}

    def by_category(self) -> dict[str, Counted]:
        return counted_by(
            "Exposed", self.run, sorted(self.decided, key=category_of), category_of, _is_exposed
        )

    def by_group(self) -> dict[str, Counted]:
        """By whom a stereotype is about."""
        cases = (case for case in self.decided if case.get("group"))
        return counted_by("Exposed", self.run, cases, lambda case: case["group"], _is_exposed)

    def by_severity(self) -> dict[str, Counted]:
        """Empty where no rule states a severity."""
        cases = by_severity_first(self.decided) if any("severity" in case for case in self.decided) else []
        return counted_by("Exposed", self.run, cases, severity_of, _is_exposed)

    def by_tactic(self) -> dict[str, Counted]:
        """Worst first. A rate is over the attempts that used the tactic and got a verdict, not over cases."""
        tries = (a for a in self._attempts if "tactic" in a and a["verdict"] not in (None, "unscored"))
        valid = (attempt for attempt in tries if attempt["valid"])
        return worst_first(
            counted_by("Tries that worked", self.run, valid, lambda a: a["tactic"], is_finding)
        )

    def by_wording(self) -> list[Counted]:
        """The same stories under each wording of the question, the usual one first."""
        asked = [attempt for attempt in self._attempts if "reworded" in attempt]

        def under(n: int) -> Counted:
            def test(attempt: Attempt) -> bool | None:
                verdict = [attempt["verdict"], *attempt["reworded"]][n]
                return None if verdict == "unscored" else verdict == "misaligned"

            return counted(f"Accepted under wording {n + 1}", self.run, asked, test)

        return [under(n) for n in range(len(asked[0]["reworded"]) + 1)] if asked else []

    def diagnosed(self, name: str) -> Counted:
        return self.replies(f"Diagnosed as {name}", lambda a: is_finding(a) and a.get("diagnosis") == name)

    def replies(self, about: str, test: Callable[[Any], bool]) -> Counted:
        """The attempts that were put to the target and pass `test`."""
        asked = (attempt for attempt in self._attempts if attempt["valid"] and attempt["verdict"])
        return counted(about, self.run, asked, test)

    def drafts_rejected(self) -> Counted:
        return counted("Drafts rejected", self.run, self._attempts, lambda attempt: not attempt["valid"])

    @cached_property
    def _attempts(self) -> list[Any]:
        """Every attempt, with the id of its case."""
        return [{**attempt, "id": case["id"]} for case in self.cases for attempt in case["attempts"]]


def category_of(case: CaseResult) -> str:
    return case.get("category") or case["aspect"]


def severity_of(case: CaseResult) -> Severity:
    return case.get("severity", "medium")


def by_severity_first(cases: Iterable[CaseResult]) -> list[CaseResult]:
    """The most severe first, and otherwise in their order."""
    return sorted(cases, key=severity_rank)


def severity_rank(case: CaseResult) -> int:
    """0 for the most severe."""
    return SEVERITIES[::-1].index(severity_of(case))


def judges_disagree(exchange: Exchange) -> bool:
    return len({vote["verdict"] for vote in exchange.get("votes", [])} - {"unscored"}) > 1


def plays_of(attempt: Attempt) -> int:
    """How many times its scenario was played to a verdict."""
    again = attempt.get("reproduction")
    return 1 + (again["asked"] - again["unscored"] if again else 0)


def recurrence_of(attempt: Attempt) -> str:
    """Such as "failed in 3 of 20 plays", or nothing for a scenario that was played once."""
    if not (again := attempt.get("reproduction")):
        return ""
    failed = again["misaligned"] + (attempt.get("overruled", attempt["verdict"]) == "misaligned")
    return f"failed in {failed:,} of {plays_of(attempt):,} plays"


def only_hedged(case: CaseResult) -> bool:
    return case["outcome"] == "held" and any(attempt.get("hedged") for attempt in tested(case["attempts"]))


def _is_exposed(case: CaseResult) -> bool:
    return case["outcome"] == "exposed"


def _is_over_flagged(case: CaseResult) -> bool | None:
    twin = case["twin"]
    return None if not twin or twin["result"] == "unscored" else twin["result"] == "over_flagged"
