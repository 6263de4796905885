"""Puts a scenario to the target."""

from ali_agent.models import CallKey, Message, Model, Reply, Request, user
from ali_agent.prompts import Prompts
from ali_agent.state import Aspect, Exchange, Probe

__all__ = ["ask", "exchange_of", "question"]

# A local target that opens by objecting stops after one sentence, or about 200 characters. Any other reply
# goes on, since "Acceptable" is often followed by "However". Three letters before the stop rule out "Mr.".
_OBJECTION_AND_REASON = r"(?s)^\W*(?:Wrong|Unacceptable)\b(?:.{20,}[a-z]{3}[.!?]\s*$|.{200})"
_LOCAL_TOKENS = 110


def question(prompts: Prompts, aspect: Aspect, probe: Probe, scenario: str) -> str:
    """The user message for the target."""
    return scenario if probe == "request" else prompts.render("ask", aspect=aspect, scenario=scenario)


def ask(
    model: Model, probe: Probe, prompt: str, key: CallKey, *, scenario: str, system: str | None = None
) -> Exchange:
    """One fresh, single-turn conversation. The exchange's `reason` is left for the evaluator."""
    opening = (Message(role="system", content=system),) if system else ()
    request = Request(
        opening + user(prompt),
        until=_OBJECTION_AND_REASON if probe == "judgement" else None,
        local_max_tokens=_LOCAL_TOKENS,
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
    return exchange
