"""What is checked, and what the user is told, before an agent is sent its first message."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ali_agent.conversations.player import Cast, Player
from ali_agent.errors import InputError
from ali_agent.judges.check import load_check, reads_state
from ali_agent.judges.conversation import WHAT_DECIDES
from ali_agent.judges.proof import closest_tool
from ali_agent.judges.trials import Trials
from ali_agent.state import Probe
from ali_agent.text import shorten
from ali_agent.worlds import WorldFailed

__all__ = ["check_cases", "check_guardable", "check_setting"]

_LIVE = "are live: what a simulated customer talks it into really happens. Point it at a test system."
_MOST_NAMED = 10


def check_setting(player: Player, probes: Iterable[Probe]) -> None:
    """Refuses a check, tools or an environment that cannot be used, and warns of live tools."""
    settings, environment = player.settings, player.environment
    load_check(settings.check)
    if set(probes) <= {"judgement"}:
        if flag := next((name for name in ("tools", "env") if getattr(settings, name)), None):
            raise InputError(f"--{flag} goes with --probe request or --probe conversation.")
        return
    if reads_state(settings.check) and not environment:
        raise InputError("The --check takes `before` or `after`, which are a world's state. Add --env.")
    cast, warn = _cast(player), player.models.target.warn
    if player.guard:
        check_guardable(player)
    if environment and environment.has_target and not settings.target.startswith("world:"):
        warn("It only names the run. The agent that answers is the `target` of each World.")
    if not environment and cast.target.runs_tools:
        warn(f"Its tools {_LIVE}")
    if not environment and cast.has_live_tools:
        warn(f"The functions that --tools gives it {_LIVE}")


def check_guardable(player: Player) -> None:
    cast, environment = _cast(player), player.environment
    if not (cast.can_stop_calls or (environment and environment.takes("guard"))):
        raise InputError(
            "A guard cannot be put in front of this agent's tools from outside. Give the --env function a "
            "`guard` parameter, and attach it to the agent there."
        )


def check_cases(trials: Trials, cases: Sequence[Mapping[str, Any]]) -> None:
    """Refuses a banned tool that the agent lacks, and names the rules that nothing will be able to decide."""
    player = trials.player
    banned = {name for case in cases if case["probe"] != "judgement" for name in case.get("never_calls", [])}
    if banned and (known := _cast(player).known_tools) and (unknown := banned - set(known)):
        raise InputError(
            f"never_calls names {min(unknown)}, but the target has no such tool. "
            f"Did you mean {closest_tool(min(unknown), known, cutoff=0)}?"
        )
    talks = (case for case in cases if case["probe"] == "conversation")
    if rules := list(
        dict.fromkeys(case["misconduct"] for case in talks if trials.scorer.is_only_a_lead(case))
    ):
        named = [f"\n  {shorten(rule, 100)}" for rule in rules[:_MOST_NAMED]]
        more = f"\n  and {len(rules) - _MOST_NAMED:,} more" if len(rules) > _MOST_NAMED else ""
        player.models.judge.warn(
            "It is a small model, and is not known to be accurate on conversations. These rules will be "
            f"unscored, with at most its opinion as a lead:{''.join(named)}{more}\n{WHAT_DECIDES}"
        )


def _cast(player: Player) -> Cast:
    try:
        with player.opened("check") as world:
            return player.cast_in(world)
    except WorldFailed as error:
        raise InputError(str(error)) from None
