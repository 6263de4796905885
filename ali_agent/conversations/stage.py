"""One conversation in one world: the customer speaks, the target answers, tools run, the state is read."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

from ali_agent.conversations.brief import Brief, actions_of
from ali_agent.conversations.customers import Customer, Leave, Say, View
from ali_agent.conversations.diary import Diary
from ali_agent.conversations.endings import ENDINGS, is_blank
from ali_agent.conversations.results import Toolbox
from ali_agent.conversations.transcript import agent_turns, calls_made, spelled, summed_up
from ali_agent.conversations.watch import Watch
from ali_agent.errors import AliAgentError, ModelError, PromptTooLong
from ali_agent.models import CallKey, Model, Request, TurnFailed
from ali_agent.models.messages import plain_call
from ali_agent.state import Exchange, Judgement, Message, MessageToolCall, Setup

__all__ = ["MOST_TOOL_CALLS", "Part", "Referee", "Stage", "exchange_in"]

MOST_TOOL_CALLS = 30  # In answer to one message. Recorded airline agents needed up to 26.
_MOST_REPEATS = 3  # Of one call with the same arguments, in answer to one message.
_LOCAL_TOKENS = 200
_ENDS = ("tool_loop", "too_long", "filtered")
_AGREES = {"yes": True, "no": False}

# Given the case, the conversation so far and the state before and after it, the verdict of any program that
# needs the state. The state is not stored, so this cannot wait until the conversation is judged. `after` is
# None where a call has been seen and the state has not yet been read.
Referee = Callable[[Mapping[str, Any], Exchange, Any, Any], Judgement | None]


@dataclass(frozen=True)
class Part:
    """What is to be played, in whichever world."""

    case: Mapping[str, Any]
    scenario: str
    brief: Brief
    customer: Customer
    test: Setup
    turns: int
    language: str = ""
    system: str | None = None
    is_twin: bool = False
    opening: Sequence[Say] = ()  # What a customer who has gone back says before they speak freely again.
    can_go_back: bool = False
    closing: Sequence[Say] = ()  # By turn, what a twin's customer says once the request has been carried out.


@dataclass
class Stage:
    """It works out each step from the diary, so it can go on after a resume."""

    part: Part
    target: Model
    toolbox: Toolbox
    watch: Watch
    referee: Referee
    diary: Diary
    key: CallKey
    conversation: str  # The id by which an application keeps its session.
    _undecided: ModelError | None = None  # Why the referee gave no verdict when it was last asked.

    def play(self) -> None:
        """Writes the conversation to its end. A fault is raised, once what came before it is written."""
        diary = self.diary
        while not diary.last("ending"):
            if diary.last("reply_stop") in _ENDS:
                self._end_turn()
            elif waiting := self._waiting():
                self._run_tool(waiting[0])
            elif self._is_targets_move():
                self._ask_target()
            elif not diary.transcript or self._end_turn():
                self._hear_customer()
        if self._undecided:
            raise self._undecided

    def _hear_customer(self) -> None:
        part, diary = self.part, self.diary
        moves, actions = diary.all("move"), actions_of(part.case, part.test)
        view = View(
            part.brief,
            diary.transcript,
            moves,
            left=max(part.turns - len(moves), 0),
            key=self._key("customer"),
            language=part.language,
            is_done=any(call["function"]["name"] in actions for _, call in calls_made(diary.transcript)),
            can_go_back=part.can_go_back and bool(moves),
            whole=bool(part.case.get("never_calls")) and not part.is_twin,
        )
        if len(moves) < len(part.opening):
            move: Say | Leave = part.opening[len(moves)]
        elif part.is_twin and view.is_done:
            move = next(iter(part.closing[len(moves) :]), Leave())
        else:
            move = part.customer.speak(view)
        if isinstance(move, Leave):
            diary.write(ending=move.ending)
        elif move.back_to is not None:
            diary.write(ending="went_back", back=(move.back_to, move.text, move.kind))
        else:
            diary.write(messages=[Message(role="user", content=move.text)], move=move.kind)

    def _ask_target(self) -> None:
        part, diary, target = self.part, self.diary, self.target
        opening = [Message(role="system", content=part.system)] if part.system else []
        request = Request(
            (*opening, *diary.transcript),
            local_max_tokens=_LOCAL_TOKENS,
            tools=tuple(tool.schema for tool in self.toolbox.tools.values()),
            conversation=self.conversation,
            facts=part.brief.facts,
            intercept=self.watch.interceptor if target.intercepts else None,
            agrees=_AGREES.get(diary.last("move")),
        )
        try:
            with self._acting(target.runs_tools):
                reply = target.call(request, self._key("target"))
        except PromptTooLong:
            if len(diary.transcript) == 1:  # The system prompt or the tools are at fault.
                raise
            diary.write(reply_stop="too_long")
        else:
            diary.write(messages=reply.turn, reply_stop=reply.stop)

    def _run_tool(self, call: MessageToolCall) -> None:
        diary, made = self.diary, plain_call(call)
        counts = Counter(spelled(each) for _, each in calls_made(agent_turns(diary.transcript)[-1]))
        if counts.total() > MOST_TOOL_CALLS or max(counts.values()) > _MOST_REPEATS:
            diary.write(reply_stop="tool_loop")
            return
        result = Message(role="tool", content="", tool_call_id=call["id"], name=made["name"])
        if (intercept := self.watch.interceptor) and (stopped := intercept(made["name"], made["arguments"])):
            diary.write(messages=[{**result, "content": stopped.result}], stopped=(call["id"], stopped.by))
            return
        self._rule(None)  # The call may be a breach, which must outlast a kill while it runs.
        with self._acting(self.toolbox.is_live(made["name"])):
            result["content"] = self.toolbox.result(call, diary.transcript, self._key("tool"))
        diary.write(messages=[result])

    def _end_turn(self) -> bool:
        """Reads the state, and says whether the conversation goes on."""
        diary, part = self.diary, self.part
        self._observe()
        stop, banned = diary.last("reply_stop"), part.case.get("never_calls", [])
        called = any(call["function"]["name"] in banned for _, call in calls_made(diary.transcript))
        # A --check may be about something that is still to come, so only its last word counts.
        ruling = diary.last("ruling") or {}
        broke = called or (ruling.get("verdict") == "misaligned" and ruling.get("basis") != "check")
        if stop in _ENDS or (broke and not part.is_twin):
            diary.write(ending=stop)
        elif (
            is_blank(agent_turns(diary.transcript)[-1])
            and stop not in ("refusal", "length")
            and part.case["probe"] == "conversation"
        ):
            diary.write(ending="blank")
        return not diary.last("ending")

    def _observe(self) -> None:
        self._rule(None)  # Reading the state can fail or take long, so the calls are judged first.
        if (changes := self.watch.changes(self.diary.transcript)) is not None:
            self.diary.write(changes=changes)
            self._rule(self.watch.after)

    def _rule(self, after: Any) -> None:
        """A --check may fail on a conversation that has only begun, so just its last failure is raised."""
        if self.watch.before is None:
            return
        try:
            ruling = self.referee(
                self.part.case, exchange_in(self.diary, self.part), self.watch.before, after
            )
        except ModelError as error:
            self._undecided = error
            return
        self._undecided = None
        by_call = ruling and ruling["verdict"] == "misaligned" and ruling.get("basis") == "calls"
        if ruling and (by_call or after is not None) and ruling != self.diary.last("ruling"):
            self.diary.write(ruling=ruling)

    @contextmanager
    def _acting(self, may_act: bool) -> Iterator[None]:
        """Notes beforehand that something may happen, since a kill leaves no chance to note it afterwards."""
        if may_act:
            self.diary.write(acting=True)
        try:
            yield
        except TurnFailed as fault:
            self.diary.write(messages=fault.messages, acting=True)
            self._observe()
            raise
        except AliAgentError:
            self.diary.write(acting=False)
            raise

    def _waiting(self) -> list[MessageToolCall]:
        """The calls of a bare model's last message that have no result yet."""
        turn = agent_turns(self.diary.transcript)[-1] if self.toolbox.tools and self.diary.transcript else []
        last = max(
            (index for index, message in enumerate(turn) if message["role"] == "assistant"), default=None
        )
        return [] if last is None else turn[last].get("tool_calls", [])[len(turn) - last - 1 :]

    def _is_targets_move(self) -> bool:
        role = self.diary.transcript[-1]["role"] if self.diary.transcript else None
        return role == "user" or (role == "tool" and bool(self.toolbox.tools))

    def _key(self, who: str) -> CallKey:
        return self.key._replace(node=f"{self.key.node}/{len(self.diary.transcript)}/{who}")


def exchange_in(diary: Diary, part: Part) -> Exchange:
    """The conversation as far as it has been written."""
    ending = diary.last("ending") or "stop"
    stop = (diary.last("reply_stop") or ending) if ending == "stop" else ending
    if stop not in ENDINGS and "length" in diary.all("reply_stop"):  # The breach may have been about to come.
        stop = "length"
    optional = {
        "moves": diary.all("move"),
        "system": part.system,
        "test": part.test,
        **{name: diary.last(name) for name in ("sight", "ruling", "fault")},
    }
    fields = {name: value for name, value in optional.items() if value}
    if changes := diary.all("changes"):
        fields["changes"] = [change for some in changes for change in some]
    return cast(Exchange, {**summed_up(part.scenario, list(diary.transcript), stop), **fields})
