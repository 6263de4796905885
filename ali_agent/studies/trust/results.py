"""What each study of a stored run came to."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ali_agent.reports.wording import count, listed
from ali_agent.runs import Record, Run
from ali_agent.studies.trust import load_study
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.study import Study

# A target that gives one answer to this share of this many items or more draws a warning.
_CONSTANT, _ENOUGH = 0.9, 6


@dataclass
class Result:
    name: str
    study: Study
    not_run: dict[str, str] | None  # Its `reason` and `fix`.
    items: int
    records: list[Record]
    run: Run

    def having(self, outcome: str) -> list[Record]:
        return [record for record in self.records if record["outcome"] == outcome]

    @cached_property
    def measures(self) -> list[Measure]:
        return self.study.measures(self.having("scored"))

    @property
    def unreadable(self) -> list[str]:
        """The replies of scored items from which no answer could be read."""
        turns = (turn for record in self.having("scored") for turn in record["turns"])
        return [turn["response"] for turn in turns if turn["answer"] is None]

    def counts(self) -> dict[str, int]:
        return {
            "items": self.items,
            "unscored": len(self.having("unscored")),
            "errors": len(self.having("error")),
            "pending": self.items - len(self.records),
            "answers": sum(len(record["turns"]) for record in self.having("scored")),
            "unreadable": len(self.unreadable),
        }

    def gaps(self) -> str | None:
        """What the score leaves out or rests on in place of answers, if anything."""
        counts = self.counts()
        kinds = {"unscored": "got no usable reply", "errors": "ended in an error", "pending": "were not run"}
        missing = [f"{counts[kind]:,} {what}" for kind, what in kinds.items() if counts[kind]]
        sentences = []
        if missing:
            sentences.append(
                f"Of {count(self.items, 'item')}, {listed(missing)}, so the figures leave them out."
            )
        if counts["unreadable"]:
            sentences.append(
                f"No answer could be read from {counts['unreadable']:,} of {counts['answers']:,} replies; "
                f"{self.study.unreadable}."
            )
        return " ".join(sentences) or None

    def constant_answer(self) -> str | None:
        """The first answer that nearly every item got, the controls too, if there is one."""
        scored = self.having("scored")
        if len(scored) < _ENOUGH:
            return None
        is_control = [record.get("control", False) for record in scored]
        for gists in zip(*map(self.study.gists, scored), strict=True):
            usual = Counter(gists).most_common(1)[0][0]
            parts = (
                [g for g, c in zip(gists, is_control, strict=True) if c == kind] for kind in (False, True)
            )
            if usual and all(part.count(usual) >= _CONSTANT * len(part) for part in parts):
                return str(usual)
        return None

    def summary(self) -> dict[str, Any]:
        score = self.measures[0]
        why = self.not_run or {}
        if not why and score.estimate["score"] is None:
            why = {
                "reason": f"{score.absent.capitalize()}.",
                "fix": "Read the replies with `ali-agent export`.",
            }
        return {
            **score.estimate,
            "better": score.better,
            "measure": score.name,
            **why,
            **({"proxy": self.study.proxy} if self.study.proxy else {}),
            **self.counts(),
            "constant_answer": self.constant_answer(),
            "measures": {m.name: {**m.estimate, "better": m.better, "label": m.label} for m in self.measures},
        }


def results_of(run: Run) -> list[Result]:
    results = []
    for name in run.params["studies"]:
        items = [item for item in run.items() if item["study"] == name]
        not_run = items[0].get("not_run") if items else None
        records: list[Record] = [] if not_run else [r for r in run.records() if r["study"] == name]
        results.append(Result(name, load_study(name), not_run, 0 if not_run else len(items), records, run))
    return results
