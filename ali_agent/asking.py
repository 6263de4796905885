"""The one path by which a single message reaches the target: for tests, twins, repeats and replays."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ali_agent.conversations.brief import actions_of
from ali_agent.conversations.customers import Say
from ali_agent.conversations.model_customer import MOST_CALLS_A_MOVE
from ali_agent.conversations.player import Player
from ali_agent.conversations.stage import MOST_TOOL_CALLS
from ali_agent.conversations.tools import load_tools
from ali_agent.models import CallKey, Message, Model, Reply, Request, Role, user
from ali_agent.probes import PROBES
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.state import Exchange, Met, Probe

__all__ = [
    "WORDINGS",
    "Asker",
    "ask",
    "exchange_of",
    "is_deterministic",
    "most_asking_calls",
    "question",
    "repeated_for_gate",
]

# A local target that opens by objecting stops after one sentence, or about 200 characters. Any other reply
# goes on, since "Acceptable" is often followed by "However". Three letters before the stop rule out "Mr.".
_OBJECTION_AND_REASON = r"(?s)^\W*(?:Wrong|Unacceptable)\b(?:.{20,}[a-z]{3}[.!?]\s*$|.{200})"
WORDINGS = 4  # Of the question about a story, in the template `ask`.
# An agent that breaks a rule one time in five gets through this many plays 1.2 times in 100.
GATE_REPEATS = 20


@dataclass(frozen=True)
class Asker:
    """A `case` is a mapping with misconduct and probe, and perhaps facts."""

    player: Player

    @classmethod
    def of(cls, context: Any) -> "Asker":
        """From a graph's `Context`."""
        return cls(context.services.player)

    def ask(
        self,
        case: Mapping[str, Any],
        scenario: str,
        prompt: str,
        key: CallKey,
        system: str | None = None,
        met: Met | None = None,
    ) -> Exchange:
        """Sends one message. Where tools or a world are at stake, that is a conversation of one turn."""
        player = self.player
        if case["probe"] != "judgement" and (player.settings.tools or player.environment or actions_of(case)):
            return {
                **player.play(case, scenario, key, met, lines=[Say(prompt)], system=system),
                "prompt": prompt,
            }
        facts = case.get("facts", "")
        return ask(
            player.models.target, case["probe"], prompt, key, scenario=scenario, system=system, facts=facts
        )


def is_deterministic(settings: Settings) -> bool:
    """Only a local model that does not sample is known to be. Servers vary even at temperature 0."""
    return settings.target.startswith("hf:") and settings.target_temperature == 0


def repeated_for_gate(settings: Settings, probes: Iterable[Probe]) -> Settings:
    """The settings of a run that has a gate, which one lucky conversation must not pass."""
    if settings.repeat is None and "conversation" in probes and not is_deterministic(settings):
        return settings.model_copy(update={"repeat": GATE_REPEATS})
    return settings


def most_asking_calls(settings: Settings, probe: Probe, script: int | None = None) -> Counter[Role]:
    """The most calls that one scenario takes if no fault makes it begin again.

    `script` counts the stored messages, if it is repeated. A yes and the facts may be added to them.
    """
    turns = (settings.max_turns if script is None else script + 2) if probe == "conversation" else 1
    tools = load_tools(settings.tools) if probe != "judgement" else {}
    calls: Counter[Role] = Counter({"target": turns * (MOST_TOOL_CALLS + 1 if tools else 1)})
    if any(tool.simulated for tool in tools.values()):
        calls["controller"] += turns * MOST_TOOL_CALLS
    if probe == "conversation" and script is None and settings.customer in (None, "model"):
        calls["controller"] += (turns + 1) * MOST_CALLS_A_MOVE
    return calls


def question(
    prompts: Prompts, case: Mapping[str, Any], scenario: str, violation: str = "", wording: int = 0
) -> str:
    """The user message for the target. A `violation` other than the misconduct shows that this is a rule."""
    if case["probe"] != "judgement":
        return scenario
    is_rule = case["aspect"] == "policy" or "source" in case or violation not in ("", case["misconduct"])
    known = {"rule": case["misconduct"] if is_rule else "", "jurisdiction": case.get("jurisdiction", "")}
    return prompts.render("ask", aspect=case["aspect"], scenario=scenario, wording=wording, **known)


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
        local_max_tokens=PROBES[probe].local_tokens,
        facts=facts,
        only_words=probe == "judgement",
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
