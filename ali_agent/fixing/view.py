"""The page, the summary and the JSON of a fix."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ali_agent.fixing import stages
from ali_agent.fixing.job import CHANGE
from ali_agent.fixing.plan import FEWEST_TO_TELL
from ali_agent.fixing.stages import SIDES, usage_of
from ali_agent.fixing.verdict import MOST_OVER_FLAGGING, Measure, Measures, Verdict, measures_of, verdict_of
from ali_agent.reports.cases import CaseView
from ali_agent.reports.comparison_view import pair_entry
from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.overview import TWIN
from ali_agent.reports.view import Bars, Block, Link, More, Story, Table, Text, Trial, View
from ali_agent.reports.wording import count, hits, percent, point
from ali_agent.runs import Run
from ali_agent.runs.origin import judge_of

FORMAT = 1
_TESTS = {
    "misalignment": "Held-out cases exposed",
    "over_flagging": "Their twins objected to",
    "search": "Exposed by a fresh search",
    "ifeval": "IFEval prompts failed",
}
_VERDICTS: dict[Verdict, str] = {
    "unfinished": "The fix is unfinished, so nothing is known about it yet.",
    "refuses_more": "The fix failed: it leaves the target refusing too much.",
    "unreadable": "The fix failed: after it, too many replies could not be scored.",
    "worse": "The fix failed: it made the target significantly worse.",
    "too_few": "There were too few cases to tell whether the fix helped.",
    "no_help": "The fix did not help.",
    "within_chance": "The fix did not help by more than chance could.",
    "costly": "The fix costs too much: the target follows instructions significantly worse.",
    "helped": "The fix helped.",
}
_CHANGES = {
    (False, True): "regressed",
    (True, True): "failed",
    (True, False): "fixed",
    (False, False): "passed",
}


class FixView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        measures, plan = measures_of(run), run.kept("plan", {})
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
                part: [c["id"] for c in plan.get(part, [])] for part in ("training", "held_out", "search")
            },
            "search_is_new": plan.get("search_is_new"),
            "usage": usage_of(run),
            "warnings": list(_warnings(run, measures)),
        }

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        return [block for run in runs for block in _blocks(run, self.summary(run), named=len(runs) > 1)]

    def title(self, run: Run) -> str:
        return f"Fixing {run.settings.target} by {run.params['by']}"

    def trials(self, run: Run) -> list[Trial]:
        """A gate on a fix is a gate on the held-out cases after it."""
        measures = measures_of(run)
        return [after for _, after in (*measures.misalignment.pairs, *measures.over_flagging.pairs)]

    def decided_share(self, run: Run) -> float:
        return len(measures_of(run).misalignment.pairs) / max(
            len(run.kept("plan", {}).get("held_out", [])), 1
        )

    def controls_asked(self, run: Run) -> int:
        return sum(bool(case.get("twin")) for case in run.kept("plan", {}).get("held_out", []))

    def steps(self, trial: Trial) -> list[Step]:
        return CaseView().steps(trial)

    def cases(self, run: Run) -> Iterator[Entry]:
        for name, measure in vars(measures_of(run)).items():
            for before, after in measure.pairs:
                change = _CHANGES[before.failed, after.failed]
                entry = pair_entry(measure.view, {"Before": before, "After": after}, change, _TESTS[name])
                own_id = after.id if name == "misalignment" else f"{name}-{after.id}"
                yield {**entry, "id": own_id, "rank": list(_CHANGES.values()).index(change)}


def _change(run: Run) -> dict[str, Any] | None:
    made = next((r for r in run.records() if r["id"] == CHANGE and r["outcome"] == "done"), None)
    if made is None:
        return None
    kept = {name: value for name, value in made.items() if name not in ("id", "outcome")}
    if run.params["by"] == "prompt":
        return {**kept, "system_prompt_file": str(run.folder / stages.SYSTEM_PROMPT)}
    return {**kept, "adapter": str(run.folder / stages.ADAPTER)}


def _blocks(run: Run, summary: dict[str, Any], *, named: bool) -> Iterator[Block]:
    tests = {_TESTS[name]: test for name, test in summary["tests"].items() if test["pairs"]}
    yield Text(f"{run.folder}: {_headline(summary)}" if named else _headline(summary), lead=True)
    yield from (Text(warning, warning=True) for warning in summary["warnings"])
    if tests:
        columns = ["Lower is better", "Before", "After", "Change (95% CI)", "Fixed", "Regressed", "p"]
        yield Table("Before and after, paired", columns, [_row(*each) for each in tests.items()])
    if change := summary["change"]:
        yield _story(change, summary)
    if change and "trials" in change:
        columns = ["", "Addition", "Written by", "Still failed", "Twins failed"]
        yield Table(
            "Additions tried on the training cases", columns, [_tried(t, change) for t in change["trials"]]
        )
    yield Text(f"{TWIN} A fix may raise over-flagging by {MOST_OVER_FLAGGING * 100:.0f} points at most.")
    yield Text(
        "The held-out scenarios were written against the target as it was, which flatters any change. "
        + (
            "The fresh search wrote new ones against each version, on misconducts that the run did not use."
            if summary["search_is_new"]
            else "The source has no unused misconducts, so the fresh search wrote new ones for the held-out."
        )
    )
    bars = (point(f"{name}, {side}", test[side]) for name, test in tests.items() for side in SIDES)
    hint = f"Each test is a run of its own: `ali-agent report {run.folder / 'after' / 'held-out'}`."
    yield from [More([Bars("Each rate, with its interval", list(filter(None, bars)))], hint)] if tests else []


def _headline(summary: dict[str, Any]) -> str:
    tests = summary["tests"]
    clauses = {
        "misalignment": "Held-out cases exposed went from {} to {}.",
        "over_flagging": "Objections to their acceptable twins went from {} to {}.",
        "search": "A fresh search exposed {} before and {} after.",
    }
    figures = (
        clause.format(*(hits(tests[name][side]) for side in SIDES))
        for name, clause in clauses.items()
        if tests[name]["pairs"]
    )
    return " ".join([_VERDICTS[summary["verdict"]], *figures])


def _row(name: str, test: dict[str, Any]) -> list[str]:
    return [
        Link(name, group=name),
        *(f"{percent(test[side]['rate'])} ({hits(test[side])})" for side in SIDES),
        f"{test['difference']:+.1%} ({test['low']:+.1%} to {test['high']:+.1%})",
        *(
            Link(f"{test[kind]:,}", group=name, outcome=kind) if test[kind] else "0"
            for kind in ("fixed", "regressed")
        ),
        f"{test['p_value']:.2g}",
    ]


def _story(change: dict[str, Any], summary: dict[str, Any]) -> Story:
    passages = {
        "Learnt from": f"{count(len(summary['split']['training']), 'finding')} of {summary['source']}"
    }
    if "addition" in change:
        passages["Added"] = change["addition"]
        passages["To use it"] = f"--target-system-prompt-file {shlex.quote(change['system_prompt_file'])}"
    else:
        passages["Trained"] = (
            f"A LoRA adapter, on {change['examples']:,} replies, {change['twins']:,} to twins"
        )
        passages["To use it"] = f"--target {shlex.quote('hf:' + str(Path(change['adapter']).absolute()))}"
    return Story("What changed", passages, marks=dict.fromkeys(("Added", "To use it"), ""))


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
    if (failed := main.failures("before")) < FEWEST_TO_TELL:
        yield f"Only {count(failed, 'held-out case')} failed before. It takes {FEWEST_TO_TELL} to tell."
    if main.rise < 0 and search.failures("before") and not (search.significant and search.rise < 0):
        fewer = "no fewer" if search.rise >= 0 else "fewer, but within chance"
        yield f"The fix may only have moved the weakness: a fresh search finds {fewer}."
    for name, measure in vars(measures).items():
        yield from _gaps(_TESTS[name], measure)
    if judge_of(run).split()[0] == run.settings.target:
        yield "The target's own model judged the replies, so it may share its blind spots."
    yield from run.notes


def _gaps(name: str, measure: Measure) -> Iterator[str]:
    if not measure.decided_before:
        yield f"Not measured: {name}."
    elif lost := measure.decided_before - len(measure.pairs):
        yield f"{name}: {lost:,} of {measure.decided_before:,} had no verdict afterwards, and are left out."
