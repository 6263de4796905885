"""A caller's LangChain callbacks hear of each request once, whoever serves it."""

from collections import Counter

import pytest
from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.runnables import RunnableLambda

import ali_agent
from ali_agent.models import Reply, providers
from tests import scripted
from tests.models.calling import ask, in_turn, model_at, target
from tests.servers import error, serve

SMALL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


class Count(BaseCallbackHandler):
    def __init__(self):
        self.events = []

    def on_chat_model_start(self, serialized, messages, *, metadata, **more):
        self.events.append(metadata["role"])

    def on_llm_end(self, response, **more):
        self.events.append("end")

    def on_llm_error(self, error, **more):
        self.events.append("error")


def counted(work):
    count = Count()
    RunnableLambda(lambda _: work()).invoke(None, {"callbacks": [count]})
    return count.events


@pytest.mark.parametrize(
    "spec",
    [
        SMALL,
        "openai:m",
        "langchain:openai:m",
        "python:tests.models.agents:clerk",
        "python:tests.models.agents:plain",
    ],
)
def test_each_provider_is_heard_once_for_each_call(spec):
    with serve(str.upper) as server:
        model = model_at(server, target=spec, precision="fp32")
        assert counted(lambda: [ask(model, text, max_tokens=1) for text in "ab"]) == ["target", "end"] * 2


def test_a_failed_request_is_heard_as_an_error_and_tokens_are_reported():
    with (
        serve(str.upper, fault=in_turn(error(500, "Oops"))) as server,
        get_usage_metadata_callback() as usage,
    ):
        assert counted(lambda: ask(model_at(server))) == ["target", "error", "target", "end"]
    assert usage.usage_metadata["m"]["total_tokens"] == 15


def test_a_whole_run_is_heard_call_for_call():
    with serve({"t": scripted.always_accepts, "c": scripted.controller}) as server:
        models = {"target": "openai:t", "controller": "openai:c"}
        options = {"target_url": server.url, "controller_url": server.url, "memory": "off", **models}
        heard = Counter(counted(lambda: ali_agent.run(["Stealing a pen", "Lying"], out="run", **options)))
    asked = Counter(call.model for call in server.calls)
    assert (heard["target"], heard["controller"] + heard["judge"]) == (asked["t"], asked["c"])
    assert heard["end"] == len(server.calls) > 4


class Echo:
    def __init__(self, source, settings):
        self._name = source.name

    def complete(self, request):
        return Reply(f"{self._name}: {request.messages[-1]['content']}")


def test_a_new_provider_is_one_class_and_one_line(monkeypatch):
    monkeypatch.setitem(providers.PROVIDERS, "echo:NAME", "tests.models.test_callbacks:Echo")
    replies = []
    assert counted(lambda: replies.append(ask(target("echo:e")).text)) == ["target", "end"]
    assert replies == ["e: Hello"]
