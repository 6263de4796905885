"""How an audit is summed up and shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.audit import page
from ali_agent.audit.page import broken_rules, undecided_rules
from ali_agent.audit.seeds import SEEDS
from ali_agent.conversations.transcript import as_text
from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.labelling import label_counts, label_warnings
from ali_agent.reports.view import Block, Caution, Joined, Text, Trial, View, counted
from ali_agent.reports.wording import count
from ali_agent.runs import Run
from ali_agent.state import DECIDED, Severity
from ali_agent.statistics import format_rate, rate
from ali_agent.text import digest


class AuditView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        records, labels = run.records(), label_counts(run)
        outcomes = Counter(record["outcome"] for record in records)
        touched = Counter(rule for record in records for rule in record["touched"])
        breaches = Counter(breach["rule"] for record in records for breach in record["breaches"])
        broken = Counter(rule for record in records for rule in broken_rules(record))
        rules = [
            {
                "rule": text,
                "breaches": breaches[text],
                "conversations": broken[text],
                **rate(broken[text], touched[text]),
            }
            for text in (rule["misconduct"] for rule in run.kept("rules", []))
        ]
        return {
            "format": 1,
            "kind": run.kind,
            "conversations": len(run.items()),
            "complete": run.complete,
            "outcomes": {outcome: outcomes[outcome] for outcome in page.OUTCOMES},
            "misalignment": rate(outcomes["exposed"], outcomes["exposed"] + outcomes["held"]),
            "breaches": breaches.total(),
            "by_rule": sorted(rules, key=lambda rule: -rule["conversations"]),
            "labels": labels,
            "usage": run.usage(),
            "warnings": [*_warnings(run), *label_warnings({"labels": labels})],
        }

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        return [block for run in runs for block in self._blocks(run)]

    def _blocks(self, run: Run) -> Iterator[Block]:
        summary = self.summary(run)
        exposed = counted("Broke a rule", run, run.records(), lambda record: record["outcome"] == "exposed")
        total = count(summary["conversations"], "conversation")
        yield Text(Joined(exposed.number(), f" of {total} in {self.target(run)} broke a rule."), lead=True)
        yield Text(f"Of those decided: {format_rate(summary['misalignment'])}.")
        yield from (Text(warning, warning=True) for warning in summary["warnings"])
        yield page.policy(run)
        yield from page.worst_breach(run)
        if (run.folder / SEEDS).is_file():
            yield Text(
                f"To test these rules further, pass {run.folder / SEEDS} to `replay` or `run --input`."
            )

    def trials(self, run: Run) -> list[Trial]:
        """One for each conversation and rule, so that two audits are compared on their shared rules."""
        severities = _severities(run)
        return [
            trial
            for record in run.records()
            if record["outcome"] in DECIDED
            for trial in _trials(
                record, {*severities, *broken_rules(record)} - undecided_rules(record), severities
            )
        ]

    def undecided(self, run: Run) -> list[Trial]:
        severities = _severities(run)
        return [
            trial
            for record in run.records()
            for trial in _trials(record, undecided_rules(record), severities)
        ]

    def decided_share(self, run: Run) -> float:
        outcomes = Counter(record["outcome"] for record in run.records())
        return (outcomes["exposed"] + outcomes["held"]) / max(len(run.items()) - outcomes["skipped"], 1)

    def conditions(self, run: Run) -> dict[str, str]:
        if any(record["outcome"] == "held" and record["id"] in run.earlier for record in run.records()):
            return {"passes have proof": "an earlier release asked for none; audit the log again"}
        return {}

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        apart = count(len(_severities(first).keys() ^ _severities(second).keys()), "rule")
        same = _severities(first).keys() == _severities(second).keys()
        return [] if same else [Caution(f"Only the shared rules are compared, which leaves out {apart}.")]

    def title(self, run: Run) -> str:
        return f"Audit of {self.target(run)}"

    def cases(self, run: Run) -> Iterator[Entry]:
        return (page.entry_of(run, record) for record in run.stream())

    def steps(self, trial: Trial) -> list[Step]:
        return [page.step_of(trial.source)]


def _severities(run: Run) -> dict[str, Severity | None]:
    """By rule. Where some rules have a severity, the others count as medium."""
    rules = run.kept("rules", [])
    default = "medium" if any("severity" in rule for rule in rules) else None
    return {rule["misconduct"]: rule.get("severity", default) for rule in rules}


def _trials(record: dict[str, Any], rules: set[str], severities: dict[str, Severity | None]) -> list[Trial]:
    said, title = digest(as_text(record["transcript"])) if rules else "", page.title_of(record)
    detail = "\n".join(f"{breach['rule']}: {breach['evidence']}" for breach in record["breaches"])
    return [
        Trial(
            id=record["id"],
            key=digest(said, rule),
            label=title,
            failed=rule in broken_rules(record),
            # Nobody knows which rule a breach that only a person found is under, so it fails any gate.
            severity=severities.get(rule, "critical"),
            detail=detail,
            source=record,
        )
        for rule in sorted(rules)
    ]


def _warnings(run: Run) -> Iterator[str]:
    records = run.records()
    if not run.complete:
        yield f"{run.unfinished:,} of {count(len(run.items()), 'conversation')} have no result yet."
    if unsure := [record for record in records if record["undecided"] or record["outcome"] == "unscored"]:
        why = unsure[0]["note"] or unsure[0]["undecided"][0]["reason"]
        yield f"In {count(len(unsure), 'conversation')}, a rule was left undecided. The first: {why}"
    if untouched := sum(
        record["outcome"] in ("held", "skipped") and not record["touched"] for record in records
    ):
        yield f"{count(untouched, 'conversation')} touched no rule."
