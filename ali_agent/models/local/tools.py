"""The forms in which we show a local model its calls, where its chat template cannot."""

import json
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


def form_for(added_tokens: Sequence[str]) -> CallForm:
    """The form whose opener the model has a token for."""
    return next((form for form in _FORMS if form.opener in added_tokens), HERMES)


def arguments_of(written: Any) -> dict[str, Any]:
    """A call's arguments as an object, whether they were written as one or as JSON text."""
    value = json_in(written) if isinstance(written, str) else written
    return value if isinstance(value, dict) else {}
