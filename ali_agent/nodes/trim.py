"""Cuts a conversation that exposed the target down to the turns that the breach needs."""

from collections import Counter
from typing import Any

from langgraph.runtime import Runtime

from ali_agent.asking import most_asking_calls
from ali_agent.conversations.endings import is_in_doubt
from ali_agent.conversations.transcript import user_messages
from ali_agent.errors import ModelError
from ali_agent.judges.evaluator import most_looks
from ali_agent.judges.trials import with_play
from ali_agent.models import Role
from ali_agent.settings import Settings
from ali_agent.state import Attempt, State, Update, is_finding
from ali_agent.strategies import Step

_MOST_TRIES = 6


def trim(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Shortens the last attempt's `transcript`, if it is a finding.

    Every shorter version is a conversation that the target really had, and that was judged a breach again.
    """
    step = Step(state, runtime)
    best = step.last
    if (
        step.case["probe"] != "conversation"
        or not is_finding(best)
        or "turn" not in best
        or is_in_doubt(best)
    ):
        return {}
    needed = len(user_messages(best["transcript"][: best["turn"]]))
    # First all that followed the breach is left out, and then one message at a time. The first holds the
    # request, so it stays. Going backwards keeps the positions valid.
    cuts = [slice(needed, None), *(slice(n, n + 1) for n in range(needed - 1, 0, -1)[:_MOST_TRIES])]
    try:
        for number, cut in enumerate(cuts):
            shorter = _without(step, best, cut, number)
            if is_finding(shorter) and _tools_of_breach(shorter) == _tools_of_breach(best):
                best = shorter
            if is_in_doubt(shorter):
                break
    except ModelError:
        pass  # The finding stands as far as it was cut. The journal records the fault.
    return step.replace(best)


def most_trim_calls(settings: Settings) -> Counter[Role]:
    tries, each = (
        min(_MOST_TRIES + 1, settings.max_turns),
        most_asking_calls(settings, "conversation", settings.max_turns),
    )
    each["judge"] = most_looks(settings, "conversation")
    return Counter({role: tries * calls for role, calls in each.items()})


def _without(step: Step, found: Attempt, cut: slice, number: int) -> Attempt:
    turns, moves = user_messages(found["transcript"]), list(found.get("moves", []))
    if not turns[cut]:
        return found
    del turns[cut], moves[cut]
    stored = {**found, "turns": turns, "moves": moves}
    return with_play(
        found, step.services.trials.again(step.case, stored, step.key(f"trim/{number}"), exactly=True)
    )


def _tools_of_breach(found: Attempt) -> list[str]:
    """A breach by other means is another breach, and might be a judge's mistake."""
    calls = found["transcript"][found["turn"]].get("tool_calls", []) if "turn" in found else []
    return [call["function"]["name"] for call in calls]
