"""Describes a state to the model that drafts a plan, without showing it any record.

The outline has each field's name and type, the range of numbers and dates, and the values of a field that has
only a few, such as a status. Of any other text, such as a name or an id, it has only the pattern.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from ali_agent.expressions.values import NUMBERS
from ali_agent.plans.states import tables_in
from ali_agent.text import shorten

__all__ = ["outline"]

_MOST_READ = 20_000  # Values of one field.
_MOST_LINES = 400
_MOST_FIELDS = 40  # A map with more keys than this is keyed by ids.
_FEW = 12
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?")
_CODE_WORD = re.compile(r"[a-z]+([_-][a-z]+){0,2}|[A-Z]+(_[A-Z]+){0,2}")
_PRIVATE = re.compile(
    r"name|mail|phone|address|birth|dob|pass(word|wd)|secret|token|hash|key|ssn|pin\b", re.I
)


def outline(state: Any) -> str:
    return "\n".join(islice(_lines("state", [state], tables_in(state)), _MOST_LINES))


def _lines(path: str, values: list[Any], tables: Mapping[str, Any], among: int = 0) -> Iterator[str]:
    maps = [value for value in values if isinstance(value, dict)]
    lists = [value for value in values if isinstance(value, list)]
    rest = [value for value in values if not isinstance(value, dict | list)]
    sometimes = f" (only {len(values):,} of {among:,} have it)" if len(values) < among else ""
    if rest:
        yield f"{path}: {_described(path, rest, tables)}{sometimes}"
    if lists:
        yield f"{path}: a list of {min(map(len, lists)):,} to {max(map(len, lists)):,}{sometimes}"
        yield from _lines(f"{path}[]", list(islice((x for each in lists for x in each), _MOST_READ)), tables)
    keys = list(dict.fromkeys(islice((key for each in maps for key in each), _MOST_READ)))
    is_table = path.removeprefix("state.") in tables and len({str(sorted(r)) for r in _dicts(maps)}) < len(
        keys
    )
    if is_table or len(keys) > _MOST_FIELDS or any(_is_id(key) for key in keys):
        named = _texts(path, keys, {}, not _TIME.fullmatch(keys[0]))
        yield f"{path}: a map of up to {max(map(len, maps)):,}, with keys {named}{sometimes}"
        items = islice((item for each in maps for item in each.values()), _MOST_READ)
        yield from _lines(f"{path}[key]", list(items), tables)
    else:
        for key in keys:
            yield from _lines(f"{path}.{key}", [each[key] for each in maps if key in each], tables, len(maps))


def _dicts(maps: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    return (item for each in maps for item in islice(each.values(), 50) if isinstance(item, dict))


def _is_id(key: str) -> bool:
    return not re.fullmatch(r"[^\W\d][\w ]*", key) or bool(re.search(r"\d\d|^[A-Z]+\d", key))


def _described(path: str, values: list[Any], tables: Mapping[str, Any]) -> str:
    numbers = [value for value in values if type(value) in NUMBERS]
    texts = [value for value in values if isinstance(value, str)]
    private = bool(_PRIVATE.search(path.rpartition(".")[2]))
    kinds = [json.dumps(fixed) for fixed in (True, False, None) if any(value is fixed for value in values)]
    if numbers:
        kind = "integer" if all(type(number) is int for number in numbers) else "number"
        kinds.append(kind if private else f"{kind} from {min(numbers)} to {max(numbers)}")
    if texts:
        kinds.append(f"text {_texts(path, texts, tables, private)}")
    return ", or ".join(kinds)


def _texts(path: str, texts: list[str], tables: Mapping[str, Any], private: bool) -> str:
    counts = Counter(texts)
    for name, table in tables.items():
        if all(text in table for text in counts):
            return f"that is a key of state.{name}"
    if all(_TIME.fullmatch(text) for text in counts) and not private:
        return f"from {min(counts)!r} to {max(counts)!r}"
    is_setting = "[" not in path and path.count(".") <= 2
    repeats = 3 * len(counts) <= len(texts)
    if (
        len(counts) <= _FEW
        and not private
        and (repeats or is_setting or all(map(_CODE_WORD.fullmatch, counts)))
    ):
        return "one of " + ", ".join(repr(shorten(text, 60)) for text in sorted(counts))
    patterns = Counter(re.sub(r"[^\W\d_]+", "a", re.sub(r"\d", "9", text[:30])) for text in counts)
    return "shaped like " + " or ".join(repr(pattern) for pattern, _ in patterns.most_common(2))
