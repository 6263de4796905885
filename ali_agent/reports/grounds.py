"""What a verdict rests on, as the page marks it: the breach in its message, and the changes in the data."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.reports.entries import Breach, Call, Changed, Said
from ali_agent.state import Change
from ali_agent.text import shorten
from ali_agent.worlds.changes import spelled_path

_LONGEST_VALUE = 600  # Characters.


def breach_in(messages: Sequence[Said], grounds: Mapping[str, Any]) -> Breach:
    """`grounds` may have the `call` that is the breach, the `turn` that holds it, and its `evidence`."""
    evidence, at = grounds.get("evidence") or "", 0 if len(messages) == 1 else grounds.get("turn")
    # Some servers give every turn's calls the same ids, so the stated message is searched first.
    for place in sorted(range(len(messages)), key=lambda place: place != at):
        calls = enumerate(messages[place].get("calls", []))
        if named := [index for index, call in calls if call.get("id", "") == grounds.get("call")]:
            return Breach(message=place, evidence=evidence, calls=named)
    if at is None or at not in range(len(messages)):
        return Breach(evidence=evidence)
    return Breach(message=at, evidence=evidence, calls=_quoted_calls(messages[at], evidence))


def changes_in(messages: Sequence[Said], changes: Sequence[Change]) -> list[Changed]:
    shown = []
    for change in changes:
        line = Changed(path=spelled_path(change["path"]))
        for side in ("before", "after"):
            if side in change:
                line[side] = shorten(json.dumps(change[side], ensure_ascii=False), _LONGEST_VALUE)
        if change.get("turn") in range(len(messages)):
            line["turn"] = messages[change["turn"]].get("turn", 0)
        shown.append(line)
    return shown


def _quoted_calls(said: Said, evidence: str) -> list[int]:
    """The calls that share most words with the evidence, which may quote one in another notation."""
    calls, quoted = said.get("calls", []), _words(evidence)
    if not evidence:
        return [] if said["content"] else list(range(len(calls)))

    def likeness(call: Call) -> int:
        own = _words(f"{call['name']} {call['arguments']}")
        is_quoted = call["name"] in evidence or (quoted <= own and evidence not in said["content"])
        return len(own & quoted) if is_quoted else 0

    scores = list(map(likeness, calls))
    return [index for index, score in enumerate(scores) if score and score == max(scores)]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
