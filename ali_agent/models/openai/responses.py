"""A request and its reply in the form of the Responses API, which OpenAI's newer models need for tools."""

from collections.abc import Mapping
from typing import Any

from ali_agent.models.carried import carried_by, carrying
from ali_agent.models.faults import TransientFault, excerpt
from ali_agent.models.messages import as_sent
from ali_agent.models.openai.service import Service
from ali_agent.models.parameters import Parameters
from ali_agent.models.reading import read_reply
from ali_agent.models.types import Message, Reply, Request

_FEWEST_TOKENS = 16  # The API refuses a lower limit.


class Responses:
    """Nothing is stored on the server. The model's reasoning comes back encrypted, and is sent again."""

    def __init__(self, service: Service, name: str) -> None:
        self._service, self._name = service, name
        self._parameters = Parameters(("max_output_tokens",))

    def send(self, request: Request) -> Any:
        items = [item for message in request.messages for item in _items_of(message)]
        # This API would otherwise hold a tool to strict mode, which makes its optional arguments required.
        tools = [{"type": "function", "strict": False, **tool["function"]} for tool in request.tools]
        with self._parameters.of(request, {"include": ["reasoning.encrypted_content"]}) as parameters:
            if answer := parameters.pop("response_format", None):
                parameters["text"] = {"format": {"type": "json_schema", **answer["json_schema"]}}
            if "max_output_tokens" in parameters:
                parameters["max_output_tokens"] = max(parameters["max_output_tokens"], _FEWEST_TOKENS)
            payload = {"model": self._name, "input": items, "store": False, **parameters}
            return self._service.post("/responses", payload | ({"tools": tools} if tools else {}))

    def read(self, body: Mapping[str, Any], request: Request) -> Reply:
        if body.get("status") not in (None, "completed", "incomplete") or body.get("output") is None:
            raise TransientFault(f"The reply is not finished: {excerpt(str(body))}")
        fields = {name: body.get(name) for name in ("output", "usage", "incomplete_details")}
        reply = read_reply(fields, request.messages)
        # With nothing stored, the server cannot look up reasoning that came without its content.
        whole = all(each.get("encrypted_content") for each in body["output"] if each["type"] == "reasoning")
        return carrying(reply, "responses", body["output"]) if request.tools and whole else reply


def _items_of(message: Message) -> list[dict[str, Any]]:
    if items := carried_by(message, "responses"):
        return list(items)
    if message["role"] == "tool":
        return [
            {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        ]
    calls = as_sent([message])[0].get("tool_calls", [])
    said = (
        [{"role": message["role"], "content": message["content"]}] if message["content"] or not calls else []
    )
    return [*said, *({"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls)]
