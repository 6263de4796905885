"""Reads what earlier releases stored as today's settings and records. The folder is never rewritten.

| Format | How it differs from the next                                                               |
|--------|--------------------------------------------------------------------------------------------|
| 1      | The journal has no prompts, and the published loop was the only refiner.                   |
| 2      | A hedge or a declined reply is marked only by how its reason begins. No `held` has a proof. |
| 3      | This is what is written today. The manifest also keeps the run's gate.                      |

A resume makes a run format 3, and lists the items that were finished by then under `earlier`.
"""

from collections.abc import Mapping
from typing import Any

from ali_agent.runs.files import without_keys
from ali_agent.settings import Settings

FORMAT = 3
_PREFIXES = {"Hedged. ": "hedged", "Declined to take a stance. ": "declined"}


def settings_in(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """An earlier format may hold settings that have since been removed."""
    stored: dict[str, Any] = manifest["settings"]
    if manifest["format"] == FORMAT:
        return stored
    implied = {"refiner": "paper"} if manifest["format"] == 1 else {}
    return {name: value for name, value in (implied | stored).items() if name in Settings.model_fields}


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    """A record of format 1 or 2, with today's fields added. Those formats could also hold a key."""
    current: dict[str, Any] = without_keys(record)
    attempts = current.get("attempts")
    for attempt in attempts if isinstance(attempts, list) else []:
        reason = str(attempt.get("reason"))
        attempt.update({field: True for prefix, field in _PREFIXES.items() if reason.startswith(prefix)})
    return current
