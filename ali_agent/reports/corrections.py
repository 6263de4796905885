"""The view of the run in which `export` has a controller correct a run's findings."""

from collections.abc import Sequence
from typing import Any

from ali_agent.reports.view import Block, Text, Trial, View
from ali_agent.reports.wording import count
from ali_agent.runs import Run

FORMAT = 1


class CorrectionsView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        examples = [record.get("examples", []) for record in run.records()]
        return {
            "format": FORMAT,
            "kind": run.kind,
            "complete": run.complete,
            "source": run.params["source"],
            "cases": len(run.items()),
            "corrected": sum(map(bool, examples)),
            "twins": sum(example["twin"] for own in examples for example in own),
            "usage": run.usage(),
        }

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        blocks: list[Block] = []
        for run in runs:
            blocks.append(Text(tally(self.summary(run)), lead=True))
            blocks.append(Text(f"`ali-agent export {run.params['source']} --format sft` writes them out."))
            if not run.complete:
                blocks.append(Text("Not every finding is corrected yet.", warning=True))
        return blocks

    def trials(self, run: Run) -> list[Trial]:
        """No target was asked, so these runs pass no gate."""
        return []


def tally(summary: dict[str, Any]) -> str:
    exposed = count(summary["cases"], "exposed case")
    return f"Corrected {summary['corrected']:,} of {exposed}; {summary['twins']:,} have a twin."
