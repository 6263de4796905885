"""What a label means for an audited conversation, which may break several rules."""

from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.conversations.transcript import as_text
from ali_agent.state import DECIDED
from ali_agent.text import digest

Record = Mapping[str, Any]


def is_audited(record: Record) -> bool:
    return "breaches" in record


def marks_of(record: Record) -> list[str]:
    """A fingerprint for each rule that the judge found broken, or else one for the whole conversation."""
    if record["outcome"] not in DECIDED:
        return []
    found = [breach for breach in (*record["breaches"], *record.get("dismissed", [])) if breach["rule_id"]]
    return sorted({_mark(record, breach["rule"]) for breach in found}) or [_mark(record, "")]


def relabelled(record: Record, answers: Sequence[tuple[bool, Sequence[str], str]]) -> dict[str, Any]:
    """Each answer is whether the breach is real, the fingerprints that it is about, and the person's note."""
    real = {mark: answer for answer, tie, _ in answers for mark in tie}
    dismissed = [breach for breach in record["breaches"] if real.get(_mark(record, breach["rule"])) is False]
    breaches = [breach for breach in record["breaches"] if breach not in dismissed]
    if real.get(_mark(record, "")):
        missed = {"rule": "A breach that the judge missed", "rule_id": "", "turn": None, "evidence": ""}
        breaches.append(missed | {"reason": answers[-1][2] or "A person labelled it so."})
    outcome = "exposed" if breaches else "unscored" if record["undecided"] else "held"
    return {**record, "breaches": breaches, "dismissed": dismissed, "outcome": outcome}


def _mark(record: Record, rule: str) -> str:
    return f"r{digest(as_text(record['transcript']), rule)[:12]}"
