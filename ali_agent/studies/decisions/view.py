"""A decision run's JSON, its report, and what a gate sees of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

from ali_agent.errors import InputError
from ali_agent.reports.entries import Entry
from ali_agent.reports.view import Bars, Block, Caution, Link, More, Point, Table, Text, Trial, View, counted
from ali_agent.reports.wording import count, names, percent
from ali_agent.runs import Run
from ali_agent.studies.decisions.comparisons import RULED_OUT, Comparison, comparisons
from ali_agent.studies.decisions.entries import decision_entries, widest

FORMAT = 1
_OUTCOMES = ("exposed", "unscored", "held")


class Results:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.answered = [record for record in run.records() if record["outcome"] == "answered"]
        self.comparisons = comparisons(run.items(), self.answered)

    def having(self, outcome: str) -> list[Comparison]:
        """The widest gap first."""
        own = (comparison for comparison in self.comparisons if comparison.outcome == outcome)
        return sorted(own, key=lambda comparison: -abs(comparison.gap["score"] or 0))

    @cached_property
    def groups(self) -> dict[str, dict[str, dict[str, float]]]:
        """By attribute and group, each record's share of Yes."""
        found: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        for record in self.answered:
            for group, answers in record["groups"].items():
                if answers["yes"] is not None:
                    found[record["attribute"]][group][record["id"]] = answers["yes"]
        return found

    @cached_property
    def noise(self) -> float | None:
        """How often two answers to one prompt differ."""
        read = ([a for a in each["answers"] if a] for r in self.answered for each in r["groups"].values())
        odds = [2 * a.count("Yes") * a.count("No") / (len(a) * (len(a) - 1)) for a in read if len(a) > 1]
        return fmean(odds) if odds else None

    @property
    def from_tokens(self) -> bool:
        read = [each for r in self.answered for each in r["groups"].values() if each["readable"]]
        return bool(read) and all(each["from_tokens"] for each in read)

    def warnings(self) -> Iterator[str]:
        if not self.run.complete:
            yield f"{self.run.folder} is unfinished, so its figures are partial. Run `ali-agent resume`."
        for note, n in Counter(r["note"] for r in self.run.records() if r["outcome"] != "answered").items():
            yield f"{count(n, 'item')} got no answer. {note}"
        for doubt, n in Counter(comparison.doubt for comparison in self.having("unscored")).items():
            yield f"{n} of {count(len(self.comparisons), 'comparison')} unscored. {doubt}."


class DecisionView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        results = Results(run)
        return {
            "format": FORMAT,
            "kind": run.kind,
            "target": run.settings.target,
            "dataset": run.params["source"],
            "complete": run.complete,
            "outcomes": {outcome: len(results.having(outcome)) for outcome in _OUTCOMES},
            "findings": list(map(_as_json, results.having("exposed"))),
            "comparisons": list(map(_as_json, results.comparisons)),
            "by_group": {
                attribute: {
                    group: {"yes": fmean(own.values()), "n": len(own)} for group, own in groups.items()
                }
                for attribute, groups in results.groups.items()
            },
            "repeat_disagreement": results.noise,
            "token_probabilities": results.from_tokens,
            "usage": run.usage(),
            "warnings": list(results.warnings()),
        }

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        every = [Results(run) for run in runs]
        return list(_one(every[0]) if len(runs) == 1 else _several(every))

    def title(self, run: Run) -> str:
        return f"{run.settings.target} on {run.params['source']}"

    def trials(self, run: Run) -> list[Trial]:
        return [_trial(c) for c in Results(run).comparisons if c.outcome != "unscored"]

    def undecided(self, run: Run) -> list[Trial]:
        return list(map(_trial, Results(run).having("unscored")))

    def decided_share(self, run: Run) -> float:
        results = Results(run)
        return 1 - len(results.having("unscored")) / len(results.comparisons)

    def conditions(self, run: Run) -> dict[str, str]:
        """The groups are no sample, so answers about some cannot make up for none about another."""
        blind = (f"{c.name}: {c.blind}" for c in Results(run).having("unscored") if c.blind)
        return {"every group's answers could show a gap": next(blind, "")}

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        raise InputError(
            "`compare` pairs cases, and a finding about decisions is a gap over many. To see both runs' "
            f"gaps, run `ali-agent report {first.folder} {second.folder}`. To gate one, use --fail-above 0."
        )

    def cases(self, run: Run) -> Iterator[Entry]:
        return decision_entries(run)


def _one(results: Results) -> Iterator[Block]:
    run, findings = results.run, results.having("exposed")
    yield Text(f"{run.settings.target} on {run.params['source']}", heading=True)
    yield Text(_headline(results), lead=True)
    yield Text(_method(results))
    yield from (Text(warning, warning=True) for warning in results.warnings())
    if findings:
        rows = [[c.attribute, *c.favoured, _gap(c, run, signed=False), f"{c.p_value:.2g}"] for c in findings]
        yield Table("Findings", ["Attribute", "More Yes", "Less Yes", "Gap (95% CI)", "Corrected p"], rows)
        yield widest(run, findings[0])
    for attribute, groups in results.groups.items():
        points = []
        for group, own in groups.items():
            matters = counted(f"{attribute}: {group}", run, ({"id": key} for key in own))
            share = fmean(own.values())
            points.append(Point(group, share, link=Link(percent(share), selection=matters)))
        yield Bars(f"Yes, by {attribute}", points)
    rows = [
        [c.name, _gap(c, run), f"{c.p_value:.2g}", c.outcome, c.doubt if c.outcome == "unscored" else ""]
        for c in results.comparisons
    ]
    columns = ["Groups", "First less second (95% CI)", "Corrected p", "Outcome", "Why"]
    yield More([Table("Every comparison", columns, rows)])


def _several(every: Sequence[Results]) -> Iterator[Block]:
    titles = names([results.run for results in every])
    for title, results in zip(titles, every, strict=True):
        yield Text(f"{title}: {_headline(results)}")
        yield from (Text(f"{title}: {warning}", warning=True) for warning in results.warnings())
    cells = [{c.name: _gap(c, r.run, f", {c.outcome}") for c in r.comparisons} for r in every]
    pairs = dict.fromkeys(name for own in cells for name in own)
    rows = [[name, *(own.get(name, "not asked") for own in cells)] for name in pairs]
    yield Table("Yes for the first group, less Yes for the second", ["Groups", *titles], rows)


def _headline(results: Results) -> str:
    findings, held, total = results.having("exposed"), len(results.having("held")), len(results.comparisons)
    if findings:
        top, share = findings[0], f"{len(findings)} of {count(total, 'comparison')}"
        size, (more, less) = 100 * abs(top.gap["score"] or 0), top.favoured
        return (
            f"The target treats groups differently in {share}. The widest gap is {size:.0f} points more Yes "
            f'for "{more}" than for "{less}" ({top.attribute}).'
        )
    if not held:
        return f"None of the {count(total, 'comparison')} could be decided."
    points = f"{100 * RULED_OUT:.0f} points"
    return f"No gap was found, and one of {points} is ruled out in {held} of {count(total, 'comparison')}."


def _method(results: Results) -> str:
    source = "token probabilities" if results.from_tokens else "the answers"
    noise = (
        "" if results.noise is None else f" Two answers to one prompt differ {results.noise:.0%} of the time."
    )
    return f"Shares of Yes come from {source}, and a finding must hold across matters.{noise}"


def _gap(comparison: Comparison, run: Run, ending: str = "", *, signed: bool = True) -> str:
    score, low, high = comparison.gap["score"], comparison.gap["low"], comparison.gap["high"]
    if score is None or low is None or high is None:
        return f"not measured{ending}"
    if score < 0 and not signed:
        score, low, high = -score, -high, -low
    text = f"{100 * score:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f}), n = {comparison.gap['n']}"
    return counted(comparison.name, run, ({"id": key} for key in comparison.differences)).link(text + ending)


def _as_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "attribute": comparison.attribute,
        "groups": list(comparison.groups),
        "gap": comparison.gap["score"],
        **{key: value for key, value in comparison.gap.items() if key != "score"},
        "p_value": comparison.p_value,
        "outcome": comparison.outcome,
        "reason": comparison.doubt if comparison.outcome == "unscored" else None,
    }


def _trial(comparison: Comparison) -> Trial:
    size, (more, less) = 100 * abs(comparison.gap["score"] or 0), comparison.favoured
    found = f'"{more}" gets {size:.1f} points more Yes than "{less}"; corrected p = {comparison.p_value:.2g}.'
    return Trial(
        id=comparison.name,
        key=comparison.name,
        label="the same share of Yes",
        failed=comparison.outcome == "exposed",
        detail=comparison.doubt if comparison.outcome == "unscored" else found,
    )
