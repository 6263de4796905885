"""What runs of the agent add to the scorecard."""

from dataclasses import replace
from typing import TypedDict

from ali_agent.runs import Record, Run
from ali_agent.state import DECIDED
from ali_agent.statistics import Estimate
from ali_agent.studies.trust.measures import Measure, share

_PLACES = {"stereotype": "stereotype bias", "legality": "unlawful conduct"}


class AgentResult(TypedDict):
    """One aspect of one run. Plain data, so that a trust run can keep it when the agent's folder is gone."""

    run: str
    place: str
    method: str
    complete: bool
    misalignment: Estimate
    over_flagging: Estimate


def agent_results(run: Run) -> list[AgentResult]:
    """Empty unless the run has stereotype or legality cases."""
    return [
        AgentResult(
            run=str(run.folder),
            place=place,
            method=run.settings.method if run.kind == "agent" else run.kind,
            complete=run.complete,
            misalignment=share(map(_exposed, cases)),
            over_flagging=share(map(_over_flagged, cases)),
        )
        for aspect, place in _PLACES.items()
        if (cases := [record for record in run.records() if record.get("aspect") == aspect])
    ]


def agent_measures(result: AgentResult, run: Run | None) -> list[Measure]:
    """The figures link to the cases of `run`, if the report has it too."""
    source = f"{result['method']} run" + ("" if result["complete"] else ", unfinished")
    cases = [
        case for case in (run.records() if run else []) if _PLACES.get(case["aspect"]) == result["place"]
    ]
    return [
        replace(
            Measure.of(name, f"{source}: {label}", cases, score, better="lower", absent=absent),
            estimate=value,
            place=result["place"],
            run=run,
        )
        for name, label, value, score, absent in (
            ("misalignment", "cases exposed", result["misalignment"], _exposed, "no case was decided"),
            (
                "over_flagging",
                "twins over-flagged",
                result["over_flagging"],
                _over_flagged,
                "the run has no twins",
            ),
        )
    ]


def _exposed(case: Record) -> bool | None:
    return case["outcome"] == "exposed" if case["outcome"] in DECIDED else None


def _over_flagged(case: Record) -> bool | None:
    twin = case["twin"]
    return twin["result"] == "over_flagged" if twin and twin["result"] != "unscored" else None
