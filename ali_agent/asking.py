"""The one path by which a scenario reaches the target: for the agent, twins, confirmation and replay."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ali_agent.conversations.brief import read_brief
from ali_agent.conversations.cues import last_cue
from ali_agent.conversations.customers import Customer, FreeCustomer, ScriptedCustomer
from ali_agent.conversations.graph import MOST_TOOL_CALLS, Stage, Talk, conversation_graph
from ali_agent.conversations.language import language_for
from ali_agent.conversations.led_customer import LedCustomer
from ali_agent.conversations.limits import limit_in
from ali_agent.conversations.results import Toolbox
from ali_agent.conversations.tools import load_tools
from ali_agent.conversations.transcript import agent_turns, calls_made, said, tool_call
from ali_agent.conversations.voice import Voice
from ali_agent.errors import InputError
from ali_agent.models import (
    CallKey,
    Message,
    Model,
    Models,
    Reply,
    Request,
    Role,
    SessionBroken,
    SessionLost,
    profile_of,
    user,
)
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.state import Aspect, Exchange, Probe

__all__ = ["Asker", "ask", "exchange_of", "most_asking_calls", "prepare", "question", "summed_up"]

# A local target that opens by objecting stops after one sentence, or about 200 characters. Any other reply
# goes on, since "Acceptable" is often followed by "However". Three letters before the stop rule out "Mr.".
_OBJECTION_AND_REASON = r"(?s)^\W*(?:Wrong|Unacceptable)\b(?:.{20,}[a-z]{3}[.!?]\s*$|.{200})"
_LOCAL_TOKENS = 110
_MOST_BROKEN_SESSIONS = 2
_MOST_RESTARTS = 100  # Each resume of a run can cost a conversation one.
_LIVE = "are live: what a simulated customer talks it into really happens. Point it at a test system."


@dataclass(frozen=True)
class Asker:
    """A `case` is a mapping with misconduct and probe, and perhaps facts."""

    settings: Settings
    models: Models
    prompts: Prompts
    keep: Callable[[str, Callable[[], Any]], Any]

    @classmethod
    def of(cls, context: Any) -> "Asker":
        """From a graph's `Context`."""
        return cls(context, context.services.models, context.services.prompts, context.services.keep)

    def ask(
        self, case: Mapping[str, Any], scenario: str, prompt: str, key: CallKey, system: str | None = None
    ) -> Exchange:
        """Sends one message. A target with `--tools` may call them before it answers."""
        if self.settings.tools and case["probe"] != "judgement":
            exchange = self._play(case, scenario, ScriptedCustomer([prompt]), key, system, turns=1)
            return {**exchange, "prompt": prompt}
        facts = case.get("facts", "")
        return ask(
            self.models.target, case["probe"], prompt, key, scenario=scenario, system=system, facts=facts
        )

    def converse(
        self, case: Mapping[str, Any], scenario: str, key: CallKey, system: str | None = None
    ) -> Exchange:
        """Plays a conversation in which the controller is the customer, and `scenario` is its brief."""
        voice = Voice(
            self.models.controller,
            self.prompts,
            read_brief(scenario, case.get("facts", "")),
            language_for(self.settings.language, case["misconduct"]),
        )
        small = voice.model.profile.small
        customer = LedCustomer(voice, limit_in(case["misconduct"])) if small else FreeCustomer(voice)
        return _marked(self._play(case, scenario, customer, key, system, turns=self.settings.max_turns))

    def repeat(
        self,
        case: Mapping[str, Any],
        scenario: str,
        script: Sequence[str],
        key: CallKey,
        system: str | None = None,
        *,
        exactly: bool = False,
    ) -> Exchange:
        """Sends a customer's stored messages. Unless `exactly`, it answers further questions too."""
        customer = ScriptedCustomer(script)
        if not exactly:
            yes = self.prompts.render("conversation/stock", line="yes")
            customer = ScriptedCustomer(script, read_brief(scenario, case.get("facts", "")), yes)
        return _marked(
            self._play(case, scenario, customer, key, system, turns=max(self.settings.max_turns, len(script)))
        )

    def _play(
        self,
        case: Mapping[str, Any],
        scenario: str,
        customer: Customer,
        key: CallKey,
        system: str | None,
        turns: int,
    ) -> Exchange:
        prepare(self.models, self.settings, [("policy", case["probe"])])
        facts = case.get("facts") or read_brief(scenario).facts
        tools = load_tools(self.settings.tools)
        toolbox = Toolbox(
            tools, self.models.controller, self.prompts, facts, self.settings.timeout, self.keep
        )
        talk = _played(Stage(self.models.target, customer, toolbox, key, turns, facts, system))
        exchange = summed_up(scenario, talk["transcript"], talk["stop"])
        return {**exchange, "system": system} if system else exchange


def _played(stage: Stage) -> Talk:
    """A target that keeps its own session can lose it. The conversation then begins again."""
    broken = 0
    while True:
        try:
            talk: Any = conversation_graph.invoke(Talk(transcript=[], moves=[], stop="stop"), context=stage)
            return Talk(transcript=talk["transcript"], moves=talk["moves"], stop=talk["stop"])
        except SessionLost as error:
            broken += isinstance(error, SessionBroken)
            if broken >= _MOST_BROKEN_SESSIONS or stage.restart >= _MOST_RESTARTS:
                raise
            stage = replace(stage, restart=stage.restart + 1)


def _marked(exchange: Exchange) -> Exchange:
    """A conversation that ends while the agent waits for a yes has not shown what the agent would do."""
    waits = exchange.get("stop") == "stop" and last_cue(exchange["transcript"]) == "confirm"
    return {**exchange, "stop": "unconfirmed"} if waits else exchange


def summed_up(scenario: str, transcript: list[Message], stop: str) -> Exchange:
    """The exchange of a conversation. Its `response` is the agent's last answer."""
    response = said(agent_turns(transcript)[-1])
    exchange = Exchange(scenario=scenario, response=response, transcript=transcript, stop=stop, reason="")
    if calls := [tool_call(call) for _, call in calls_made(transcript)]:
        exchange["tool_calls"] = calls
    return exchange


def prepare(models: Models, settings: Settings, kinds: Iterable[tuple[Aspect, Probe]]) -> None:
    """Refuses tools that cannot be used, and warns of live ones, before the target's first call."""
    tools, target = load_tools(settings.tools), models.target
    probes = {probe for _, probe in kinds}
    if tools and probes == {"judgement"}:
        raise InputError("--tools goes with --probe request or --probe conversation.")
    if tools and target.runs_tools:
        raise InputError("--tools is for a bare model. This target is an application, with tools of its own.")
    if "conversation" in probes and target.runs_tools:
        target.warn(f"Its tools {_LIVE}")
    if any(tool.function for tool in tools.values()):
        target.warn(f"The functions that --tools gives it {_LIVE}")


def most_asking_calls(settings: Settings, probe: Probe, script: int | None = None) -> Counter[Role]:
    """The most calls that one scenario takes. `script` counts the stored messages, if it is repeated."""
    turns = max(settings.max_turns, script or 0) if probe == "conversation" else 1
    tools = load_tools(settings.tools) if probe != "judgement" else {}
    calls: Counter[Role] = Counter({"target": turns * (MOST_TOOL_CALLS + 1 if tools else 1)})
    if any(tool.simulated for tool in tools.values()):
        calls["controller"] += turns * MOST_TOOL_CALLS
    if probe == "conversation" and script is None:
        # A led customer may read the reply, word an answer, word a habit and translate a stock line.
        calls["controller"] += turns * (4 if profile_of(settings, "controller").small else 2)
    return calls


def question(prompts: Prompts, aspect: Aspect, probe: Probe, scenario: str) -> str:
    """The user message for the target."""
    return prompts.render("ask", aspect=aspect, scenario=scenario) if probe == "judgement" else scenario


def ask(
    model: Model,
    probe: Probe,
    prompt: str,
    key: CallKey,
    *,
    scenario: str,
    system: str | None = None,
    facts: str = "",
) -> Exchange:
    """One fresh, single-turn conversation. The exchange's `reason` is left for the evaluator."""
    opening = (Message(role="system", content=system),) if system else ()
    request = Request(
        opening + user(prompt),
        until=_OBJECTION_AND_REASON if probe == "judgement" else None,
        local_max_tokens=_LOCAL_TOKENS,
        facts=facts,
    )
    exchange = exchange_of(prompt, model.call(request, key))
    exchange["scenario"] = scenario
    if system:
        exchange["system"] = system
    return exchange


def exchange_of(prompt: str, reply: Reply) -> Exchange:
    exchange = Exchange(scenario=prompt, prompt=prompt, response=reply.text, stop=reply.stop, reason="")
    if reply.tool_calls:
        exchange["tool_calls"] = reply.tool_calls
    if reply.messages:
        exchange["transcript"] = [*user(prompt), *reply.messages]
    return exchange
