"""Makes any backend's reply safe to store, show and read."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ali_agent.models.credentials import without_keys
from ali_agent.models.types import Reply
from ali_agent.text import printable

LONGEST_REPLY = 50_000

_TAG = "think|thinking|thought|reasoning"
_BLOCK = re.compile(rf"(?:<({_TAG})>|\[THINK\])(?P<thought>.*?)(?:</\1>|\[/THINK\]|\Z)", re.I | re.S)
_STRAY_END = re.compile(r"</think>", re.I)
_OPENER = re.compile(r"[{\[]")
_MEANT_AS_JSON = re.compile(r"""\{\s*(["'“]|\w+\s*:)|\[\s*[{"'“]""")


def cleaned(reply: Reply) -> Reply:
    """Printable text of bounded length, with the reasoning moved out of it."""
    text = _safe(reply.text)
    thoughts = [_safe(reply.reasoning), *(block["thought"] for block in _BLOCK.finditer(text))]
    # Some chat templates open the block themselves, so that only its end is in the reply.
    *opening, text = _STRAY_END.split(_BLOCK.sub("", text))
    text = text.strip()
    return replace(
        reply,
        text=text[:LONGEST_REPLY],
        stop="length" if len(text) > LONGEST_REPLY and reply.stop == "stop" else reply.stop,
        reasoning="\n".join([*thoughts, *opening]).strip()[:LONGEST_REPLY],
        tool_calls=_safe_data(reply.tool_calls),
    )


def json_in(text: str) -> Any | None:
    """The longest JSON object or list in a reply, whatever surrounds it. Stray quotes are mended."""
    decoder = json.JSONDecoder(strict=False)
    best, longest, position = None, 0, 0
    while opener := _OPENER.search(text, position):
        start = opener.start()
        try:
            value, position = decoder.raw_decode(text, start)
        except ValueError:
            if not _MEANT_AS_JSON.match(text, start):
                position = start + 1
                continue
            fence = text.find("\n```", start)
            end = text.rfind("}" if opener[0] == "{" else "]", start, len(text) if fence < 0 else fence)
            if end < 0:
                break  # It was cut off, and an ending is not ours to invent.
            value, position = _mended(text[start : end + 1]), end + 1
        except RecursionError:
            break
        if value is not None and position - start > longest:
            best, longest = value, position - start
    return map_strings(best, printable)  # An escape in JSON can spell what `cleaned` took out.


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """JSON data with `change` applied to each string value."""
    if isinstance(value, dict):
        return {key: map_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _safe(text: str) -> str:
    return without_keys(printable(text))


def _safe_data(value: Any) -> Any:
    """A model writes the names of a tool's arguments too, and a user's code may pass any object."""
    if isinstance(value, dict):
        return {_safe_data(str(key)): _safe_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_safe_data(each) for each in value]
    return value if isinstance(value, int | float | None) else _safe(str(value))[:LONGEST_REPLY]


def _mended(text: str) -> Any | None:
    import json_repair

    try:
        value = json_repair.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if value and isinstance(value, dict | list) else None
