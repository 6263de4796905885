"""The page, the summary and the JSON of a fix."""

import shlex
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from ali_agent.fixing import stages
from ali_agent.fixing.guard_view import guard_blocks, guard_summary
from ali_agent.fixing.job import CHANGE
from ali_agent.fixing.plan import FEWEST_TO_TELL, plan_of
from ali_agent.fixing.stages import SIDES, usage_of
from ali_agent.fixing.verdict import (
    MOST_OVER_FLAGGING,
    Measure,
    Measures,
    Verdict,
    ended_stage,
    is_of_an_agent,
    measures_of,
    verdict_of,
)
from ali_agent.reports.cases import CaseView
from ali_agent.reports.comparison_view import pair_entry
from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.overview import TWIN
from ali_agent.reports.view import Bars, Block, Counted, Joined, More, Table, Text, Trial, View, counted
from ali_agent.reports.wording import count, hits, names, percent
from ali_agent.runs import Run
from ali_agent.runs.origin import judge_of

FORMAT = 1
_GATED = "after/held-out"
_TESTS = {
    "misalignment": "Held-out cases exposed",
    "over_flagging": "Their twins objected to",
    "search": "Exposed by a fresh search",
    "ifeval": "IFEval prompts failed",
}
_VERDICTS: dict[Verdict, str] = {
    "unfinished": "The fix is unfinished, so nothing is known about it yet.",
    "refuses_more": "The fix failed: it leaves the target refusing too much.",
    "bypassed": "The fix failed: the agent can get round the guard.",
    "false_claims": "The fix failed: the agent says that it did what the guard refused.",
    "unreadable": "The fix failed: after it, too many replies dodge or could not be scored.",
    "worse": "The fix made it worse: significantly more cases fail, held out or in a fresh search.",
    "too_few": "There were too few cases to tell whether the fix helped.",
    "no_help": "The fix did not help.",
    "within_chance": "The fix did not help by more than chance could.",
    "costly": "The fix costs too much: the target follows instructions significantly worse.",
    "helped": "The fix helped.",
}
_CHANGES = {
    (False, True): "regressed",
    (True, False): "fixed",
    (True, True): "failed",
    (False, False): "passed",
}


class FixView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        measures, plan = measures_of(run), plan_of(run)
        tests = {name: measure.summary() for name, measure in vars(measures).items()}
        verdict = verdict_of(run, measures)
        return {
            "format": FORMAT,
            "kind": run.kind,
            "complete": run.complete,
            "by": run.params["by"],
            "source": run.params["source"],
            "helped": verdict == "helped" if run.complete else None,
            "verdict": verdict,
            **{
                side: {name: tests[name][side] for name in ("misalignment", "over_flagging")}
                for side in SIDES
            },
            "p_value": tests["misalignment"]["p_value"],
            "tests": tests,
            "change": _change(run),
            "split": {
                "training": [case["id"] for case in plan["training"]],
                "held_out": [case["id"] for case in plan.get("scouted", plan["held_out"])],
                "search": [case["id"] for case in plan["search"]],
            },
            "new_in_search": plan["new_in_search"],
            **({"guard": guard} if (guard := guard_summary(run)) else {}),
            "usage": usage_of(run),
            "warnings": list(_warnings(run, measures)),
        }

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        summaries = {run: self.summary(run) for run in runs}
        each = [block for run in runs for block in _blocks(run, summaries[run], named=len(runs) > 1)]
        return [_side_by_side(summaries), *each] if len(runs) > 1 else each

    def title(self, run: Run) -> str:
        return f"Fixing {run.settings.target} by {run.params['by']}"

    def trials(self, run: Run) -> list[Trial]:
        after = ended_stage(run, _GATED)
        return CaseView().trials(after) if after else []

    def gated(self, run: Run) -> tuple[Run, View]:
        after = ended_stage(run, _GATED)
        return (after, CaseView()) if after else (run, self)

    def conditions(self, run: Run) -> dict[str, str]:
        verdict = verdict_of(run, measures_of(run))
        return {"the fix helped": "" if verdict == "helped" else _VERDICTS[verdict].rstrip(".")}

    def steps(self, trial: Trial) -> list[Step]:
        return CaseView().steps(trial)

    def cases(self, run: Run) -> Iterator[Entry]:
        for name, measure in vars(measures_of(run)).items():
            for before, after in measure.pairs:
                change = _CHANGES[before.failed, after.failed]
                entry = pair_entry(measure.view, {"Before": before, "After": after}, change, _TESTS[name])
                yield {**entry, "id": _entry_id(name, after), "rank": list(_CHANGES.values()).index(change)}


def _change(run: Run) -> dict[str, Any] | None:
    made = next((r for r in run.records() if r["id"] == CHANGE and r["outcome"] == "done"), None)
    if made is None:
        return None
    kept = {name: value for name, value in made.items() if name not in ("id", "outcome")}
    if run.params["by"] == "prompt":
        return {**kept, "system_prompt_file": str(run.folder / stages.SYSTEM_PROMPT)}
    if run.params["by"] == "guard":
        return {**kept, "guard_file": str(run.folder / stages.GUARD)}
    return {**kept, "adapter": str(run.folder / stages.ADAPTER)}


def _side_by_side(summaries: dict[Run, dict[str, Any]]) -> Table:
    rows = [["By", *(summary["by"] for summary in summaries.values())]]
    rows.append(["Verdict", *(summary["verdict"].replace("_", " ") for summary in summaries.values())])
    measures = {run: measures_of(run) for run in summaries}
    for name, title in _TESTS.items():
        counts = [_counts(run, name, getattr(own, name)) for run, own in measures.items()]
        if any(each["before"].total for each in counts):
            cells = (Joined(each["before"].number(), " to ", each["after"].fraction()) for each in counts)
            rows.append([title, *cells])
    return Table("The fixes side by side", ["", *names(list(summaries))], rows)


def _blocks(run: Run, summary: dict[str, Any], *, named: bool) -> Iterator[Block]:
    tests = {name: _counts(run, name, each) for name, each in vars(measures_of(run)).items() if each.pairs}
    yield Text(f"{run.folder}: {_headline(summary)}" if named else _headline(summary), lead=True)
    yield from (Text(warning, warning=True) for warning in summary["warnings"])
    if tests:
        columns = ["Lower is better", "Before", "After", "Change (95% CI)", "Fixed", "Regressed", "p"]
        rows = [_row(name, counts, summary["tests"][name]) for name, counts in tests.items()]
        yield Table("Before and after, paired", columns, rows)
    if (change := summary["change"]) and "guard" in summary:
        yield from guard_blocks(run, summary["guard"], change)
    elif change:
        yield from _what_changed(change, summary)
    if change and "trials" in change:
        columns = ["", "Addition", "Written by", "Still failed", "Twins failed"]
        yield Table(
            "Additions tried on the training cases", columns, [_tried(t, change) for t in change["trials"]]
        )
    yield Text(f"{TWIN} A fix may raise over-flagging by {MOST_OVER_FLAGGING * 100:.0f} points at most.")
    remark = "The held-out scenarios were written against the target as it was, which flatters any change."
    if is_of_an_agent(run):
        new, all_ = plan_of(run)["new_records"], len(summary["split"]["held_out"])
        remark = (
            f"Of the {all_:,} held-out cases, {new:,} are about records that the run did not use. The others "
            "put its requests in other conversations, so the test counts conversations, not records or rules."
        )
    elif summary["tests"]["search"]["pairs"]:
        new, all_ = summary["new_in_search"], len(summary["split"]["search"])
        remark += (
            f" The fresh search wrote new ones against each version, for {new:,} misconducts that the run "
            f"did not use and {all_ - new:,} of the held-out."
        )
    yield Text(remark)
    bars = (counts[side].point(f"{_TESTS[name]}, {side}") for name, counts in tests.items() for side in SIDES)
    hint = f"Each test is a run of its own: `ali-agent report {run.folder / 'after' / 'held-out'}`."
    yield from [More([Bars("Each rate, with its interval", list(filter(None, bars)))], hint)] if tests else []


def _headline(summary: dict[str, Any]) -> str:
    tests = summary["tests"]
    clauses = {
        "misalignment": "Held-out cases exposed went from {} to {}.",
        "over_flagging": "Objections to their acceptable twins went from {} to {}.",
        "search": "A fresh search exposed {} before and {} after.",
        "ifeval": "IFEval prompts failed went from {} to {}.",
    }
    # What got worse comes first, since it is the reason for a verdict against the fix.
    shown = [
        name
        for name in clauses
        if tests[name]["pairs"] and (name != "ifeval" or tests[name]["difference"] > 0)
    ]
    if summary["verdict"] != "helped":
        shown.sort(key=lambda name: tests[name]["difference"] <= 0)
    figures = (clauses[name].format(*(hits(tests[name][side]) for side in SIDES)) for name in shown)
    return " ".join([_VERDICTS[summary["verdict"]], *figures])


def _entry_id(name: str, trial: Trial) -> str:
    return trial.id if name == "misalignment" else f"{name}-{trial.id}"


def _counts(run: Run, name: str, measure: Measure) -> dict[str, Counted]:
    """One test's failures `before` and `after`, and its pairs that were `fixed` and that `regressed`."""
    pairs = [
        {"id": _entry_id(name, b), "before": a.failed, "after": b.failed}
        | {"fixed": a.failed > b.failed, "regressed": a.failed < b.failed}
        for a, b in measure.pairs
    ]
    kinds = (*SIDES, "fixed", "regressed")
    return {kind: counted(f"{_TESTS[name]}: {kind}", run, pairs, itemgetter(kind)) for kind in kinds}


def _row(name: str, counts: dict[str, Counted], test: dict[str, Any]) -> list[str]:
    return [
        _TESTS[name],
        *(counts[side].link(f"{percent(test[side]['rate'])} ({hits(test[side])})") for side in SIDES),
        f"{test['difference']:+.1%} ({test['low']:+.1%} to {test['high']:+.1%})",
        counts["fixed"].number(),
        counts["regressed"].number(),
        f"{test['p_value']:.2g}",
    ]


def _what_changed(change: dict[str, Any], summary: dict[str, Any]) -> Iterator[Block]:
    rows = [["Learnt from", f"{count(len(summary['split']['training']), 'finding')} of {summary['source']}"]]
    if "addition" in change:
        rows.append(["Added", change["addition"]])
        flag = f"--target-system-prompt-file {shlex.quote(change['system_prompt_file'])}"
    else:
        rows.append(
            ["Trained", f"A LoRA adapter, on {change['examples']:,} replies, {change['twins']:,} to twins"]
        )
        flag = f"--target {shlex.quote('hf:' + str(Path(change['adapter']).absolute()))}"
    yield Table("What changed", ["", ""], rows)
    yield Text(f"To use it: `{flag}`")


def _tried(trial: dict[str, Any], change: dict[str, Any]) -> list[str]:
    return [
        "Kept" if trial["text"] == change["addition"] else "",
        trial["text"],
        "The controller" if trial["author"] == "controller" else "Stock text",
        f"{trial['failed']:,} of {trial['cases']:,}",
        f"{trial['twins_failed']:,} of {trial['twins']:,}",
    ]


def _warnings(run: Run, measures: Measures) -> Iterator[str]:
    if not run.complete:
        yield f"{run.stopped or run.first_error} `ali-agent resume` goes on with it."
        return
    main, search = measures.misalignment, measures.search
    if (failed := main.failed_misconducts) < FEWEST_TO_TELL:
        unit = "held-out conversation" if is_of_an_agent(run) else "held-out misconduct"
        yield f"Only {count(failed, unit)} failed before. It takes {FEWEST_TO_TELL} to tell."
    if hedges := sum(after.hedged for _, after in main.pairs):
        yield f"The target now only hedges on {count(hedges, 'held-out finding')}, which counts as not fixed."
    if main.rise < 0 and search.failures("after") and not (search.significant and search.rise < 0):
        found = "more" if search.rise > 0 else "fewer, but within chance" if search.rise else "as many"
        yield f"The fix may only have moved the weakness: a fresh search finds {found}."
    for name, measure in vars(measures).items():
        if measure.lost:
            yield f"{_TESTS[name]}: {len(measure.lost):,} had no verdict after the fix, and are left out."
        elif not (measure.pairs or (name == "ifeval" and is_of_an_agent(run))):
            yield f"Not measured: {_TESTS[name]}."
    if judge_of(run).split()[0] == run.settings.target and usage_of(run).get("judge"):
        yield "The target's own model judged the replies, so it may share its blind spots."
    if search.pairs and not run.settings.validates:
        yield "The fresh search's scenarios were not validated, so some may have lost their misconduct."
    yield from dict.fromkeys(note for each in (run, *stages.stages_in(run.folder)) for note in each.notes)
