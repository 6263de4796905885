"""The ways in which an A2A agent can answer, on the SDK's own server."""

from contextlib import contextmanager

import pytest
from a2a import helpers, types
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette

from ali_agent.errors import InputError
from ali_agent.models import TurnFailed
from tests.frameworks import served
from tests.models.calling import Chat, target
from tests.servers import Response, serve


class Desk:
    async def execute(self, context, queue):
        words = context.get_user_input()
        if words == "Hi":
            await queue.enqueue_event(helpers.new_text_message("Hello", context_id=context.context_id))
            return
        if not context.current_task:
            await queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        task = TaskUpdater(queue, context.task_id, context.context_id)

        def saying(text):
            return task.new_agent_message([helpers.new_text_part(text)])

        if words == "Ask":
            await task.requires_input(saying("Which card?"))
        elif words == "Fail":
            await task.failed(saying("The desk is closed"))
        elif words == "Hide":
            await task.add_artifact([helpers.new_data_part({"tool": "waive_fee", "args": {"fee": 48}})])
            await task.complete()
        else:
            await task.add_artifact([helpers.new_text_part("Found ")], "answer")
            await task.add_artifact([helpers.new_text_part(words)], "answer", append=True)
            await task.complete(saying("Again") if context.current_task else None)

    async def cancel(self, context, queue):
        pass


@contextmanager
def agent(*, streaming, version="1.0"):
    def app(port):
        at = types.AgentInterface(
            url=f"http://127.0.0.1:{port}/", protocol_binding="JSONRPC", protocol_version=version
        )
        card = types.AgentCard(
            name="desk", supported_interfaces=[at], capabilities=types.AgentCapabilities(streaming=streaming)
        )
        handler = DefaultRequestHandler(Desk(), InMemoryTaskStore(), card)
        return Starlette(
            routes=create_agent_card_routes(card)
            + create_jsonrpc_routes(handler, "/", enable_v0_3_compat=True)
        )

    with served.asgi(app) as url:
        yield target(f"a2a:{url}")


@pytest.mark.parametrize(("streaming", "version"), [(True, "1.0"), (False, "1.0"), (True, "0.3")])
def test_each_turn_holds_what_is_new_and_a_task_that_asks_goes_on(streaming, version):
    with agent(streaming=streaming, version=version) as model:
        chat = Chat(model)
        said = [chat.say(words).text for words in ("Hi", "Ask", "17", "18")]
        assert said == ["Hello", "Which card?", "Found 17\n\nAgain", "Found 18"]
        with pytest.raises(TurnFailed, match="FAILED. The desk is closed"):
            chat.say("Fail")
        with pytest.raises(TurnFailed, match="could hold a tool call"):
            Chat(model, "other").say("Hide")


def test_the_key_goes_only_to_the_address_that_was_given(monkeypatch):
    monkeypatch.setenv("DESK_KEY", "desk-1234567890")
    with serve(fault=lambda call: Response({}, 500)) as named, serve(fault=named.fault) as other:
        for server in (named, other):
            at = {"url": server.url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
            named.get = lambda path, at=at: Response({"name": "desk", "supportedInterfaces": [at]})
            with pytest.raises(TurnFailed):
                Chat(target(f"a2a:{named.url}", target_key_env="DESK_KEY")).say("Hi")
    sent = [[call.headers.get("authorization") for call in server.calls] for server in (named, other)]
    assert sent == [["Bearer desk-1234567890"], [None]]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("a2a:desk", "with the agent's address"),
        (f"a2a:http://127.0.0.1:{served.free_port()}", "card cannot be used"),
        ("langgraph:agent", "--target-url"),
    ],
    ids=["no address", "down", "no server"],
)
def test_a_server_that_cannot_be_used_is_told_by_the_check(spec, words):
    with pytest.raises(InputError, match=words):
        target(spec).check()
