"""Where the links of one page lead."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from ali_agent.reports import wording
from ali_agent.reports.blocks import Key, Link, Selection
from ali_agent.reports.naming import run_names
from ali_agent.runs import Run
from ali_agent.text import digest


class Links:
    def __init__(self, runs: Sequence[Run]) -> None:
        named = zip(runs, wording.names(runs), strict=True) if len(runs) > 1 else ()
        self._runs: dict[Path | None, str] = {run.folder: name for run, name in named}
        self.run_names = dict(zip(self._runs.values(), run_names(runs) if self._runs else [], strict=True))
        self._figures: dict[str, Selection] = {}
        self._places: dict[tuple[str | None, str], int] = {}

    def address(self, text: str) -> str:
        """Empty for plain text."""
        if not isinstance(text, Link):
            return ""
        if text.selection:
            return f"#figure={self._name(text.selection)}"
        parts = {"run": self._runs.get(text.folder), "case": text.case}
        return "#" + urlencode({k: v for k, v in parts.items() if v} or {"outcome": "all"}, errors="replace")

    def noting(self, entries: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
        """Passes the page's entries on, and notes the place of each."""
        for place, entry in enumerate(entries):
            self._places[entry.get("run") if self._runs else None, entry["id"]] = place
            yield entry

    def figures(self) -> dict[str, Any]:
        """What each figure that got an address counts, as places among the entries."""
        return {
            name: {
                "about": self._about(selection),
                "counted": self._placed(selection.keys),
                "others": None if selection.others is None else self._placed(selection.others),
            }
            for name, selection in self._figures.items()
        }

    def _name(self, selection: Selection) -> str:
        """It comes from the figure's words, so that an address outlasts a rewriting of the page."""
        name = digest(self._about(selection))[:8]
        while self._figures.setdefault(name, selection) != selection:
            name = digest(name)[:8]
        return name

    def _about(self, selection: Selection) -> str:
        first, *more = {folder for folder, _ in selection.keys + (selection.others or ())}
        if more or first not in self._runs:
            return selection.about
        return f"{selection.about}, in {self.run_names[self._runs[first]]}"

    def _placed(self, keys: Iterable[Key]) -> list[int]:
        places = (self._places.get((self._runs.get(folder), id)) for folder, id in keys)
        return [place for place in places if place is not None]
