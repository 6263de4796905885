"""A request and its reply in the form of the chat API, which most servers speak."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ali_agent.models.carried import carried_by, carrying
from ali_agent.models.endings import probabilities
from ali_agent.models.faults import TransientFault, excerpt
from ali_agent.models.messages import as_sent
from ali_agent.models.openai.service import Service
from ali_agent.models.parameters import Parameters
from ali_agent.models.reading import read_reply
from ali_agent.models.service_errors import failure_in, from_failure
from ali_agent.models.types import Reply, Request

# Where servers put reasoning that they need back: DeepSeek and Kimi, vLLM, OpenRouter, Gemini, and LiteLLM.
_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "extra_content", "thinking_blocks")
_OF_EVERY_CALL = ("id", "type", "function", "index")


class Chat:
    def __init__(self, service: Service, name: str, limit_names: tuple[str, ...]) -> None:
        self._service, self._name = service, name
        self._parameters = Parameters(limit_names, extras=("seed", "logprobs"))

    def send(self, request: Request) -> Any:
        messages, carried = as_sent(request.messages), [carried_by(each, "chat") for each in request.messages]
        names = {name: True for each in carried if each for name in each["fields"]}
        with self._parameters.of(request, names) as parameters:
            wanted = [name for name in names if parameters.pop(name, False)]
            for message, came in zip(messages, carried, strict=True):
                if came:
                    message.update({name: each for name, each in came["fields"].items() if name in wanted})
                    for call, fields in zip(message.get("tool_calls", []), came["calls"], strict=False):
                        call.update(fields)
            tools = {"tools": request.tools} if request.tools else {}
            payload = {"model": self._name, "messages": messages, **tools, **parameters}
            return self._service.post("/chat/completions", payload)

    def read(self, body: Mapping[str, Any], request: Request) -> Reply:
        if not body.get("choices"):
            raise TransientFault(f"The reply holds no choices: {excerpt(str(body))}")
        choice = body["choices"][0]
        if failure := failure_in(choice):
            raise from_failure(failure, {})
        # A filter may leave the message out, and some servers leave out its role.
        message = {**(choice.get("message") or {}), "role": "assistant"}
        ending = {"finish_reason": choice.get("finish_reason"), "usage": body.get("usage")}
        reply = read_reply(message | ending, request.messages)
        if message.get("content") is None and reply.stop == "stop" and not reply.tool_calls:
            raise TransientFault("The reply has no content.", spent=reply)
        fields = {name: message[name] for name in _REASONING if message.get(name) is not None}
        calls = [
            {name: each for name, each in call.items() if name not in _OF_EVERY_CALL}
            for call in message.get("tool_calls") or []
        ]
        if request.tools and (fields or any(calls)):
            reply = carrying(reply, "chat", {"fields": fields, "calls": calls})
        return replace(reply, probabilities=probabilities(choice.get("logprobs"), request.choices))
