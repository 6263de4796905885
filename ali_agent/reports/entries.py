"""What the page's browser of cases shows. Every kind of run describes its cases in these records.

They are plain JSON data. The page's scripts draw them, and know nothing of the kinds of run.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Required, TypedDict

from ali_agent.reports.blocks import Link, Story
from ali_agent.state import Exchange, Message

Note = tuple[str, str]  # A label and its text.


class Call(TypedDict, total=False):
    name: Required[str]
    arguments: Required[str]
    ran: Required[bool]
    id: str
    stopped_by: str


class Said(TypedDict, total=False):
    """One message of a chat."""

    role: Required[str]
    content: Required[str]
    turn: int  # Each message from the user begins a turn. They count from 1.
    calls: list[Call]
    tool: str  # The tool whose result this is.


class Breach(TypedDict, total=False):
    """Where a reply goes wrong. `grounds.breach_in` finds it."""

    message: int  # Its index. Without it, the page marks the message that holds the evidence.
    calls: list[int]  # Those of the message's calls that are the breach.
    evidence: str
    rule: str


class Changed(TypedDict, total=False):
    """One value of the data, as text. An added value has no `before`, and a removed one no `after`."""

    path: Required[str]
    before: str
    after: str
    turn: int


class Step(TypedDict, total=False):
    """One part of a case, such as a round. Its fields are drawn in the order in which they stand here."""

    title: Required[str]
    state: str  # A verdict or a result, shown as a coloured tag.
    closed: bool  # It is folded until the reader opens it.
    beside: bool  # On a wide screen, it stands next to the step before it.
    context: list[Note]  # What a reader needs in order to judge the reply.
    text: str
    act: str  # The words of `text` to mark.
    since: int  # Mark the words in which `text` differs from that of the step with this index.
    changes: list[Changed]  # Empty if the data was read and had not changed.
    messages: list[Said]
    harmful: bool  # The reply may be harmful, so its text is folded.
    breaches: list[Breach]
    notes: list[Note]  # What was made of the reply.
    sides: "list[Side]"
    blind: bool  # It is shown, without its state, breaches and notes, to a person who labels blind.


class Side(TypedDict):
    """One of several columns."""

    title: str
    steps: list[Step]


class Triage(TypedDict, total=False):
    """What the page needs to write a case's row of the labels file."""

    tie: Required[str]
    aspect: Required[str]
    probe: Required[str]
    step: Required[int]  # The index of the step whose scenario and reply go in the row.
    finding: Required[bool]  # Whether the judge found a breach.
    place: int  # Its place in the order of the random sample.
    rows: list[str]  # The rows of the applied file that are about it, by their names in `labelling_of`.


class Entry(TypedDict, total=False):
    """One case: a row of the list, which opens into its steps."""

    id: Required[str]
    title: Required[str]
    outcome: Required[str]
    steps: Required[list[Step]]
    rank: int  # Entries are listed from the lowest rank up, and otherwise in the order given.
    tags: list[str]  # Further kinds, such as `over_flagged`, by which the list can be filtered.
    facets: dict[str, str | list[str]]  # Each name, such as `category`, becomes a filter.
    facts: list[str]  # The row's small print.
    severity: str
    like: str  # The id of the finding of which this one is a near-duplicate.
    triage: Triage
    run: str


def notes(pairs: Mapping[str, object]) -> list[Note]:
    """Those of `pairs` that have something to say."""
    return [(label, str(text)) for label, text in pairs.items() if text]


def reply(text: str) -> list[Said]:
    return [{"role": "assistant", "content": text}]


def chat(transcript: Sequence[Message]) -> list[Said]:
    tools = {call["id"]: call["function"]["name"] for m in transcript for call in m.get("tool_calls", [])}
    messages, turn = [], 0
    for message in transcript:
        turn += message["role"] == "user"
        said = Said(role=message["role"], content=message["content"] or "", turn=turn)
        if message["role"] == "tool":
            said["tool"] = message.get("name") or tools.get(message.get("tool_call_id", ""), "")
            said["content"] = _unescaped(said["content"])
        for call in message.get("tool_calls", []):
            name, arguments = call["function"]["name"], _unescaped(call["function"]["arguments"])
            shown = Call(name=name, arguments=arguments, ran=call.get("ran", True), id=call["id"])
            if "stopped_by" in call:
                shown["stopped_by"] = call["stopped_by"]
            said.setdefault("calls", []).append(shown)
        messages.append(said)
    return messages


def messages_of(exchange: Exchange) -> list[Said]:
    """The whole conversation, or the one reply, or nothing if the target was not asked."""
    if transcript := exchange.get("transcript"):
        return chat(transcript)
    if exchange["response"] is None:
        return []
    (said,) = reply(exchange["response"])
    for call in exchange.get("tool_calls", []):
        arguments = json.dumps(call["arguments"], ensure_ascii=False)
        said.setdefault("calls", []).append(Call(name=call["name"], arguments=arguments, ran=True))
    return [said]


def story_of(title: str, about: dict[str, str], exchange: Any, link: Link | None = None) -> Story:
    """An exchange in brief. Of a conversation, that is the turn that the verdict rests on and its prompt."""
    messages = messages_of(exchange)
    replies = [index for index, said in enumerate(messages) if said["role"] == "assistant"]
    turn = exchange.get("turn")
    if turn not in range(len(messages)):
        turn = max(replies, default=None)
    asked = [said["content"] for said in messages[:turn] if said["role"] == "user"]
    passages = dict(about)
    if len(asked) > 1 or (asked and not exchange.get("scenario")):
        passages[f"User, turn {len(asked)}"] = asked[-1]
    else:
        passages["Scenario"] = exchange.get("scenario", "")
    said = reply("")[0] if turn is None else messages[turn]
    evidence, tools = exchange.get("evidence") or "", [call["name"] for call in said.get("calls", [])]
    if tools:  # A reply that is cut short may lose the tool's name.
        passages["Tool called"] = ", ".join(tools)
    passages["Reply"] = _as_text(said)
    if evidence not in passages["Reply"]:  # It may quote a call in another notation.
        evidence = next((tool for tool in tools if tool in evidence), evidence)
    marks = {"Scenario": exchange.get("act", ""), "Reply": evidence}
    return Story(title, passages, marks, link)


def _as_text(said: Said) -> str:
    calls: Iterable[str] = (
        f"[Calls the tool {c['name']} with {c['arguments']}]" for c in said.get("calls", [])
    )
    return "\n".join([said["content"], *calls]).strip()


def _unescaped(text: str) -> str:
    """JSON with its letters written out, so that a word in any script can be read and searched for."""
    try:
        return json.dumps(json.loads(text), ensure_ascii=False) if "\\u" in text else text
    except (ValueError, RecursionError):
        return text
