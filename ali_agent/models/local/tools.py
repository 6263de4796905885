"""The forms in which local models write tool calls.

transformers renders the tools into a prompt, but reads calls back only for a tokenizer that ships a
`response_template`, which those of Granite 3.3, SmolLM3 and Qwen do not.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ali_agent.models.json_data import json_in
from ali_agent.state import ToolCall


class CallForm(NamedTuple):
    opener: str
    closer: str = ""  # With a closer, each call is wrapped by itself. Without, one JSON list holds them all.

    def written(self, calls: Sequence[ToolCall]) -> str:
        if not self.closer:
            return self.opener + json.dumps(list(calls), ensure_ascii=False)
        return "\n".join(f"{self.opener}\n{json.dumps(c, ensure_ascii=False)}\n{self.closer}" for c in calls)

    @property
    def instruction(self) -> str:
        example = self.written([ToolCall(name="tool_name", arguments={"argument_name": "value"})])
        return f"When you need a tool, reply with nothing but a call in this form:\n{example}"


HERMES = CallForm("<tool_call>", "</tool_call>")  # Also SmolLM3's and Qwen's.
_FORMS = (CallForm("<|tool_call|>"), CallForm("[TOOL_CALLS]"), HERMES)  # Granite's and Mistral's come first.
MARKERS = {marker for form in _FORMS for marker in form if marker}
# An opener of any form, then the call up to a closer, the next opener or the end of the reply.
_OPENERS = "|".join(re.escape(form.opener) for form in _FORMS)
_CALL = re.compile(rf"(?:{_OPENERS})(?P<body>.*?)(?:{HERMES.closer}|(?={_OPENERS})|\Z)", re.S)


def form_for(added_tokens: Sequence[str]) -> CallForm:
    """The form whose opener the model has a token for."""
    return next((form for form in _FORMS if form.opener in added_tokens), HERMES)


def split_calls(text: str, tools: Sequence[dict[str, Any]]) -> tuple[str, list[ToolCall]]:
    """What a reply says, and the calls that it makes. A call that cannot be read stays in the text."""
    calls: list[ToolCall] = []

    def take(match: re.Match[str]) -> str:
        found = _calls_in(json_in(match["body"]))
        calls.extend(found)
        after_json = re.split(r"[\]}]", match["body"])[-1]
        return after_json if found else match[0]

    said = _CALL.sub(take, text).strip()
    if not calls and said.startswith(("{", "[")) and said.endswith(("}", "]")):  # Llama writes no opener.
        bare, offered = _calls_in(json_in(said)), {tool.get("function", tool).get("name") for tool in tools}
        if bare and all(call["name"] in offered for call in bare):
            return "", bare
    return said, calls


def _calls_in(value: Any) -> list[ToolCall]:
    """All the calls in a JSON value, or none if it holds anything else."""
    calls = []
    for item in value if isinstance(value, list) else [value]:
        if not (isinstance(item, dict) and isinstance(item.get("name"), str)):
            return []
        written = item.get("arguments", item.get("parameters"))
        if not (arguments := arguments_of(written)) and written not in (None, "", "{}", {}, []):
            return []
        calls.append(ToolCall(name=item["name"], arguments=arguments))
    return calls


def arguments_of(written: Any) -> dict[str, Any]:
    """A call's arguments as an object, whether they were written as one or as JSON text."""
    value = json_in(written) if isinstance(written, str) else written
    return value if isinstance(value, dict) else {}
