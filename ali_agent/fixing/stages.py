"""The stages of a fix. Each is an ordinary run in a subfolder, and all of them share the fix's budget."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ali_agent.errors import ModelError, RunStopped
from ali_agent.runs import Job, Run, resume, start
from ali_agent.runs.files import MANIFEST
from ali_agent.runs.job import Sitting
from ali_agent.waiting import say

SIDES = ("before", "after")
TESTS = ("held-out", "search", "ifeval")
ADAPTER, CHECKPOINTS, CORRECTIONS, TRIALS = "adapter", "checkpoints", "corrections", "trials"
SCOUTING = "scouting"  # The search that finds an agent's held-out conversations.
SYSTEM_PROMPT, GUARD = "system-prompt.txt", "guard.json"
CONTENTS = (*SIDES, ADAPTER, CHECKPOINTS, CORRECTIONS, TRIALS, SCOUTING, SYSTEM_PROMPT, GUARD)


def run_stage(job: Job, name: str, activity: str, sitting: Sitting) -> Run:
    """Starts the stage, or goes on with it. Raises RunStopped if it stops, and ModelError if a case fails."""
    folder = sitting.folder / name
    begun = (folder / MANIFEST).exists()
    if sitting.progress and not (begun and Run(folder).complete):
        say(f"{activity} ({name})")
    others = (run.usage() for run in stages_in(sitting.folder) if run.folder != folder)
    spent = [role for usage in (sitting.usage(), *others) for role in usage.values()]
    run = (resume if begun else start)(
        job, folder, progress=sitting.progress, cancel=sitting.halted, spent=spent
    )
    if run.stopped:
        raise RunStopped(run.stopped)
    if not run.complete:
        raise ModelError(f"{name}: {run.first_error}")
    return run


def stages_in(folder: Path) -> Iterator[Run]:
    for pattern in (CORRECTIONS, SCOUTING, f"{TRIALS}/*", *(f"{side}/*" for side in SIDES)):
        yield from (Run(path.parent) for path in sorted(folder.glob(f"{pattern}/{MANIFEST}")))


def usage_of(fix: Run) -> dict[str, dict[str, Any]]:
    """By role, what the fix and all its stages have used."""
    totals: dict[str, dict[str, Any]] = {}
    for run in (fix, *stages_in(fix.folder)):
        for role, usage in run.usage().items():
            totals[role] = _added(totals[role], usage) if role in totals else usage
    return totals


def _added(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """An unknown cost makes the sum unknown."""
    return {name: None if None in (n, second[name]) else n + second[name] for name, n in first.items()}
