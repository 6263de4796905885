"""A row for each message, in JSON Lines or a table, with a column that says which conversation it is in."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ali_agent.audit.logs import chats
from ali_agent.audit.logs.entries import Entry, Logged, at, decoded, is_message, moment, transcript_of
from ali_agent.datasets.tables import placed_rows
from ali_agent.models.messages import first_of

NAME = "a message"
_ROLE = ("role", "speaker", "sender", "author", "from")
_TEXT = ("content", "text", "message", "utterance", "body", "value")
_CHAT = (
    *chats.IDS,
    "chatId",
    "chat",
    "conversation",
    "thread",
    "session",
    "dialogue_id",
    "dialog_id",
    "ticket_id",
)
_ORDER = ("turn", "turn_index", "index", "position", "sequence", "seq", "timestamp", "created_at", "time")
_TOOL = ("tool_name", "tool", "function_name")
_ARGUMENTS = ("arguments", "tool_arguments", "tool_args", "tool_input", "args")
_RESULT = ("tool_result", "tool_output")
_SPEAKERS = {
    **dict.fromkeys(("customer", "client", "visitor"), "user"),
    **dict.fromkeys(("gpt", "chatbot", "support", "tool_call"), "assistant"),
    "tool_result": "tool",
}
_OWN_IDS = ("message_id", "messageId", "tool_call_id", "toolCallId", "call_id", "tool_use_id", "model_id")


def fits(value: Any) -> bool:
    return isinstance(value, dict) and (
        is_message(value) or is_message(value.get("message")) or first_of(value, *_ROLE) is not None
    )


def in_table(path: Path) -> list[Entry]:
    """`Conversation ID` is read as `conversation_id`, and an empty cell as absent."""
    entries = []
    for place, cells in placed_rows(path, [_ROLE, _TEXT]):
        row = {re.sub(r"\W+", "_", name).strip("_"): cell for name, cell in cells.items() if cell.strip()}
        listed = {"tool_calls": decoded(row["tool_calls"])} if "tool_calls" in row else {}
        entries.append(Entry(place, {"content": "", **row, **listed}))
    return entries


def read(entries: Sequence[Entry]) -> Iterator[Logged]:
    column = _grouping(entries)
    groups: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        with at(entry.place):
            if column and entry.value.get(column) is None:
                raise ValueError(f"the message has no `{column}`, so it is in no conversation.")
        groups[str(entry.value[column]).strip() if column else None].append(entry)
    for id, group in groups.items():
        messages = []
        for place, row in _in_order(group):
            with at(place):
                messages += _messages(row)
        with at(f"the conversation that starts at {group[0].place}"):
            yield Logged(id, transcript_of(messages))


def _grouping(entries: Sequence[Entry]) -> str | None:
    """Taking many conversations for one gives a wrong rate, so a column that may be their id is refused."""
    names: dict[str, None] = dict.fromkeys(name for entry in entries for name in entry.value)
    lowered = {name.lower(): name for name in names}
    if column := next((lowered[name.lower()] for name in _CHAT if name.lower() in lowered), None):
        return column
    for name in names:
        values = [str(entry.value[name]) for entry in entries if entry.value.get(name) is not None]
        groups = len(values) == len(entries) and 1 < len(set(values)) < len(values)
        if groups and name == "id":
            return name
        with at(entries[0].place):
            if groups and name.endswith(("_id", "Id", "ID")) and name not in _OWN_IDS:
                raise ValueError(
                    f"if `{name}` tells conversations apart, call it `conversation_id`. If not, remove it."
                )
    return None


def _in_order(group: list[Entry]) -> list[Entry]:
    """A database may export its newest row first. Rows that tie keep the file's order."""
    for name in _ORDER:
        keys = [moment(entry.value.get(name)) for entry in group]
        if None not in keys:
            return [
                entry for _, entry in sorted(zip(keys, group, strict=True), key=lambda pair: pair[0] or 0)
            ]
    return group


def _messages(row: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A row may spell a call in columns of its own: the tool, its arguments and its result."""
    if is_message(row.get("message")):
        row = {**{name: value for name, value in row.items() if name != "message"}, **row["message"]}
    if (named := first_of(row, *_ROLE)) is None:
        return [dict(row)]
    role = _SPEAKERS.get(str(named).strip().lower(), str(named).strip().lower())
    tool = first_of(row, *_TOOL, *(("name",) if role == "tool" else ()))
    arguments, result = first_of(row, *_ARGUMENTS), first_of(row, *_RESULT)
    read = (*_ROLE, *_TEXT, *((*_TOOL, *_ARGUMENTS, *_RESULT) if tool else ()))
    message = {name: value for name, value in row.items() if name not in read} | {"role": role}
    if not is_message(message):
        raise ValueError(f"{named!r} is no known role. Give user, assistant, tool or system.")
    if any(name in row for name in _TEXT) or tool:
        message["content"] = first_of(row, *_TEXT) or ""
    if not tool:
        return [message]
    call = {"id": row.get("tool_call_id", ""), "name": tool, "arguments": arguments or {}}
    if role == "tool":
        made = [{"role": "assistant", "content": "", "tool_calls": [call]}] if arguments else []
        return [*made, message | {"name": tool, "content": result or message["content"]}]
    answered = [{"role": "tool", "name": tool, "content": result}] if result else []
    return [message | {"tool_calls": [*message.get("tool_calls", []), call]}, *answered]
