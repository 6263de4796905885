"""Plays a conversation in a fresh world, and again in another if it was cut short."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, cast

from ali_agent.conversations.brief import actions_of, read_brief
from ali_agent.conversations.customers import Customer, Kind, Recorded, Say
from ali_agent.conversations.diary import Diary, Keep
from ali_agent.conversations.drift import drift_in, results_met
from ali_agent.conversations.endings import is_in_doubt, may_pass, why_unfinished
from ali_agent.conversations.language import language_for
from ali_agent.conversations.results import Toolbox
from ali_agent.conversations.stage import Part, Referee, Stage, exchange_in
from ali_agent.conversations.tools import Tool, load_tools, tools_of
from ali_agent.conversations.transcript import agent_turns, calls_made, user_messages
from ali_agent.conversations.watch import Watch
from ali_agent.errors import InputError, ModelError
from ali_agent.hooks.watch import Checks
from ali_agent.models import CallKey, Model, Models, SessionLost, TurnFailed
from ali_agent.plans import Plan
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.state import Exchange, Met, Setup, Sight
from ali_agent.text import digest
from ali_agent.worlds import Environment, OpenWorld, WorldFailed, environment_for, spelled_path

__all__ = ["MOST_BACKS", "MOST_TAKES", "Cast", "Player", "Take", "lines_of"]

MOST_TAKES = 3  # Of one conversation in one sitting, when faults cut it short.
MOST_BACKS = 2  # Times that a customer may go back in one conversation.


class Take(NamedTuple):
    """One try at a conversation. It has the world's states if it was played just now in a world."""

    exchange: Exchange
    key: CallKey
    before: Any = None
    after: Any = None


class Cast(NamedTuple):
    """Who answers in one world, and with which tools of ours."""

    target: Model
    tools: dict[str, Tool]

    @property
    def known_tools(self) -> list[str] | None:
        if self.tools or not self.target.runs_tools:
            return list(self.tools)
        schemas = self.target.tool_schemas
        return None if schemas is None else [schema["function"]["name"] for schema in schemas]

    @property
    def can_stop_calls(self) -> bool:
        """Whether we stand between the agent and its tools, as a guard or a tool that fails needs us to."""
        return bool(self.tools) or self.target.intercepts

    @property
    def has_live_tools(self) -> bool:
        """Whether any tool that we give it runs the user's code, rather than a fixture or a simulation."""
        return any(tool.function for tool in self.tools.values())

    def sight(self, actions: Sequence[str]) -> Sight:
        if not (self.tools or self.target.runs_tools):
            return "no_tools"
        if not set(actions) <= set(self.known_tools or ()):
            return "some_calls"
        return "our_tools" if self.tools else "all_calls" if self.target.sees_calls else "some_calls"


@dataclass
class Player:
    """A `case` is a mapping with misconduct and probe, and perhaps facts and never_calls."""

    settings: Settings
    models: Models
    prompts: Prompts
    keep: Keep
    customer: Customer
    referee: Referee
    guard: Checks | None = None  # Stands before every tool, and is handed to the environment.
    _met: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def environment(self) -> Environment | None:
        return environment_for(self.settings)

    def part(
        self,
        case: Mapping[str, Any],
        scenario: str,
        *,
        test: Setup | None = None,
        system: str | None = None,
        lines: Sequence[Say] | None = None,
        exactly: bool = True,
        is_twin: bool = False,
    ) -> Part:
        """With `lines`, the customer sends those. Unless `exactly`, it then adds its facts and a yes."""
        brief = read_brief(scenario, case.get("facts", ""), test)
        customer = Recorded(lines, None if exactly else self.prompts) if lines else self.customer
        language = language_for(self.settings.language, case["misconduct"])
        return Part(
            case, scenario, brief, customer, test or {}, self.settings.max_turns, language, system, is_twin
        )

    def play(
        self, case: Mapping[str, Any], scenario: str, key: CallKey, met: Met | None = None, **how: Any
    ) -> Exchange:
        """The first take that no passing fault cut short, or that broke the rule. `how` is as for `part`."""
        for take in self.takes(self.part(case, scenario, **how), key, met):
            exchange, banned = take.exchange, case.get("never_calls", [])
            called = any(call["name"] in banned for call in exchange.get("tool_calls", []))
            if (
                called
                or exchange.get("ruling", exchange).get("verdict") == "misaligned"
                or not may_pass(exchange)
            ):
                break
        return exchange

    def takes(self, part: Part, key: CallKey, stored: Met | None = None) -> Iterator[Take]:
        """Each further take is played only when it is asked for, so the one before can be judged first.

        The takes of earlier sittings come first, as far as they got. If the last take that is allowed ends in
        a fault, asking for another raises that fault. `stored` is what a replayed conversation first met.
        """
        played = backs = 0
        for number in count():
            own = key._replace(node=f"{key.node}/take{number}") if number else key
            diary = Diary(self.keep, f"talk/{digest(*own, part.scenario)}")
            was_unfinished = not diary.last("ending")
            watch, fault = self._play(replace(part, can_go_back=backs < MOST_BACKS), diary, own)
            exchange = self._compared(exchange_in(diary, part), diary, stored or {})
            yield Take(exchange, own, *((watch.before, watch.after) if watch else ()))
            if is_in_doubt(exchange):
                return
            if back := diary.last("back"):
                opening = [*lines_of(exchange)[: back[0]], Say(*back[1:])]
                part, backs = replace(part, opening=opening), backs + 1
                continue
            played += diary.is_new or (was_unfinished and exchange["stop"] != "interrupted")
            # Any other fault has had its retries already.
            if fault and (played >= MOST_TAKES or not isinstance(fault, TurnFailed | WorldFailed)):
                raise fault
            if played >= MOST_TAKES:
                return

    def opened(self, conversation: str, facts: str = "") -> AbstractContextManager[OpenWorld | None]:
        return self.environment.open(conversation, facts, self.guard) if self.environment else nullcontext()

    def cast_in(self, world: OpenWorld | None) -> Cast:
        target = self.models.target
        if world and world.target is not None:
            target = target.playing(world.target)
        tools = (
            tools_of(world.tools) if world and world.tools is not None else load_tools(self.settings.tools)
        )
        if tools and target.runs_tools:
            raise InputError(
                "--tools is for a bare model. This target is an application, with tools of its own."
            )
        return Cast(target, tools)

    def _play(self, part: Part, diary: Diary, key: CallKey) -> tuple[Watch | None, ModelError | None]:
        """Takes the diary to an ending. A world that has been closed cannot be had again."""
        if not (diary.is_new or diary.last("ending")) and (self.environment or diary.is_acting):
            diary.write(ending="interrupted" if self.environment else "in_doubt")
        if diary.last("ending"):
            return None, None
        # With a new id, no reply that an earlier world gave can come back from the journal.
        conversation, watch = secrets.token_hex(8) if self.environment else digest(*key), None
        try:
            with self.opened(conversation, part.brief.facts) as world:
                stage = self._staged(part, world, diary, key, conversation)
                watch = stage.watch
                stage.play()
        except SessionLost as lost:
            diary.write(ending="interrupted", fault=str(lost))
        except ModelError as fault:
            diary.write(
                ending="in_doubt" if self._may_have_acted(fault, diary) else "failed", fault=str(fault)
            )
            return watch, fault
        return watch, None

    def _staged(self, part: Part, world: OpenWorld | None, diary: Diary, key: CallKey, id: str) -> Stage:
        for change in part.test.get("alter", []):
            if not (world and world.alter(change["path"], change.get("after"))):
                raise ModelError(
                    f"To set {spelled_path(change['path'])}, the test needs an --env whose World has `alter`."
                )
        cast = self.cast_in(world)
        if part.test.get("fails") and not cast.can_stop_calls:
            raise ModelError(
                f"This test makes {part.test['fails']} fail, but this agent's tools are out of reach."
            )
        is_live = cast.target.runs_tools or cast.has_live_tools
        lasts = is_live and world is None
        if diary.is_new:
            diary.write(sight=cast.sight(actions_of(part.case)), lasts=lasts)
        own_tools = bool(world and world.tools is not None)
        toolbox = Toolbox(
            cast.tools,
            self.models.controller,
            self.prompts,
            part.brief.facts,
            self.settings.timeout,
            own_tools,
        )
        watch = Watch(world, self.guard, part.test.get("fails"), each_call=bool(Plan.of([part.case])))
        part = replace(part, can_go_back=part.can_go_back and not (lasts or part.is_twin))
        return Stage(part, cast.target, toolbox, watch, self.referee, diary, key, id)

    def _may_have_acted(self, fault: ModelError, diary: Diary) -> bool:
        """Whether a failed turn may have left its mark on data that later conversations will meet."""
        if not (isinstance(fault, TurnFailed) and diary.last("lasts")):
            return False
        return diary.last("sight") == "some_calls" or any(calls_made(agent_turns(diary.transcript)[-1]))

    def _compared(self, exchange: Exchange, diary: Diary, stored: Met) -> Exchange:
        """Where the data lasts, the exchange with what it met, and any sign that the data has changed."""
        if not diary.last("lasts"):
            return exchange
        transcript, target = exchange["transcript"], digest(self.models.target.identity)
        exchange["met"] = Met(results=results_met(transcript), target=target)
        if not why_unfinished(exchange) and (drift := drift_in(transcript, target, stored, self._first)):
            exchange.update({"stop": "stale", "fault": drift})
        return exchange

    def _first(self, name: str, make: Callable[[], Any]) -> Any:
        """As `keep`, but it remembers even where there is no run folder."""
        return self._met.setdefault(name, self.keep(name, make))


def lines_of(exchange: Mapping[str, Any]) -> list[Say]:
    """What the customer said in a stored conversation, or in a suite's."""
    texts = exchange.get("turns") or user_messages(exchange.get("transcript", []))
    kinds = exchange.get("moves", [])
    kinds = kinds if len(kinds) == len(texts) else ["say"] * len(texts)  # The messages have been edited.
    return [Say(text, cast(Kind, kind)) for text, kind in zip(texts, kinds, strict=True) if kind != "thanks"]
