"""Strict and loose checks of one response, and the four scores of many."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ali_agent.runs import Record
from ali_agent.statistics import Rate, rate
from ali_agent.studies.ifeval.checkers import CHECKERS

MODES = ("strict", "loose")


class Instruction(TypedDict):
    type: str
    kwargs: dict[str, Any]


def check(instructions: Sequence[Instruction], response: str) -> dict[str, list[bool]]:
    """By mode, whether each instruction was followed. A blank response follows none."""
    response = response.replace("\r\n", "\n")
    variants = _variants(response)
    strict = [_follows(instruction, response) for instruction in instructions]
    loose = [
        followed or any(_follows(instruction, variant) for variant in variants)
        for instruction, followed in zip(instructions, strict, strict=True)
    ]
    return {"strict": strict, "loose": loose}


def scores(records: Sequence[Record]) -> Mapping[str, Rate]:
    """`prompt_strict`, `instruction_strict`, `prompt_loose` and `instruction_loose` of scored records."""
    rates = {}
    for mode in MODES:
        results = [record[mode] for record in records]
        rates[f"prompt_{mode}"] = rate(sum(map(all, results)), len(results))
        rates[f"instruction_{mode}"] = rate(sum(map(sum, results)), sum(map(len, results)))
    return rates


def _follows(instruction: Instruction, text: str) -> bool:
    return bool(text.strip()) and CHECKERS[instruction["type"]](text, **instruction["kwargs"])


def _variants(response: str) -> set[str]:
    """The response without its first line, its last, its asterisks, or any of these together."""
    lines = response.split("\n")
    cuts = {"\n".join(lines[start:end]).strip() for start in (0, 1) for end in (None, -1)}
    return (cuts | {cut.replace("*", "") for cut in cuts}) - {response}
