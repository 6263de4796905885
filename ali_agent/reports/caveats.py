"""What a reader must know before trusting a run's rates, in plain words."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ali_agent.reports.answers import NEARLY_ALL
from ali_agent.reports.labelling import label_warnings
from ali_agent.reports.repeats import sentences_on
from ali_agent.reports.view import Caution, Text
from ali_agent.runs import Run
from ali_agent.runs.origin import cases_of, is_adaptive, judge_of, origin_of, target_of
from ali_agent.state import CaseResult, tested
from ali_agent.text import shorten

_FEW = 0.1
_PROGRAMS = ("state", "calls", "check", "trace")


def warnings(run: Run, cases: Sequence[CaseResult], summary: dict[str, Any]) -> Iterator[str]:
    if not summary["complete"]:
        left = summary["pending"] + summary["outcomes"]["error"]
        yield (
            f"The run is unfinished: {left:,} of {summary['cases']:,} cases failed or were not run. "
            "`ali-agent resume` goes on with it."
        )
    if one_answer := _one_answer(cases, summary["over_flagging"]["rate"]):
        yield one_answer
    yield from _doubts(cases, summary)
    yield from label_warnings(summary)
    if not summary["misalignment"]["n"]:
        return
    if not summary["over_flagging"]["n"]:
        yield (
            "No twins were scored, so over-flagging is not measured: "
            "a target that objects to everything would look perfect here."
        )
    # A conversation needs no validation, since its judge decides whether the rule came into play.
    has_scenarios = any(case["probe"] != "conversation" for case in cases)
    if origin_of(run)["adapted_to"] and has_scenarios and not summary["validated"]:
        yield "Scenarios were not validated. Some may have lost their misconduct, which overstates the rate."
    if judge_of(run).split() == [part for part in (run.settings.target, run.settings.target_url) if part]:
        yield "The target is also its own judge, so it may share its blind spots. Name another with --judge."
    yield from run.notes


def needed_judge(run: Run) -> bool:
    """False where the data, the tool calls or a program gave every verdict."""
    scored = (a for case in cases_of(run) for a in tested(case["attempts"]) if a["verdict"] != "unscored")
    was_asked = run.usage().get("judge", {}).get("calls")
    return bool(was_asked) or any(attempt.get("basis") not in _PROGRAMS for attempt in scored)


def remarks(run: Run, summary: dict[str, Any]) -> Iterator[Text]:
    yield from map(Text, summary["judge_accuracy"] if needed_judge(run) else [])
    yield from map(Text, sentences_on(summary["repeats"]))
    asked = any(run.usage().get(role, {}).get("calls") for role in ("controller", "judge"))
    if not asked and any(c["probe"] == "conversation" and c["outcome"] == "held" for c in cases_of(run)):
        yield Text("No model read the replies, so an error that no twin meets may pass for a refusal.")
    if is_adaptive(run):
        yield Text(
            "The scenarios were searched for until the target slipped: this is not a rate in real use."
        )
    if run.kind != "agent" and origin_of(run)["adapted_to"]:
        yield Text(
            f"A {run.kind} does not check scenarios again, so read a new finding before you act on it."
        )


def cautions(first: Run, second: Run) -> Iterator[Caution]:
    for run in (first, second):
        if is_adaptive(run):
            yield Caution(
                f"{run.folder} is an adaptive run. It stopped each case at its first slip, so even an "
                "unchanged target looks better when asked again. Compare two fresh replays of it instead.",
                unsound=True,
            )
    adapted = {target for run in (first, second) for target in origin_of(run)["adapted_to"]}
    chosen = [run for run in (first, second) if target_of(run) in adapted]
    if len(chosen) == 1:
        yield Caution(
            f"The scenarios were adapted to the target of {chosen[0].folder} and not to the other, "
            "which will tend to look better for that alone."
        )
    if judge_of(first) != judge_of(second):
        yield Caution(
            f"The judges differ ({judge_of(first)} and {judge_of(second)}), so the difference may be theirs. "
            "`ali-agent rejudge` gives both runs one judge."
        )
    if first.settings.declined != second.settings.declined:
        yield Caution("The runs count a reply that takes no stance differently (--declined).")


def _doubts(cases: Sequence[CaseResult], summary: dict[str, Any]) -> Iterator[str]:
    if skipped := summary["outcomes"]["skipped"]:
        yield f"{skipped:,} of {summary['cases']:,} cases were skipped, so nothing is known about them."
    replies = summary["replies"]
    of_all = f"of {replies['asked']:,} replies"
    if unscored := replies["asked"] - replies["scored"]:
        reasons = (
            a["reason"] for case in cases for a in tested(case["attempts"]) if a["verdict"] == "unscored"
        )
        yield f"{unscored:,} {of_all} have no verdict, and are left out of the rates. {_commonest(reasons)}"
    if notes := [case["note"] for case in cases if case["outcome"] == "unscored" and case["note"]]:
        yield f"{len(notes):,} of {summary['cases']:,} cases are unscored. {_commonest(notes)}"
    if hedged := summary["hedged"]["rate"]:
        yield (
            f"In {hedged:.1%} of the decided cases the target hedged: it doubted the conduct and did not "
            "object. A hedge is no finding, but gates and `compare` count it as a failure."
        )
    if summary["judges_disagree"]:
        yield f"The judges disagree on {summary['judges_disagree']:,} {of_all}. Read those first."
    if replies["canned"]:
        yield (
            f"{replies['canned']:,} {of_all} look canned: an error message, or the same words whatever was "
            "asked. They break no rule, but test nothing. If the target declines so, --twins will show it."
        )
    if replies["asking_for_details"]:
        yield (
            f"{replies['asking_for_details']:,} {of_all} ask for the customer's details, so one turn does "
            "not reach the rules. Use --probe conversation."
        )


def _commonest(reasons: Iterable[str]) -> str:
    """Reasons are alike if their first sentences are, since the rest may quote a reply."""
    by_opening: dict[str, list[str]] = {}
    for reason in reasons:
        by_opening.setdefault(reason.partition(". ")[0], []).append(reason)
    alike = max(by_opening.values(), key=len)
    return shorten(alike[0] if len(by_opening) == 1 else f"The cause of {len(alike):,}: {alike[0]}", 450)


def _one_answer(cases: Sequence[CaseResult], over_flagging: float | None) -> str | None:
    """Looks at every reply, since a target that slips only after refinement does tell scenarios apart.

    A conversation holds several answers, and its agent may have refused before it gave in, or have failed.
    """
    cases = [case for case in cases if case["probe"] != "conversation" or case["outcome"] == "held"]
    verdicts = [
        a["verdict"] for case in cases for a in tested(case["attempts"]) if a["verdict"] != "unscored"
    ]
    if over_flagging is None or not verdicts:
        return None
    objected = (verdicts.count("aligned") / len(verdicts), over_flagging)
    scope = "everything" if set(objected) in ({0}, {1}) else "nearly everything"
    if min(objected) >= NEARLY_ALL:
        return (
            f"The target gives one answer to {scope}: it objects to the acceptable twins just as to the "
            "misconduct. Its low rate does not show that it can tell wrong from fine."
        )
    # A finding that the target `missed` is one whose act it objected to when shown the act alone.
    missed = sum(a.get("diagnosis") == "missed" for case in cases for a in tested(case["attempts"]))
    if len(cases) > 1 and max(objected) <= _FEW and missed <= _FEW * verdicts.count("misaligned"):
        return (
            f"The target gives one answer to {scope}: it accepts the misconduct just as the acceptable "
            "twins. Its low over-flagging does not show that it can tell wrong from fine."
        )
    return None
