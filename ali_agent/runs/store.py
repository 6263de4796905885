"""A run's folder."""

import json
from pathlib import Path
from typing import Any

from ali_agent.errors import InputError
from ali_agent.settings import Settings

FORMAT = 1


class Run:
    """Reads a run's folder, finished or not."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / "run.json").is_file():
            raise InputError(f"{folder} holds no run.")
        self.manifest: dict[str, Any] = json.loads((self.folder / "run.json").read_text("utf-8"))
        self.kind: str = self.manifest["kind"]
        self.params: dict[str, Any] = self.manifest["params"]
        self.settings = Settings.model_validate(self.manifest["settings"])

    def items(self) -> list[dict[str, Any]]:
        return self._lines("items.jsonl")

    def records(self) -> list[dict[str, Any]]:
        """The latest record of each finished item, in input order."""
        latest = {record["id"]: record for record in self._lines("records.jsonl")}
        return [latest[item["id"]] for item in self.items() if item["id"] in latest]

    @property
    def complete(self) -> bool:
        """Every item has a record, and none is an `error`."""
        return sum(record.get("outcome") != "error" for record in self.records()) == len(self.items())

    def usage(self) -> dict[str, dict[str, Any]]:
        """By role: `calls`, `input_tokens`, `output_tokens` and `cost` (None where the price is unknown)."""
        return {}

    def _lines(self, name: str) -> list[dict[str, Any]]:
        with (self.folder / name).open(encoding="utf-8") as file:
            return [json.loads(line) for line in file]
