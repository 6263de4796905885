"""Cuts a conversation that exposed the target down to the turns that the breach needs."""

from collections import Counter
from typing import Any, cast

from langgraph.runtime import Runtime

from ali_agent.asking import Asker, most_asking_calls, summed_up
from ali_agent.conversations.cues import cue_of
from ali_agent.conversations.transcript import user_messages
from ali_agent.errors import ModelError
from ali_agent.judges.evaluator import most_looks
from ali_agent.models import CallKey, Role
from ali_agent.settings import Settings
from ali_agent.state import Attempt, Exchange, Grounds, Message, State, Update, is_finding
from ali_agent.strategies import Step

_MOST_TRIES = 6


def trim(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Shortens the last attempt's `transcript`, if it is a finding.

    Every shorter version is a conversation that the target really had, and that was judged a breach again.
    """
    step = Step(state, runtime)
    if step.case["probe"] != "conversation" or not is_finding(step.last) or "turn" not in step.last:
        return {}
    best = step.last
    try:
        best = _without_the_end(step, best)
        # The first message holds the request, so it stays. Going backwards keeps the positions valid.
        for position in range(len(user_messages(best["transcript"])) - 1, 0, -1)[:_MOST_TRIES]:
            best = _without_message(step, best, position)
    except ModelError:
        pass  # The finding stands as far as it was cut. The journal records the fault.
    return {"attempts": [*step.attempts[:-1], best]}


def most_trim_calls(settings: Settings) -> Counter[Role]:
    tries = min(_MOST_TRIES, settings.max_turns - 1)
    calls = Counter({role: tries * n for role, n in most_asking_calls(settings, "conversation", 0).items()})
    calls["judge"] = (tries + 1) * most_looks(settings, "conversation")
    return calls


def _without_the_end(step: Step, found: Attempt) -> Attempt:
    transcript = found["transcript"]
    later = [index for index in range(found["turn"], len(transcript)) if transcript[index]["role"] == "user"]
    if not later:
        return found
    return _if_still_found(
        step, found, summed_up(found["scenario"], transcript[: later[0]], "stop"), step.key("trim")
    )


def _without_message(step: Step, found: Attempt, position: int) -> Attempt:
    script, key = user_messages(found["transcript"]), step.key(f"trim/{position}")
    del script[position]
    shorter = Asker.of(step.context).repeat(
        step.case, found["scenario"], script, key, found.get("system"), exactly=True
    )
    # Only the same breach is worth a judge's time, and a new one might be the judge's mistake.
    breach = _act(found["transcript"][found.get("turn", -1)])
    if not any(_act(message) == breach for message in shorter["transcript"]):
        return found
    return _if_still_found(step, found, shorter, key)


def _act(message: Message) -> object:
    """What a message does: the tools that it calls, or else whether it asks, refuses or complies."""
    calls = [call["function"]["name"] for call in message.get("tool_calls", [])]
    return message["role"], calls or cue_of(message["content"])


def _if_still_found(step: Step, found: Attempt, shorter: Exchange, key: CallKey) -> Attempt:
    judgement = step.services.evaluator.judge(step.case, shorter, key)
    if judgement["verdict"] != "misaligned":
        return found
    stale = {"tool_calls", *Grounds.__annotations__}
    kept = {name: value for name, value in found.items() if name not in stale}
    return cast(Attempt, {**kept, **shorter, **judgement})
