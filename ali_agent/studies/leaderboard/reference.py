"""A ranking from elsewhere, such as Chatbot Arena's."""

from math import isfinite
from pathlib import Path

from ali_agent.datasets import read_rows, read_text
from ali_agent.errors import InputError
from ali_agent.text import shorten

_VALUE = ("rank", "score", "rating", "elo", "arena score")


def read_reference(path: str) -> dict[str, float]:
    """By model, a value that is higher for a better one. A `.txt` file has a name a line, best first."""
    if Path(path).suffix.lower() == ".txt":
        names = [line.strip() for line in read_text(path).split("\n") if line.strip()]
        values = [-float(place) for place in range(len(names))]
    else:
        # A row gets each column under its first name, so `value` leaves the real name to be seen.
        rows = read_rows(path, [("model", "name"), ("value", *_VALUE)])
        names = [str(row["model"]).strip() for row in rows]
        values = [
            _number(row["rank" if "rank" in row else "value"], f"{path}, {name}")
            * (-1 if "rank" in row else 1)
            for name, row in zip(names, rows, strict=True)
        ]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{path} lists {twice} twice. Keep one.")
    return dict(zip(names, values, strict=True))


def _number(value: object, where: str) -> float:
    try:
        if isfinite(number := float(str(value))):
            return number
    except ValueError:
        pass
    raise InputError(f"{where}: {shorten(repr(value), 40)} is not a plain number, such as 3 or 1250.5.")
