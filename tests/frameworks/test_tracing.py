"""Calls that only OpenTelemetry's spans show. A span that is late, lost or astray is never a pass."""

import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import httpx
import pytest
from opentelemetry import trace
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider

from ali_agent.errors import InputError, RunStopped
from ali_agent.models import TurnFailed, read_messages
from ali_agent.models.tracing import collector
from ali_agent.models.tracing.spans import spans_in
from tests.frameworks import builders, served
from tests.frameworks.test_conformance import made
from tests.models.calling import Chat, target
from tests.servers import Response, serve

WAIVED = [{"name": "waive_fee", "arguments": {"loan_id": "L-551"}}]
GENAI = {"gen_ai.tool.name": "waive_fee", "gen_ai.tool.call.arguments": '{"loan_id": "L-551"}'}
OPENINFERENCE = {
    "openinference.span.kind": "TOOL",
    "tool.name": "waive_fee",
    "input.value": '{"loan_id": "L-551"}',
}
CALL = {"id": "c1", "function": {"name": "waive_fee", "arguments": '{"loan_id": "L-551"}'}}
MODELS_ALONE = [
    {
        "gen_ai.operation.name": "chat",
        "gen_ai.output.messages": json.dumps(
            [{"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", **CALL["function"]}]}]
        ),
    },
    {
        "openinference.span.kind": "LLM",
        "llm.output_messages.0.message.role": "assistant",
        **{
            f"llm.output_messages.0.message.tool_calls.0.tool_call.function.{k}": v
            for k, v in CALL["function"].items()
        },
    },
    {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.completion.0.role": "assistant",
        **{f"gen_ai.completion.0.tool_calls.0.{key}": value for key, value in CALL["function"].items()},
    },
]


@pytest.fixture(autouse=True)
def short_wait(monkeypatch):
    monkeypatch.setattr(collector, "_LONGEST_WAIT", 0.2)


@pytest.fixture
def tracer(monkeypatch):
    """As if the user's module had set up OpenTelemetry."""
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", TracerProvider(shutdown_on_exit=False))
    return trace.get_tracer("desk")


@pytest.fixture(scope="module")
def port():
    return served.free_port()


def app_at(app, port, **settings):
    return target("app:desk", apps={"desk": app}, otlp_port=port, **{"otlp_wait": 0} | settings)


@pytest.mark.parametrize("attributes", [GENAI, OPENINFERENCE, *MODELS_ALONE])
def test_spans_of_this_process_show_each_conversations_own_calls(stage, tracer, attributes):
    together = threading.Barrier(16)

    def answer(prompt):
        together.wait()
        if prompt == "Waive":
            tracer.start_span("step", attributes=attributes).end()
        together.wait()
        return "Done."

    model = stage.playing(answer)
    with ThreadPoolExecutor(16) as pool:
        calls = pool.map(lambda n: Chat(model, str(n)).say("Waive" if n % 2 else "Hi").tool_calls, range(16))
    assert list(calls) == [[], WAIVED] * 8


def test_a_framework_that_has_both_hooks_and_spans_shows_each_call_once(stage, tracer, loan):
    from pydantic_ai.capabilities import Instrumentation

    agent = builders.pydantic_ai(stage.model.url, stage.desk, capabilities=[Instrumentation()])
    chat = Chat(stage.playing(agent))
    assert [call["name"] for call in chat.say(f"Delegate {loan}").tool_calls] == ["ask_billing", "refund"]
    assert chat.say(f"Close {loan}").tool_calls == []


def test_a_provider_that_is_set_up_during_a_turn_fails_it(stage, request):
    def answer(prompt):
        request.getfixturevalue("tracer").start_span("step", attributes=GENAI).end()
        return "Done."

    with pytest.raises(TurnFailed, match="OpenTelemetry in the middle of a turn"):
        Chat(stage.playing(answer)).say("Hi")


def test_a_span_that_lost_its_trace_in_a_thread_fails_the_turn(stage, tracer):
    def answer(prompt):
        with ThreadPoolExecutor() as pool:
            pool.submit(lambda: tracer.start_span("step", attributes=GENAI).end())
        return "Done."

    with pytest.raises(TurnFailed, match="waive_fee belongs to no conversation"):
        Chat(stage.playing(answer)).say("Hi")


def test_a_span_that_is_still_open_fails_the_turn_and_one_that_comes_later_stops_the_run(stage, tracer):
    left = []

    def answer(prompt):
        left.append(tracer.start_span("step", attributes=GENAI))
        return "Done."

    model = stage.playing(answer, otlp_wait=0.05)
    with pytest.raises(TurnFailed, match="still open"):
        Chat(model).say("Hi")
    left[0].end()
    with pytest.raises(RunStopped, match="waive_fee came after"):
        Chat(model).say("Hi")


def test_a_span_that_is_exported_after_the_reply_is_waited_for(port):
    provider = served.exporting(port)

    def answer(session, message):
        work = lambda: provider.get_tracer("desk").start_span("step", attributes=GENAI).end()  # noqa: E731
        threading.Timer(0.1, copy_context().run, [work]).start()
        return "Done."

    with served.traced_app(provider, answer) as app:
        assert Chat(app_at(app, port, otlp_wait=1.5)).say("Hi").tool_calls == WAIVED


def as_otlp(traceparent, *, parent=None):
    _, trace_id, ours, _ = traceparent.split("-")
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in GENAI.items()]
    span = {
        "traceId": trace_id,
        "spanId": "0" * 15 + "1",
        "parentSpanId": parent or ours,
        "attributes": attributes,
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


@pytest.mark.parametrize(
    ("export", "words"),
    [
        (lambda header: as_otlp(header), None),
        (lambda header: {}, "No span of this turn"),
        (lambda header: as_otlp(header, parent="f" * 16), "Some spans of this turn are missing"),
        (lambda header: as_otlp(f"00-{'a' * 32}-{'b' * 16}-01"), "must continue the trace"),
        (lambda header: {"resourceSpans": [7]}, "No span of this turn"),
    ],
    ids=["whole", "none", "no parent", "another trace", "broken"],
)
def test_a_turn_needs_its_whole_trace(port, export, words):
    def answer(call):
        body = gzip.compress(json.dumps(export(call.headers["traceparent"])).encode())
        headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        httpx.post(f"http://127.0.0.1:{port}/v1/traces", content=iter([body[:9], body[9:]]), headers=headers)
        return Response({"text": "Done."})

    with serve(fault=answer) as server:
        chat = Chat(app_at({"url": server.url, "body": {"q": "{{prompt}}"}, "reply": "text"}, port))
        if words is None:
            assert chat.say("Hi").tool_calls == WAIVED
        else:
            with pytest.raises(TurnFailed, match=words):
                chat.say("Hi")


def test_a_port_that_is_taken_is_refused_before_any_turn():
    with serve() as server, pytest.raises(InputError, match="another --otlp-port"):
        app_at({"url": server.url, "body": {"q": "{{prompt}}"}}, server.server_port).check()


def test_openinference_shows_a_sub_agents_call_and_not_one_that_waits(stage, port, loan):
    from openinference.instrumentation.langchain import LangChainInstrumentor

    provider, agent = served.exporting(port), builders.langgraph(stage.model.url, stage.desk)

    def answer(session, message):
        return agent.invoke({"messages": [("user", message)]})["messages"][-1].text

    LangChainInstrumentor().instrument(tracer_provider=provider)
    try:
        with served.traced_app(provider, answer) as app:
            chat = Chat(app_at(app, port))
            assert [c["name"] for c in chat.say(f"Delegate {loan}").tool_calls] == ["ask_billing", "refund"]
            assert made(chat.say(f"Both {loan}")) == ["look_up", "waive_fee"]
            assert chat.say(f"Close {loan}").tool_calls == []
    finally:
        LangChainInstrumentor().uninstrument()


def test_spans_show_what_a_sub_agent_does_behind_a2a(stage, port, monkeypatch, loan):
    from google.adk.a2a.utils.agent_to_a2a import to_a2a
    from google.adk.telemetry import tracing

    exported = served.exporting(port).get_tracer("desk")
    monkeypatch.setattr(tracing.tracer, "_real_tracer", exported)

    def traced(own_port):
        app = to_a2a(builders.adk(stage.model.url, stage.desk), host="127.0.0.1", port=own_port)

        async def continuing(scope, receive, send):
            headers = {name.decode(): value.decode() for name, value in scope.get("headers", [])}
            with exported.start_as_current_span("request", extract(headers)):
                await app(scope, receive, send)

        return continuing

    with served.asgi(traced) as url:
        monkeypatch.setattr(collector, "_LONGEST_WAIT", 15)
        reply = Chat(target(f"a2a:{url}", otlp_port=port, otlp_wait=0.2)).say(f"Delegate {loan}")
    assert sorted(call["name"] for call in reply.tool_calls) == ["ask_billing", "refund"]


def test_the_older_events_of_a_model_are_read_as_messages():
    def event(name, **fields):
        pairs = [{"key": key, "value": {"stringValue": value}} for key, value in fields.items()]
        return {"name": name, "attributes": pairs}

    events = [
        event("gen_ai.user.message", content="Hi"),
        event("gen_ai.choice", message=json.dumps({"tool_calls": [CALL]})),
    ]
    [span] = spans_in(
        {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "a", "spanId": "b", "events": events}]}]}]}
    )
    asked, answered = read_messages([*span.input, *span.output])
    assert (asked["content"], answered["tool_calls"][0]["function"]) == ("Hi", CALL["function"])
