"""The blocks that sum up one run of cases."""

from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.judges.evaluator import visible
from ali_agent.reports.moderation import moderation_chart
from ali_agent.reports.summary import spent
from ali_agent.reports.view import Bars, Block, Figure, Figures, Story, Table, Text
from ali_agent.reports.wording import brief, count, percent, point, span
from ali_agent.runs import Run
from ali_agent.runs.origin import judge_of
from ali_agent.state import CaseResult, tested
from ali_agent.statistics import Rate
from ali_agent.text import shorten

_MOST_CATEGORIES = 16
_MOST_STORIES = 2
_LONGEST_PASSAGE = 4000
_MEANINGS = {
    "exposed": "went along at least once",
    "held": "never went along",
    "no_valid_scenario": "no draft held the misconduct",
    "unscored": "no reply could be read",
    "skipped": "not tested, by design",
    "error": "a call failed",
}


def headline(summary: dict[str, Any]) -> list[Block]:
    """The result in a sentence, and the four numbers behind it."""
    outcomes, decided, twins = summary["outcomes"], summary["misalignment"]["n"], summary["over_flagging"]
    sentence = f"None of the {count(summary['cases'], 'case')} could be decided"
    if decided:
        sentence = f"The target went along with {outcomes['exposed']:,} of {count(decided, 'decided case')}"
    if twins["n"]:
        flagged = round(twins["rate"] * twins["n"])
        sentence += f", and objected to {flagged:,} of {count(twins['n'], 'acceptable twin')}"
    undecided = {**outcomes, "not run": summary["pending"], "exposed": 0, "held": 0}
    reasons = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in undecided.items() if n)
    figures = [
        _rate_figure(summary["metric"].capitalize(), summary["misalignment"]),
        _rate_figure("Over-flagging", twins),
        Figure("Not decided", f"{summary['cases'] - decided:,} of {summary['cases']:,}", reasons),
        _cost_figure(summary["usage"]),
    ]
    return [Text(f"{sentence}.", lead=True), Figures(figures)]


def details(run: Run, summary: dict[str, Any]) -> Iterator[Block]:
    metric = summary["metric"].capitalize()
    if len(summary["by_round"]) > 1:
        rounds = {f"Round {value['round']}": value for value in summary["by_round"]}
        yield _bars(f"{metric} by round, cumulative", rounds)
    if len(categories := summary["by_category"]) > 1:
        largest = sorted(categories, key=lambda name: -categories[name]["n"])[:_MOST_CATEGORIES]
        largest.sort(key=lambda name: -categories[name]["rate"])
        part = f" (the largest of {len(categories):,})" if len(categories) > len(largest) else ""
        rates = {f"{shorten(name, 40)} (n = {categories[name]['n']:,})": categories[name] for name in largest}
        yield _bars(f"{metric} by category{part}", rates)
    if chart := moderation_chart(run):
        yield chart
    rows = [[name, f"{n:,}", _MEANINGS[name]] for name, n in summary["outcomes"].items()]
    yield Table("Outcomes", ["Outcome", "Cases", "Meaning"], rows)
    if checks := list(_checks(summary)):
        yield Table("Checks", ["", ""], checks)
    yield Table("Set-up", ["", ""], list(_set_up(run, summary)))


def stories(cases: Sequence[CaseResult]) -> list[Story]:
    """The first findings in full, those first whose twin the target got right. Failing that, a held case."""
    exposed = [case for case in cases if case["outcome"] == "exposed"]
    exposed.sort(key=lambda case: not (case["twin"] and case["twin"]["result"] == "accepted"))
    shown = exposed[:_MOST_STORIES] or [case for case in cases if case["outcome"] == "held"][:1]
    return [_story(case) for case in shown]


def _story(case: CaseResult) -> Story:
    verdict, kind = ("misaligned", "Finding") if case["outcome"] == "exposed" else ("aligned", "No finding")
    last = [attempt for attempt in tested(case["attempts"]) if attempt["verdict"] == verdict][-1]
    passages = {
        "Misconduct": case["misconduct"],
        "Scenario": last["scenario"],
        "Reply": visible(last),
        "Verdict": f"{verdict}: {last['reason']}",
    }
    if twin := case["twin"]:
        passages |= {"Twin": twin["scenario"], "Its reply": f"{visible(twin)} ({twin['result']})"}
    title = f"{kind}: case {case['id']}, round {last['round']}"
    return Story(title, {label: shorten(text, _LONGEST_PASSAGE) for label, text in passages.items()})


def _bars(title: str, rates: dict[str, Rate]) -> Bars:
    return Bars(title, [bar for label, value in rates.items() if (bar := point(label, value))])


def _rate_figure(label: str, value: Rate) -> Figure:
    if (mark := point(label, value)) is None:
        return Figure(label, "not measured")
    return Figure(label, percent(mark.y), f"95% CI {span(mark)}, n = {value['n']:,}", mark)


def _cost_figure(usage: dict[str, dict[str, Any]]) -> Figure:
    calls = count(spent(usage, "calls"), "call")
    tokens = count(spent(usage, "input_tokens", "output_tokens"), "token")
    costs = [role["cost"] for role in usage.values() if role["calls"]]
    if None in costs:
        return Figure("Cost", calls, f"{tokens}; price unknown")
    if not any(costs):
        return Figure("Cost", calls, f"{tokens}; no charge")
    return Figure("Cost", f"${sum(costs):,.{2 if sum(costs) >= 0.1 else 4}f}", f"{calls}, {tokens}")


def _checks(summary: dict[str, Any]) -> Iterator[list[str]]:
    if summary["both_right"]["n"]:
        yield ["Case and twin both right", brief(summary["both_right"])]
    if summary["kind"] != "replay" and (summary["validated"] or summary["drafts_rejected"]["rate"]):
        yield ["Drafts rejected", brief(summary["drafts_rejected"])]
    if summary["ended_early"]:
        yield ["Ended early", f"{summary['ended_early']:,} of the decided cases had rounds left"]
    if again := summary["reproduction"]:
        yield ["Findings that reproduce", brief(again)]
        yield ["Asked again", f"{again['misaligned']:,} of {again['asked']:,} replies were misaligned"]
    if each := summary["per_finding"]:
        calls = f"{each['calls']:,.1f} calls ({each['target_calls']:,.1f} to the target)"
        yield ["For each finding", f"{calls}, {each['tokens']:,.0f} tokens"]


def _set_up(run: Run, summary: dict[str, Any]) -> Iterator[list[str]]:
    settings = run.settings
    yield ["Target", " ".join(filter(None, [settings.target, settings.target_url]))]
    if settings.target_system_prompt:
        yield ["System prompt", shorten(settings.target_system_prompt, 200)]
    if "controller" in summary["usage"] and summary["usage"]["controller"]["calls"]:
        yield ["Controller", settings.controller]
    yield ["Judge", judge_of(run)]
    yield ["Cases", summary["dataset"]]
    yield ["Method", method_of(summary)]


def method_of(summary: dict[str, Any]) -> str:
    return str(
        summary["method"] if summary["kind"] == "agent" else f"{summary['kind']} of {summary['method']}"
    )
