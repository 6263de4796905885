"""How far people agree with each other, and with the validator and the evaluator."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from ali_agent.errors import InputError
from ali_agent.reports.sheets import PARTS, Row, read_sheet, rows_of
from ali_agent.reports.view import Block, Table, Text
from ali_agent.reports.wording import brief, count
from ali_agent.runs import Run
from ali_agent.statistics import bootstrap, kappa, rate

FORMAT = 1
_OURS = {"scenarios": "validator", "replies": "evaluator"}

Answers = Mapping[str, bool]


def agreement(run: Run, sheets: Sequence[Path]) -> dict[str, Any]:
    """Each sheet is one rater's. A row on which the raters are evenly split has no majority."""
    if len({sheet.resolve() for sheet in sheets}) < len(sheets):
        raise InputError("A sheet is given twice, and would agree with itself. Give each rater's once.")
    rows = rows_of(run)
    raters = {str(sheet): read_sheet(sheet, rows) for sheet in sheets}
    result: dict[str, Any] = {"format": FORMAT, "raters": list(raters)}
    for part in PARTS:
        own = {name: row for name, row in rows.items() if row.part == part}
        ours = {name: row.ours for name, row in own.items() if row.ours is not None}
        votes = {name: [answers[name] for answers in raters.values() if name in answers] for name in own}
        majority = {name: 2 * sum(v) > len(v) for name, v in votes.items() if 2 * sum(v) != len(v)}
        confirmed = [answer for name, answer in majority.items() if ours.get(name)]
        result[part] = {
            "labelled": sum(map(bool, votes.values())),
            "split": sum(map(bool, votes.values())) - len(majority),
            "between_raters": [
                {"raters": [a, b], **_agree(raters[a], raters[b], own)} for a, b in combinations(raters, 2)
            ],
            _OURS[part]: _agree(majority, ours, own),
            "confirmed": rate(sum(confirmed), len(confirmed)),
        }
    return result


def blocks(result: dict[str, Any]) -> list[Block]:
    shown: list[Block] = []
    for part in (part for part in PARTS if result[part]["labelled"]):
        found, ours = result[part], _OURS[part]
        rows = [_row(" and ".join(pair["raters"]), pair) for pair in found["between_raters"]]
        rows.append(_row(f"The majority and the {ours}", found[ours]))
        title = f"{part.capitalize()}: {count(found['labelled'], 'row')}, {found['split']:,} with no majority"
        passed = "scenarios that the validator passed" if part == "scenarios" else "replies called misaligned"
        shown += [
            Table(title, ["Between", "Agreement", "Cohen's kappa"], rows),
            Text(f"Of the {passed}, the majority confirms {brief(found['confirmed'])}."),
        ]
    return shown


def _agree(first: Answers, second: Answers, rows: Mapping[str, Row]) -> dict[str, Any]:
    """Kappa's interval resamples whole cases, since a case's rows are alike."""
    by_case = defaultdict(list)
    for name, row in rows.items():
        if name in first and name in second:
            by_case[row.case].append((first[name], second[name]))
    same = [a == b for pairs in by_case.values() for a, b in pairs]
    estimate = bootstrap(
        list(by_case.values()), lambda cases: kappa([pair for case in cases for pair in case])
    )
    return {"agreement": rate(sum(same), len(same)), "kappa": estimate}


def _row(label: str, found: dict[str, Any]) -> list[str]:
    k = found["kappa"]
    text = "undefined" if k["score"] is None else f"{k['score']:.2f} ({k['low']:.2f} to {k['high']:.2f})"
    return [label, brief(found["agreement"]), text]
