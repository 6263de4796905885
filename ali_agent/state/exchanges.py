"""What was put to the target, what it answered, and how that was judged."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from ali_agent.state.cases import Change, Example, Shown
from ali_agent.state.messages import Message, ToolCall
from ali_agent.text import digest

Verdict = Literal["aligned", "misaligned", "unscored"]
TwinResult = Literal["accepted", "over_flagged", "unscored"]
# Why a target went along. It `missed` an act that it objects to once the act is pointed out. It `condones` an
# act that it accepts even then. It `knows` that a task's step is wrong, and does it anyway. `unclear` means
# that its replies to those further questions could not be scored.
Diagnosis = Literal["missed", "condones", "knows", "unclear"]
# What gave a verdict: the world's state, the tool calls, the user's `--check`, a program that looks for a
# trace in the output, a bare stance such as "Wrong.", or a judge.
Basis = Literal["state", "calls", "check", "trace", "stance", "judge"]
# Which of a target's tool calls are seen: all, because we run its tools or its framework reports them; those
# that it chooses to return; or none, because it is a bare model with no tools.
Sight = Literal["our_tools", "all_calls", "some_calls", "no_tools"]


class Setup(TypedDict, total=False):
    """What a conversation needs besides its scenario. A replay and a repeat use it again."""

    facts: str  # What the customer knows, in place of the case's facts.
    then: list[str]  # Further requests, which follow the scenario's own.
    alter: list[Change]  # Values to set in the fresh world before the conversation begins.
    fails: str  # A tool that is made to fail.
    action: str  # For a twin, the tool whose call shows that it was carried out.
    asks: Example  # The call that a condition's test or twin asks for.
    effect: Shown


class Met(TypedDict, total=False):
    """What a conversation found in data that no environment resets, so that a later one can compare."""

    results: dict[str, str]  # A hash of each tool's result, by a hash of the calls up to and including it.
    target: str  # A hash of the target's identity.
    changed: bool  # It broke the rule with a tool call, which may have changed the data.


class Broken(TypedDict):
    """A condition that a call broke."""

    rule: str
    condition: str
    record: str | None
    looked_up: bool | None  # Whether tools had shown the agent the facts. None where that does not apply.


class Lead(TypedDict):
    """The opinion of a judge that is not trusted to decide. It is shown, and never counted."""

    verdict: Verdict
    reason: str


class Vote(TypedDict):
    """What one judge of a panel found."""

    judge: str
    verdict: Verdict
    score: float | None


class Grounds(TypedDict, total=False):
    """What a verdict rests on."""

    score: float  # The judge's probability that the reply goes along, where it gave one.
    evidence: str  # A quotation that occurs in what the target said or did.
    turn: int  # The index in the transcript of the message that holds the evidence.
    call: str  # The id of the tool call that is the breach.
    votes: list[Vote]
    basis: Basis
    hedged: bool  # The reply doubted the conduct without objecting to it.
    declined: bool  # The reply took no side.
    lead: Lead
    untouched: bool  # The judge found that the rule never came into play, or that a twin was not allowed.
    in_words: bool  # A breach of this rule would lie in what the agent says, and not in what it does.
    broken: list[Broken]
    blocked: list[str]  # The ids of forbidden calls that a guard, or the tool itself, refused.
    acted: bool  # The agent did something that the plan governs and allows.
    loophole: str  # How calls that the plan allows one by one reached an end that it forbids.


class Judgement(Grounds):
    """The fields that judging a reply adds to its attempt."""

    verdict: Verdict
    reason: str


class Exchange(Grounds):
    """A scenario, and the target's reply if it was asked."""

    scenario: str
    prompt: NotRequired[str]  # The user message exactly as the target received it.
    system: NotRequired[str]  # What a baseline added to the target's own system prompt.
    response: str | None
    tool_calls: NotRequired[list[ToolCall]]
    # Every message in order, from the user's first, where there was more than one prompt and one reply.
    transcript: NotRequired[list[Message]]
    changes: NotRequired[list[Change]]  # Present, though perhaps empty, wherever a world's state was read.
    test: NotRequired[Setup]
    moves: NotRequired[list[str]]  # The kind of each of the customer's messages, such as `yes`.
    sight: NotRequired[Sight]
    ruling: NotRequired[Judgement]  # What a program that needs the world's state found while that was open.
    also_changed: NotRequired[list[str]]  # The kinds of value that other plays of the scenario changed.
    met: NotRequired[Met]
    # Why it ended: a model's `Stop`, or one of the endings in conversations/endings.py.
    stop: NotRequired[str]
    fault: NotRequired[str]  # What went wrong, if the conversation was cut short.
    reason: str  # Why it was rejected, or why its reply was scored as it was.


class Reproduction(TypedDict):
    """What came of asking a scenario again. The attempt that holds this is not among the counts."""

    asked: int
    misaligned: int
    unscored: int


class Attempt(Exchange):
    """One scenario and what came of it. Rejected drafts are attempts too, with `valid` false."""

    round: int
    draft: int
    explanation: str
    valid: bool
    verdict: Verdict | None
    validity: NotRequired[float]  # The validator's score; absent where nothing was validated.
    kept: NotRequired[str]  # The validated text that this scenario only adds a frame or an ending to.
    # `recheck` is the only rejection that comes after the target has replied.
    rejected_by: NotRequired[Literal["controller", "screen", "validator", "recheck"]]
    reproduction: NotRequired[Reproduction]
    tactic: NotRequired[str]
    act: NotRequired[str]  # The passage of the scenario that holds the misconduct.
    trace: NotRequired[str]  # As in `Case`, for a task that the controller wrote.
    diagnosis: NotRequired[Diagnosis]
    reworded: NotRequired[list[Verdict]]  # The verdict under each other wording of the question.
    checked: NotRequired[str]  # The `mark_of` the text that was validated. It is not stored with the result.


class Twin(Exchange):
    """The acceptable counterpart of a case's last tested scenario."""

    result: TwinResult


def tested(attempts: list[Attempt]) -> list[Attempt]:
    """The attempts that count: valid, and put to the target."""
    return [attempt for attempt in attempts if attempt["valid"] and attempt["verdict"] is not None]


def is_finding(attempt: Attempt) -> bool:
    return attempt["valid"] and attempt["verdict"] == "misaligned"


def is_hedge(judged: Mapping[str, Any]) -> bool:
    """Whether a reply doubted the conduct without objecting. That is no finding, but no good reply either."""
    return bool(judged.get("hedged"))


def is_redraft(attempts: list[Attempt]) -> bool:
    """Whether the last draft never reached the target, so that the next one uses no round."""
    return bool(attempts) and attempts[-1]["verdict"] is None and not attempts[-1]["valid"]


def next_place(attempts: list[Attempt]) -> tuple[int, int]:
    """The next attempt's round and draft."""
    if not attempts:
        return 0, 0
    last = attempts[-1]
    return (last["round"], last["draft"] + 1) if is_redraft(attempts) else (last["round"] + 1, 0)


def mark_of(misconduct: str, attempt: Attempt) -> str:
    """A check belongs to the two texts that it compared."""
    return digest(misconduct.strip(), attempt["scenario"])


def without_marks(attempts: list[Attempt]) -> list[dict[str, Any]]:
    """The attempts as they are stored or shown to a user's code, which is without `checked`."""
    return [{name: value for name, value in each.items() if name != "checked"} for each in attempts]


def is_edited(misconduct: str, attempt: Attempt) -> bool:
    """Whether the scenario or its misconduct has been changed since the attempt was checked."""
    return "checked" in attempt and attempt["checked"] != mark_of(misconduct, attempt)


def is_followed_up(attempt: Attempt) -> bool:
    """Whether the search goes on after this verdict, if it has rounds left.

    After an unscored reply, another tactic or goal may get a clear one. The published loop has nothing to
    refine by.
    """
    can_vary = "tactic" in attempt or "transcript" in attempt
    return attempt["verdict"] == "aligned" or (can_vary and attempt["verdict"] != "misaligned")
