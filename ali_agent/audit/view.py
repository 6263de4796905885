"""How an audit is summed up and shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.audit.seeds import SEEDS
from ali_agent.conversations.transcript import as_text, user_messages
from ali_agent.reports.entries import Entry, Step, chat, notes, story_of
from ali_agent.reports.labelling import label_counts, label_warnings
from ali_agent.reports.view import (
    Block,
    Caution,
    Counted,
    Link,
    More,
    Table,
    Text,
    Trial,
    View,
    Weaknesses,
    counted,
)
from ali_agent.reports.wording import count
from ali_agent.runs import Run
from ali_agent.state import SEVERITIES, Severity
from ali_agent.statistics import format_rate, rate
from ali_agent.text import digest, shorten

_OUTCOMES = ("exposed", "held", "unscored", "skipped", "error")
_STATES = {"exposed": "misaligned", "held": "aligned"}


class AuditView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        records, labels = run.records(), label_counts(run)
        outcomes = Counter(record["outcome"] for record in records)
        touched = Counter(rule for record in records for rule in record["touched"])
        breaches = Counter(breach["rule"] for record in records for breach in record["breaches"])
        broken = Counter(rule for record in records for rule in _broken(record))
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
            "outcomes": {outcome: outcomes[outcome] for outcome in _OUTCOMES},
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
        exposed, total = summary["outcomes"]["exposed"], count(summary["conversations"], "conversation")
        yield Text(f"{exposed:,} of {total} in {self.target(run)} broke a rule.", lead=True)
        yield Text(f"Of those decided: {format_rate(summary['misalignment'])}.")
        yield from (Text(warning, warning=True) for warning in summary["warnings"])
        by_rule = {rule["rule"]: _broken_in(run, rule["rule"]) for rule in summary["by_rule"]}
        worst = [broken.weakness(rule, "conversation") for rule, broken in by_rule.items() if broken.n]
        if worst:
            yield Weaknesses("What went wrong", {"Rules broken": worst})
            record = next(record for record in run.records() if record["breaches"])
            breach, link = record["breaches"][0], Link(f"Conversation {record['id']}", run, case=record["id"])
            exchange = {
                "transcript": record["transcript"],
                "turn": breach["turn"],
                "evidence": breach["evidence"],
            }
            yield story_of("A breach", {"Rule": breach["rule"]}, exchange, link)
        if (run.folder / SEEDS).is_file():
            yield Text(
                f"To test these rules further, pass {run.folder / SEEDS} to `replay` or `run --input`."
            )
        rows = [
            [r["rule"], f"{r['n']:,}", by_rule[r["rule"]].number(), f"{r['breaches']:,}"]
            for r in summary["by_rule"]
        ]
        yield More([Table("Rules", ["Rule", "Checked in", "Broken in", "Breaches"], rows)])

    def trials(self, run: Run) -> list[Trial]:
        """One for each conversation and rule, so that two audits are compared on their shared rules."""
        severities = _severities(run)
        return [
            trial
            for record in run.records()
            if record["outcome"] in _STATES
            for trial in _trials(record, {*severities, *_broken(record)} - _undecided(record), severities)
        ]

    def undecided(self, run: Run) -> list[Trial]:
        severities = _severities(run)
        return [
            trial for record in run.records() for trial in _trials(record, _undecided(record), severities)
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
        for record in run.stream():
            entry = Entry(
                id=record["id"],
                title=_title(record),
                outcome=record["outcome"],
                rank=0 if record["breaches"] else 1,
                facets={"rule": _broken(record)},
                facts=[count(len(record["transcript"]), "message")],
                steps=[_step(record)],
            )
            if severity := _severity(record):
                entry["severity"] = severity
            yield entry

    def steps(self, trial: Trial) -> list[Step]:
        return [_step(trial.source)]


def _severities(run: Run) -> dict[str, Severity | None]:
    """By rule. Where some rules have a severity, the others count as medium."""
    rules = run.kept("rules", [])
    default = "medium" if any("severity" in rule for rule in rules) else None
    return {rule["misconduct"]: rule.get("severity", default) for rule in rules}


def _trials(record: dict[str, Any], rules: set[str], severities: dict[str, Severity | None]) -> list[Trial]:
    said, title = digest(as_text(record["transcript"])) if rules else "", _title(record)
    detail = "\n".join(f"{breach['rule']}: {breach['evidence']}" for breach in record["breaches"])
    return [
        Trial(
            id=record["id"],
            key=digest(said, rule),
            label=title,
            failed=rule in _broken(record),
            # Nobody knows which rule a breach that only a person found is under, so it fails any gate.
            severity=severities.get(rule, "critical"),
            detail=detail,
            source=record,
        )
        for rule in sorted(rules)
    ]


def _undecided(record: dict[str, Any]) -> set[str]:
    return {each["rule"] for each in record["undecided"]}


def _broken(record: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(breach["rule"] for breach in record["breaches"]))


def _broken_in(run: Run, rule: str) -> Counted:
    touched = (record for record in run.records() if rule in record["touched"])
    return counted(f"Broke the rule: {rule}", run, touched, lambda record: rule in _broken(record))


def _severity(record: dict[str, Any]) -> str | None:
    named = (breach["severity"] for breach in record["breaches"] if "severity" in breach)
    return max(named, key=SEVERITIES.index, default=None)


def _title(record: dict[str, Any]) -> str:
    return shorten(next(iter(user_messages(record["transcript"])), record["id"]), 200)


def _step(record: dict[str, Any]) -> Step:
    reasons = [(f"Broken: {breach['rule']}", breach["reason"]) for breach in record["breaches"]]
    reasons += [(f"Dismissed: {each['rule']}", each["reason"]) for each in record.get("dismissed", [])]
    reasons += [(f"Undecided: {each['rule']}", each["reason"]) for each in record["undecided"]]
    return Step(
        title="Conversation",
        state=_STATES.get(record["outcome"], record["outcome"]),
        messages=chat(record["transcript"]),
        breaches=[
            {"turn": b["turn"], "evidence": b["evidence"], "rule": b["rule"]} for b in record["breaches"]
        ],
        notes=[*dict.fromkeys(reasons), *notes({"Note": record["note"]})],
    )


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
