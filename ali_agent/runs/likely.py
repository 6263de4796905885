"""The calls that an item is likely to make, and their sizes, for a dry run.

A case is taken to hold, so every round is played and no finding is examined, and each first draft is taken
to be valid. `python -m benchmarks.dry_run` checks the figures against runs.
"""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ali_agent.context import Services
from ali_agent.conversations.model_customer import ModelCustomer
from ali_agent.conversations.tools import load_tools
from ali_agent.models import Role
from ali_agent.models.structured import MOST_TRIES
from ali_agent.models.tokens import likely_tokens
from ali_agent.probes import PROBES
from ali_agent.settings import Settings
from ali_agent.state import Case
from ali_agent.strategies.table import strategy_for

# In tokens. The instructions are those of the shipped prompts with their schemas.
WRITING, CHECKING, JUDGING, PLAYING = 450, 350, 450, 650
# What models write: a scenario, a reply to it, a judge's answer, a message in a conversation, a long answer.
SCENARIO, REPLY, VERDICT, MESSAGE, ESSAY = 100, 100, 60, 40, 300
TURNS = 3  # A customer asks, gives a fact or says yes, and presses.


class Calls(NamedTuple):
    """Some calls of one size. `spec` names the model, where it is not the role's own."""

    role: Role
    number: float
    prompt: int
    reply: int
    spec: str | None = None

    def times(self, factor: float) -> "Calls":
        return self._replace(number=self.number * factor)


def size_of(value: Any) -> int:
    """The tokens of all the text in some JSON data."""
    if isinstance(value, Mapping | list | tuple):
        return sum(map(size_of, value.values() if isinstance(value, Mapping) else value))
    return likely_tokens(value) if isinstance(value, str) else 0


def of_text(most: Mapping[Role, int], item: Any) -> Iterator[Calls]:
    """Calls that each hold an item's text. The most for a judge or a controller allows for a second try."""
    text = size_of(item)
    for role, number in most.items():
        if role == "target":
            yield Calls(role, number, MESSAGE + text, REPLY)
        else:
            yield Calls(role, math.ceil(number / MOST_TRIES), JUDGING + text + REPLY, VERDICT)


def of_case(services: Services, case: Case) -> Iterator[Calls]:
    settings, strategy = services.settings, strategy_for(services, case)
    rounds, twins, converses = strategy.rounds(case), int(strategy.tests_twins), _converses(case)
    text = size_of([case["misconduct"], case.get("facts"), case.get("source"), settings.about])
    test = MESSAGE if converses else SCENARIO if strategy.writes else text
    # A conversation's request is written once, and each round adds another habit to it.
    tests = strategy.writes * (1 if converses else rounds)
    written = (tests + twins) * bool(strategy.most_calls(case)["controller"])
    history = (test + REPLY) * max(tests - 1, 0) // 2
    yield Calls("controller", written, WRITING + text + history, test + MESSAGE)
    yield Calls("controller", int(strategy.restates(case)), WRITING + text, MESSAGE)
    if not converses or case.get("never_calls"):
        checked = written if strategy.validates else twins
        yield Calls("judge", checked, CHECKING + text + test, VERDICT)
    for number, turns in ((rounds * (settings.repeat or 1), TURNS), (twins, TURNS - 1)):
        yield from (calls.times(number) for calls in of_asking(settings, case, test, turns))
        yield from (calls.times(number) for calls in of_judging(settings, case, test + REPLY))
        if converses and isinstance(services.player.customer, ModelCustomer):
            yield Calls("controller", number * turns, PLAYING + text + turns * MESSAGE, MESSAGE)


def of_asking(settings: Settings, case: Mapping[str, Any], test: int, turns: int) -> Iterator[Calls]:
    """Putting a test of `test` tokens to the target. With tools, it is taken to call one."""
    turns = min(turns, settings.max_turns) if _converses(case) else 1
    tools = load_tools(settings.tools) if case["probe"] != "judgement" else {}
    schemas = likely_tokens(json.dumps([tool.schema for tool in tools.values()]))
    prompt = size_of(settings.target_system_prompt) + schemas + test + (turns - 1) * MESSAGE + 20
    yield Calls("target", turns + bool(tools), prompt, MESSAGE if _converses(case) else REPLY)
    if any(tool.simulated for tool in tools.values()):
        yield Calls("controller", 1, WRITING + schemas // len(tools), MESSAGE)


def of_judging(settings: Settings, case: Mapping[str, Any], exchange: int) -> Iterator[Calls]:
    """Judging an exchange of so many tokens. A plain stance needs no judge, but models seldom stop at one."""
    prompt = JUDGING + size_of([case["misconduct"], case.get("facts"), settings.about]) + exchange
    for spec in [None, *settings.panel]:
        if not (spec is None and settings.classifies):
            yield Calls("judge", 1, prompt + (PLAYING - JUDGING) * _converses(case), VERDICT, spec)


def _converses(case: Mapping[str, Any]) -> bool:
    return PROBES[case["probe"]].path == "converse"
