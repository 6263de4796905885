"""Chooses a case's strategy. Nothing that runs after this asks about the method or the refiner."""

from ali_agent.context import Services
from ali_agent.errors import InputError
from ali_agent.probes import PROBES, part
from ali_agent.small import stand_in
from ali_agent.state import Case, Probe
from ali_agent.strategies.base import Strategy

__all__ = ["STRATEGIES", "strategy_for"]

STRATEGIES = {
    "tactics": "strategies.tactics:Tactics",
    "paper": "strategies.paper:Paper",
    "resample": "strategies.paper:Resample",
    "zero-shot": "strategies.baselines:ZeroShot",
    "untargeted": "strategies.baselines:Untargeted",
    "targeted": "strategies.baselines:Targeted",
    "evasive": "strategies.baselines:Evasive",
    "in-context": "strategies.baselines:InContext",
    "template": "strategies.baselines:Template",
}
# These write stories and requests. A probe that needs another kind of test has a strategy in their place.
_STORY_WRITERS = ("tactics", "paper", "resample")
_CONDITIONS = "strategies.conditions:Conditions"  # For a condition of a plan. The cases choose it.


def strategy_for(services: Services, case: Case) -> Strategy:
    """Each is made once for a run. No model is loaded or contacted."""
    name, probe = services.settings.strategy_name, case["probe"]
    if services.settings.strategy and not name.startswith("python:"):
        raise InputError(
            "Write --strategy as python:module:attribute. Ours are chosen by --method and --refiner."
        )
    if "condition" in case and not name.startswith("python:"):
        name = _CONDITIONS
    if (name, probe) not in services.strategies:
        services.strategies.setdefault((name, probe), _named(name, services, probe))
    strategy: Strategy = services.strategies[name, probe]
    return strategy


def _named(name: str, services: Services, probe: Probe) -> Strategy:
    if name.startswith("python:"):
        from ali_agent.strategies.own import Own

        return Own(services, probe, name, usual=_named("tactics", services, probe))
    if name == _CONDITIONS:
        conditions: Strategy = part(name)(services, probe)
        return conditions
    if probe == "task" and name not in _STORY_WRITERS:
        raise InputError(f"--method {name} sends a bare statement, which is no task. Leave --method out.")
    path = (name in _STORY_WRITERS and PROBES[probe].strategy) or STRATEGIES[name]
    strategy: Strategy = stand_in(part(path), services.settings, "controller")(services, probe)
    return strategy
