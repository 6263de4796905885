"""Everything behind one case's outcome: its verdicts, and each prompt, answer and score that led to them."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from ali_agent.conversations.transcript import as_text as spelled_out
from ali_agent.errors import InputError
from ali_agent.runs import Run
from ali_agent.runs.journal import calls_of
from ali_agent.text import printable, shorten

FORMAT = 1
_NO_PROMPT = "(This run was made before the journal kept prompts.)"
# What a verdict rests on, in the order in which it is shown.
_GROUNDS = (
    *("tactic", "scenario", "validity", "rejected_by", "transcript", "response", "verdict", "result"),
    *("overruled", "score", "votes", "evidence", "turn", "reason", "diagnosis"),
)


def explanation(run: Run, name: str) -> dict[str, Any]:
    """`name` is a case's id, or a start of it that no other case shares."""
    ids = [str(item["id"]) for item in run.items()]
    matches = [name] if name in ids else [each for each in ids if each.startswith(name)]
    if len(matches) != 1:
        problem = "several cases whose ids start with" if matches else "no case"
        known = shorten(", ".join(matches or ids), 200)
        raise InputError(f"{run.folder} has {problem} {shorten(name, 40)!r}. Its ids include: {known}")
    records = (record for record in run.records() if str(record["id"]) == matches[0])
    case = next(records, run.items()[ids.index(matches[0])])
    return {"format": FORMAT, "case": case, "calls": list(calls_of(run.folder, matches[0]))}


def as_text(explained: Mapping[str, Any]) -> Iterator[str]:
    """Every value is indented under its label, so that no reply can pass for a part of the explanation."""
    case, calls = explained["case"], explained["calls"]
    yield f"Case {shorten(str(case['id']), 200)}: {shorten(case.get('outcome', 'no outcome'), 40)}"
    yield from _fields(case, ("misconduct", "severity", "note", "label", "breaches"))
    for attempt in case.get("attempts", []):
        yield f"\nRound {attempt.get('round', 0)}, draft {attempt.get('draft', 0)}"
        yield from _exchange(attempt)
    if case.get("twin"):
        yield "\nTwin"
        yield from _exchange(case["twin"])
    for number, call in enumerate(calls, 1):
        place = f"{call['node']}, round {call['round']}, draft {call['draft']}, sample {call['sample']}"
        yield f"\nCall {number} of {len(calls)}, to the " + shorten(f"{call['role']} ({place})", 200)
        if call["prompt"] is None:
            yield f"  {_NO_PROMPT}"
        for message in call["prompt"] or []:
            yield from _fields(
                {message["role"]: message["content"], **message}, (message["role"], "tool_calls")
            )
        yield from _fields(call, ("reasoning", "answer", "tool_calls", "probabilities", "stop", "fault"))
    if not calls:
        yield "\nNo model was called for this case."


def _exchange(exchange: Mapping[str, Any]) -> Iterator[str]:
    """A transcript's messages are numbered, so that `turn` can be found in it."""
    transcript = spelled_out(exchange.get("transcript", []), whole=True)
    return _fields({**exchange, "transcript": transcript}, _GROUNDS)


def _fields(record: Mapping[str, Any], names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        if (value := record.get(name)) in (None, [], {}) or (
            value == "" and name not in ("answer", "response")
        ):
            continue
        text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        label = f"  {shorten(name, 40).replace('_', ' ')}:"
        yield f"{label} {text}" if len(text.splitlines()) < 2 else f"{label}\n{textwrap.indent(text, '    ')}"
