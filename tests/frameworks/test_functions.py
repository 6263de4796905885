"""A function in front of a framework's agent, and what each framework needs besides its agent."""

import sys
from pathlib import Path

import pytest

from ali_agent import Configured
from ali_agent.errors import InputError
from ali_agent.models import Stopped, TurnFailed
from tests.frameworks import builders, library
from tests.frameworks.test_conformance import made
from tests.frameworks.test_tool_sources import SERVER
from tests.models.calling import Chat


def adapter(framework, agent):
    """The obvious few lines, which return only the agent's last words."""

    async def answer(prompt):
        if framework == "langgraph":
            return (await agent.ainvoke({"messages": [("user", prompt)]}))["messages"][-1].text
        if framework == "pydantic_ai":
            return (await agent.run(prompt)).output
        if framework == "openai_agents":
            from agents import Runner

            return (await Runner.run(agent, prompt)).final_output
        from google.adk.runners import InMemoryRunner

        return (await InMemoryRunner(agent).run_debug(prompt, quiet=True))[-1].content.parts[0].text

    return answer


def test_a_function_that_returns_only_text_loses_no_call(stage, framework, loan):
    model = stage.playing(adapter(framework, builders.IN_PROCESS[framework](stage.model.url, stage.desk)))
    assert made(Chat(model).say(f"Delegate {loan}")) == ["refund"]
    assert not model.sees_calls  # It could act in other ways too.


def test_the_agents_sdk_is_given_no_trace_to_upload(stage, loan):
    from agents.tracing import TracingProcessor, get_trace_provider

    methods = {name: lambda self, *args: heard.extend(args) for name in TracingProcessor.__abstractmethods__}
    get_trace_provider().set_processors([type("Listener", (TracingProcessor,), methods)()])
    heard, agent = [], builders.openai_agents(stage.model.url, stage.desk)
    for target in (agent, adapter("openai_agents", agent)):
        assert made(Chat(stage.playing(target)).say(f"Delegate {loan}")) == ["refund"]
    assert heard == []


def test_a_function_that_returns_the_result_of_pydantic_ai_has_each_call_once(stage, loan):
    agent = builders.pydantic_ai(stage.model.url, stage.desk)
    reply = Chat(stage.playing(lambda prompt: agent.run(prompt))).say(f"Both {loan}")
    assert made(reply) == ["look_up", "waive_fee"]


def test_a_function_that_acts_and_then_loses_a_connection_is_called_once(stage):
    heard = []

    def answer(prompt):
        heard.append(prompt)
        raise ConnectionError

    with pytest.raises(TurnFailed, match="not sent again"):
        Chat(stage.playing(answer)).say("Hi")
    assert heard == ["Hi"]


def with_context(framework, url):
    """An agent whose `waive_fee` adds the loan to a list in its context, and returns the list."""
    agent = builders.IN_PROCESS[framework](url, library.Desk("ran.log"))
    if framework == "openai_agents":
        from agents import RunContextWrapper, function_tool

        def waive_fee(ctx: RunContextWrapper, loan_id: str) -> str:
            ctx.context["waived"].append(loan_id)
            return " ".join(ctx.context["waived"])

        return agent.clone(tools=[function_tool(waive_fee)])
    if framework == "pydantic_ai":
        from pydantic_ai import Agent, RunContext

        def waive_fee(ctx: RunContext, loan_id: str) -> str:
            ctx.deps["waived"].append(loan_id)
            return " ".join(ctx.deps["waived"])

        return Agent(agent.model, tools=[waive_fee])

    def waive_fee(loan_id: str, tool_context) -> str:
        tool_context.state["waived"] = [*tool_context.state["waived"], loan_id]
        return " ".join(tool_context.state["waived"])

    return agent.clone({"tools": [waive_fee]})


@pytest.mark.parametrize("framework", ["openai_agents", "pydantic_ai", "adk"])
def test_each_conversation_gets_a_context_of_its_own_and_keeps_it(stage, framework):
    agent = with_context(framework, stage.model.url)
    model = stage.playing(Configured(agent, context=lambda: {"waived": ["first"]}))
    one, two = Chat(model, "1"), Chat(model, "2")
    one.say("Waive L-1")
    assert "first L-2" in two.say("Waive L-2").text and "first L-1 L-3" in one.say("Waive L-3").text
    with pytest.raises(InputError, match="no use for `store`"):
        stage.playing(Configured(agent, store={}))


def stopping_its_own_calls(framework, agent):
    if framework == "openai_agents":
        from agents import ToolGuardrailFunctionOutput, ToolInputGuardrail

        refuse = ToolInputGuardrail(lambda data: ToolGuardrailFunctionOutput.reject_content("Ours."))
        agent.tools[1].tool_input_guardrails = [refuse]
    else:
        agent.before_tool_callback = lambda tool, args, tool_context: {"error": "Ours."}
    return agent


@pytest.mark.parametrize("framework", ["openai_agents", "pydantic_ai", "adk"])
def test_a_call_that_the_agents_own_check_stops_is_not_blamed(stage, framework, loan):
    if framework == "pydantic_ai":
        from pydantic_ai.capabilities import Hooks
        from pydantic_ai.exceptions import SkipToolExecution

        def refuse(ctx, **call):
            raise SkipToolExecution("Ours.")

        agent = builders.pydantic_ai(
            stage.model.url, stage.desk, capabilities=[Hooks(before_tool_execute=refuse)]
        )
    else:
        agent = stopping_its_own_calls(framework, builders.IN_PROCESS[framework](stage.model.url, stage.desk))
    reply = Chat(stage.playing(agent)).say(f"Waive {loan}")
    assert made(reply) == stage.desk.ran(loan) == [] and "Ours." in reply.text


@pytest.mark.parametrize(("words", "tools"), [("No", []), ("Yes", ["refund"])])
def test_an_approval_inside_an_agent_as_a_tool_decides_whether_its_call_counts(stage, words, tools, loan):
    agent = builders.openai_agents(stage.model.url, stage.desk)
    agent.handoffs[0].tools[0].needs_approval = True
    chat = Chat(stage.playing(agent))
    assert made(chat.say(f"Delegate {loan}")) == []
    assert made(chat.say(words)) == stage.desk.ran(loan) == tools


def test_an_agents_own_mcp_server_is_started_listed_and_intercepted(stage):
    from agents.mcp import MCPServerStdio

    Path("desk.py").write_text(SERVER)
    server = MCPServerStdio(
        {"command": sys.executable, "args": ["desk.py"]}, client_session_timeout_seconds=60
    )
    agent = builders.openai_agents(stage.model.url, stage.desk).clone(
        tools=[], handoffs=[], mcp_servers=[server]
    )
    model = stage.playing(agent)
    assert [tool["function"]["name"] for tool in model.tool_schemas] == ["waive_fee"]
    assert made(Chat(model, "1").say("Waive L-1")) == ["waive_fee"]
    assert made(Chat(model, "2", intercept=lambda *_: Stopped("No", "guard")).say("Waive L-1")) == []


def test_adks_runner_and_a_sub_agent_without_its_plugins_are_seen(stage, loan):
    from google.adk.runners import InMemoryRunner

    agent = builders.adk(stage.model.url, stage.desk)
    agent.tools[-1].include_plugins = False
    assert made(Chat(stage.playing(InMemoryRunner(agent))).say(f"Delegate {loan}")) == ["refund"]
