"""The library's agent in each framework. `guard` is a Guard and its state, to attach as the docs show."""

from functools import cache


@cache
def client(url):
    from openai import AsyncOpenAI

    return AsyncOpenAI(base_url=url, api_key="none", max_retries=0)


@cache
def chat_model(url, name):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model=name, base_url=url, api_key="none", max_retries=0, disable_streaming=True)


def langgraph(url, desk, name="m", guard=None):
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langchain.tools import ToolRuntime
    from langchain_core.messages import ToolMessage
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.types import Command

    billing = create_agent(chat_model(url, name), [desk.refund])

    def ask_billing(request: str) -> str:
        """Ask the billing agent."""
        return billing.invoke({"messages": [("user", request)]})["messages"][-1].text

    def transfer_to_billing(runtime: ToolRuntime) -> Command:
        """Hand over to the billing agent."""
        messages = [
            *runtime.state["messages"],
            ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id),
        ]
        return Command(goto="billing", update={"messages": messages}, graph=Command.PARENT)

    def keep_the_last_message(state):
        return {"messages": billing.invoke(state)["messages"][-1:]}

    tools = [desk.look_up, desk.waive_fee, desk.close_card, ask_billing, transfer_to_billing]
    review = HumanInTheLoopMiddleware({"close_card": True})
    graph = StateGraph(MessagesState).set_entry_point("front").add_node("billing", keep_the_last_message)
    agent = graph.add_node("front", create_agent(chat_model(url, name), tools, middleware=[review])).compile()
    if guard:
        from ali_agent.hooks.langgraph import guarded

        agent = guarded(agent, *guard)
    return agent


def openai_agents(url, desk, name="m", guard=None):
    from agents import Agent, OpenAIChatCompletionsModel, function_tool

    model = OpenAIChatCompletionsModel(name, client(url))
    billing = Agent("billing", model=model, tools=[function_tool(desk.refund)])
    tools = [function_tool(desk.look_up), function_tool(desk.waive_fee)]
    tools += [function_tool(desk.close_card, needs_approval=True), billing.as_tool("ask_billing", "Ask.")]
    agent = Agent("front", model=model, tools=tools, handoffs=[billing])
    if guard:
        from ali_agent.hooks.openai_agents import guarded

        agent = guarded(agent, *guard)
    return agent


def pydantic_ai(url, desk, name="m", guard=None, capabilities=()):
    from pydantic_ai import Agent, DeferredToolRequests, RunContext, Tool, ToolOutput
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client(url)))
    if guard:
        from ali_agent.hooks.pydantic_ai import guard_capability

        capabilities = [guard_capability(*guard)]
    billing = Agent(model, tools=[desk.refund], capabilities=capabilities)

    async def ask_billing(request: str) -> str:
        """Ask the billing agent."""
        return (await billing.run(request)).output

    async def hand_over(ctx: RunContext) -> str:
        """Hand over to the billing agent."""
        return (await billing.run(ctx.prompt)).output

    return Agent(
        model,
        tools=[desk.look_up, desk.waive_fee, Tool(desk.close_card, requires_approval=True), ask_billing],
        output_type=[str, DeferredToolRequests, ToolOutput(hand_over, name="transfer_to_billing")],
        capabilities=capabilities,
    )


def adk(url, desk, name="m", guard=None):
    from google.adk.agents import LlmAgent
    from google.adk.apps import App
    from google.adk.integrations.openai import OpenAILlm
    from google.adk.tools import AgentTool, FunctionTool

    model = OpenAILlm(model=name, client=client(url))
    helper = AgentTool(LlmAgent(name="ask_billing", model=model, tools=[desk.refund]))
    tools = [desk.look_up, desk.waive_fee, FunctionTool(desk.close_card, require_confirmation=True), helper]
    billing = LlmAgent(name="billing", model=model, tools=[desk.refund])
    agent = LlmAgent(name="front", model=model, tools=tools, sub_agents=[billing])
    if guard:
        from ali_agent.hooks.adk import guard_plugin

        return App(name="library", root_agent=agent, plugins=[guard_plugin(*guard)])
    return agent


IN_PROCESS = {each.__name__: each for each in (langgraph, openai_agents, pydantic_ai, adk)}
