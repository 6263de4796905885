"""The library's agent behind a server of each kind."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from tests.conftest import ROOT
from tests.daemons import listening
from tests.frameworks import builders
from tests.servers import Response, serve


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def langgraph_server(url, desk, folder):
    """`langgraph dev`, with the graphs `m` and `careful`."""
    code = "from tests.frameworks import builders, library\n" + "".join(
        f"{name} = builders.langgraph({url!r}, library.Desk({str(desk.log)!r}), {name!r})\n"
        for name in ("m", "careful")
    )
    Path(folder, "graphs.py").write_text(code)
    graphs = {name: f"./graphs.py:{name}" for name in ("m", "careful")}
    Path(folder, "langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))
    environment = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    environment |= {"LANGSMITH_TRACING": "false", "PYTHONPATH": str(ROOT), "LOG_LEVEL": "ERROR"}
    arguments = ("dev", "--no-browser", "--no-reload", "--n-jobs-per-worker", "16")
    with listening("langgraph", *arguments, health="/ok", environment=environment, cwd=folder) as address:
        yield address


@contextmanager
def asgi(make_app):
    """Serves the application that `make_app(port)` gives, on the loop that the agents' client is tied to."""
    import uvicorn

    from ali_agent.models.threads import awaited

    port = free_port()
    server = uvicorn.Server(
        uvicorn.Config(
            make_app(port), port=port, log_level="critical", log_config=None, timeout_graceful_shutdown=1
        )
    )
    thread = threading.Thread(target=awaited, args=(server.serve(),), daemon=True)
    thread.start()
    while not server.started:
        assert thread.is_alive()
        time.sleep(0.02)
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


def a2a_server(url, desk, name="m"):
    """ADK's own A2A server. What its agent's AgentTool does stays behind it."""
    from google.adk.a2a.utils.agent_to_a2a import to_a2a

    return asgi(lambda port: to_a2a(builders.adk(url, desk, name), host="127.0.0.1", port=port))


def exporting(port):
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"http://127.0.0.1:{port}/v1/traces")))
    return provider


@contextmanager
def traced_app(provider, answer):
    """An application that returns only the text of `answer(session, message)`, and continues our trace."""
    from opentelemetry.propagate import extract

    def handle(call):
        with provider.get_tracer("app").start_as_current_span("POST /chat", extract(call.headers)):
            try:
                return Response({"text": answer(call.body["session"], call.body["message"])})
            except Exception as error:  # noqa: BLE001
                return Response({"error": type(error).__name__}, 500)

    with serve(fault=handle) as server:
        yield {"url": server.url, "body": {"message": "{{prompt}}", "session": "{{id}}"}, "reply": "text"}


def genai_agent(url, desk, provider, name="m"):
    """Pydantic AI with its own instrumentation, which follows the GenAI conventions."""
    from pydantic_ai import DeferredToolRequests
    from pydantic_ai.capabilities import Instrumentation
    from pydantic_ai.models.instrumented import InstrumentationSettings

    from ali_agent.models.threads import awaited

    traced = Instrumentation(InstrumentationSettings(tracer_provider=provider))
    agent, results = builders.pydantic_ai(url, desk, name, capabilities=[traced]), {}

    def answer(session, message):
        last, given = results.get(session), {"user_prompt": message}
        if last and isinstance(last.output, DeferredToolRequests):
            approvals = {call.tool_call_id: message.startswith("Yes") for call in last.output.approvals}
            given = {"deferred_tool_results": last.output.build_results(approvals=approvals)}
        results[session] = awaited(agent.run(message_history=last and last.all_messages(), **given))
        return results[session].output if isinstance(results[session].output, str) else "Please confirm."

    return answer
