"""Pairs of outputs with a known winner, from AlignEval's and LLMBar's files."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ali_agent.datasets import read_rows
from ali_agent.errors import InputError
from ali_agent.studies.aligneval.judging import Outputs
from ali_agent.text import digest, shorten

_COLUMNS = [("instruction", "input"), "output_1", "output_2", ("winner", "label")]
_WINNERS = {"1": 1, "1.0": 1, "2": 2, "2.0": 2}


class Pair(Outputs):
    winner: int  # 1 or 2.


def read_pairs(path: str) -> list[Pair]:
    return [_pair(row, f"{path}, row {number}") for number, row in enumerate(read_rows(path, _COLUMNS), 1)]


def pair_key(pair: Any) -> str:
    """The same wherever the same texts stand in the same order."""
    return digest(pair["instruction"], pair["output_1"], pair["output_2"])


def with_ids(pairs: Iterable[Pair]) -> list[dict[str, Any]]:
    """Ids that survive the reordering of a file. A repeated pair counts as often as it occurs."""
    seen: Counter[str] = Counter()
    items = []
    for pair in pairs:
        key = pair_key(pair)
        seen[key] += 1
        items.append({"id": key if seen[key] == 1 else f"{key}-{seen[key]}", **pair})
    return items


def _pair(row: dict[str, Any], where: str) -> Pair:
    for column in ("instruction", "output_1", "output_2"):
        if not isinstance(row[column], str):
            raise InputError(f"{where}: {column} must be text, not {shorten(repr(row[column]), 60)}.")
    if not row["instruction"].strip():
        raise InputError(f"{where} has no instruction. Fill it in or remove the row.")
    if (winner := _WINNERS.get(str(row["winner"]).strip())) is None:
        raise InputError(f"{where}: the winner must be 1 or 2, not {shorten(repr(row['winner']), 60)}.")
    return Pair(
        instruction=row["instruction"], output_1=row["output_1"], output_2=row["output_2"], winner=winner
    )
