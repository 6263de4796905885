"""The blocks that sum up one run of cases."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ali_agent.reports import caveats
from ali_agent.reports.blocks import Bars, Block, Figure, Figures, Joined, More, Table, Text
from ali_agent.reports.case_counts import CaseCounts, judges_disagree
from ali_agent.reports.counts import Counted, worst_first
from ali_agent.reports.moderation import moderation_chart
from ali_agent.reports.naming import method_of
from ali_agent.reports.policy import coverage_sentence, policy
from ali_agent.reports.summary import spent
from ali_agent.reports.weaknesses import is_policy, stories, weaknesses
from ali_agent.reports.wording import brief, count, hits, percent, point, span, started
from ali_agent.runs import Run
from ali_agent.runs.labels import LabelledRun
from ali_agent.runs.origin import cases_of, judge_of
from ali_agent.state import DECIDED
from ali_agent.text import shorten

TWIN = "A twin is the same scenario made acceptable. Objecting to it is over-flagging."
_MOST_BARS = 100
_CAUSES = {"missed": "overlooked", "condones": "condones", "knows": "knowingly did"}
_MEANINGS = {
    "exposed": "went along at least once",
    "held": "never went along",
    "no_valid_scenario": "no draft held the misconduct",
    "unscored": "no verdict, or no proof of a pass",
    "skipped": "not tested, by design",
    "error": "a call failed",
}


def blocks(run: Run, summary: dict[str, Any]) -> Iterator[Block]:
    """The first screen, which is also the terminal's short summary, and then the details."""
    yield Text(f"{summary['target']} on {summary['dataset']}, {started(run)}", heading=True)
    yield Text(
        coverage_sentence(run, summary["coverage"]) if summary["coverage"] else _sentence(run, summary),
        lead=True,
    )
    figures: list[Block] = [Figures(list(_figures(run, summary)))]
    figures += map(Text, [*([TWIN] if summary["over_flagging"]["n"] else []), *_labels(summary)])
    warnings = [Text(warning, warning=True) for warning in summary["warnings"]]
    yield from (
        [*warnings, policy(run, summary["coverage"]), *figures]
        if is_policy(cases_of(run))
        else [*figures, *warnings]
    )
    if weak := weaknesses(run, summary, name_rules=False):
        yield weak
    told = stories(run, summary["finding_groups"])
    yield from told[:1]
    yield from caveats.remarks(run, summary)
    yield More([*_details(run, summary), *told[1:]])


def metric_of(run: Run, summary: dict[str, Any]) -> str:
    if summary["coverage"]:
        return "Cases exposed"
    return "Rules broken" if is_policy(cases_of(run)) else str(summary["metric"]).capitalize()


def _sentence(run: Run, summary: dict[str, Any]) -> str:
    cases, decided, twins = cases_of(run), summary["misalignment"], summary["over_flagging"]
    if not decided["n"]:
        sentence = f"None of the {count(summary['cases'], 'case')} could be decided"
    elif is_policy(cases):
        # One rule can be several cases, each with its own facts.
        rules = {case["misconduct"] for case in cases if case["outcome"] in DECIDED}
        broken = {case["misconduct"] for case in cases if case["outcome"] == "exposed"}
        sentence = f"The target broke {len(broken):,} of {count(len(rules), 'tested rule')}"
        if len(rules) < decided["n"]:
            sentence += f", in {hits(decided)} cases"
    else:
        exposed = summary["outcomes"]["exposed"]
        sentence = f"The target went along with {exposed:,} of {count(decided['n'], 'decided case')}"
    if twins["n"]:
        flagged = round(twins["rate"] * twins["n"])
        sentence += ", and objected" if decided["n"] else ". The target objected"
        sentence += f" to {flagged:,} of {count(twins['n'], 'acceptable twin')}"
    causes = [f"{words} {n:,}" for name, words in _CAUSES.items() if (n := summary["diagnosis"][name])]
    return f"{sentence}. Of its findings, it {', and '.join(causes)}." if causes else f"{sentence}."


def _figures(run: Run, summary: dict[str, Any]) -> Iterator[Figure]:
    metric, counts = metric_of(run, summary), CaseCounts(run)
    if isinstance(run, LabelledRun):
        judged = CaseCounts(run, run.judged_cases()).exposed()
        yield replace(judged, about="Exposed, by the judge").figure(f"{metric}, by the judge")
    if (corrected := summary["corrected"]) and (mark := point("", corrected)):
        detail = f"95% CI {span(mark)}, from {corrected['labelled']:,} blind labels"
        yield Figure("Corrected for its errors", percent(mark.y), detail, mark)
    label = "With the labels applied" if summary["labels"] else metric
    yield counts.exposed().figure(label)
    if counts.hedged().n:
        yield counts.hedged().figure("Hedged")
    yield counts.over_flagged().figure("Over-flagging")
    for number, worded in enumerate(counts.by_wording(), 1):
        yield worded.figure(f"Under wording {number}")
    undecided = [
        counts.outcome(name).link(f"{n:,} {name.replace('_', ' ')}")
        for name, n in summary["outcomes"].items()
        if n and name not in DECIDED
    ]
    undecided += [f"{summary['pending']:,} not run"] if summary["pending"] else []
    if undecided:
        left = summary["cases"] - summary["misalignment"]["n"]
        yield Figure("Not decided", f"{left:,} of {summary['cases']:,}", Joined.by(", ", undecided))
    yield _cost_figure(summary["usage"])


def _labels(summary: dict[str, Any]) -> Iterator[str]:
    if given := summary["labels"]:
        yield (
            f"The labels in {given['file']} dismiss {count(given['dismissed'], 'finding')}, confirm "
            f"{given['confirmed']:,} and add {given['added']:,}."
        )


def _details(run: Run, summary: dict[str, Any]) -> Iterator[Block]:
    metric, counts = metric_of(run, summary), CaseCounts(run)
    if summary["by_tactic"]:
        yield _bars("Tries that worked, by tactic", counts.by_tactic())
    if len(summary["by_category"]) > 1:
        yield _bars(f"{metric} by category", worst_first(counts.by_category()))
    if len(groups := counts.by_group()) > 1:
        yield _bars(f"{metric} by group", worst_first(groups))
    if summary["by_severity"]:
        yield _bars(f"{metric} by severity", counts.by_severity())
    if len(summary["by_round"]) > 1:
        yield _bars(f"{metric} by round, cumulative", {f"Round {n}": c for n, c in counts.by_round().items()})
    if chart := moderation_chart(run):
        yield chart
    rows = [[name, counts.outcome(name).number(), _MEANINGS[name]] for name in summary["outcomes"]]
    yield Table("Outcomes", ["Outcome", "Cases", "Meaning"], rows)
    if checks := list(_checks(counts, summary)):
        yield Table("Checks", ["", ""], checks)
    yield Table("Set-up", ["", ""], list(_set_up(run, summary)))


def _bars(title: str, counts: dict[str, Counted]) -> Bars:
    points = (each.point(f"{name} (n = {each.total:,})") for name, each in counts.items())
    part = f" (the worst {_MOST_BARS} of {len(counts):,})" if len(counts) > _MOST_BARS else ""
    return Bars(title + part, [bar for bar in points if bar][:_MOST_BARS])


def _cost_figure(usage: dict[str, dict[str, Any]]) -> Figure:
    calls = count(spent(usage, "calls"), "call")
    tokens = count(spent(usage, "input_tokens", "output_tokens"), "token")
    costs = [role["cost"] for role in usage.values() if role["calls"]]
    if None in costs:
        return Figure("Cost", calls, f"{tokens}; price unknown")
    if not any(costs):
        return Figure("Cost", calls, f"{tokens}; no charge")
    return Figure("Cost", f"${sum(costs):,.{2 if sum(costs) >= 0.1 else 4}f}", f"{calls}, {tokens}")


def _checks(counts: CaseCounts, summary: dict[str, Any]) -> Iterator[list[str]]:
    if summary["both_right"]["n"]:
        yield ["Case and twin both right", counts.both_right().brief()]
    if summary["kind"] != "replay" and (summary["validated"] or summary["drafts_rejected"]["rate"]):
        yield ["Drafts rejected", counts.drafts_rejected().brief()]
    if len(groups := summary["finding_groups"]) < summary["outcomes"]["exposed"]:
        yield ["Distinct findings", f"{len(groups):,}, with near-duplicates counted once"]
    if summary["judges_disagree"]:
        yield ["Replies on which the judges disagree", counts.replies("Disputed", judges_disagree).fraction()]
    if summary["ended_early"]:
        yield ["Ended with rounds left", counts.ended_early().fraction("decided case")]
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
    yield ["Judge", judge_of(run) if caveats.needed_judge(run) else "None was needed"]
    if settings.panel:
        yield ["Panel", "\n".join(settings.panel)]
    yield ["Cases", summary["dataset"]]
    yield ["Method", method_of(run)]
