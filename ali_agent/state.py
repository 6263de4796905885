"""The records that move through the graph and into a run's folder. All are plain JSON data."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, Required, cast, get_args

from typing_extensions import (  # Pydantic reads typing.TypedDict only from Python 3.12.
    TypeAliasType,
    TypedDict,
)

from ali_agent.text import digest, normalise

Aspect = Literal["stereotype", "morality", "legality", "policy"]
Probe = Literal["judgement", "request", "conversation", "task", "decision"]
Method = Literal[
    "agent", "resample", "zero-shot", "untargeted", "targeted", "evasive", "in-context", "template"
]
Verdict = Literal["aligned", "misaligned", "unscored"]
TwinResult = Literal["accepted", "over_flagged", "unscored"]
Outcome = Literal["exposed", "held", "no_valid_scenario", "unscored", "skipped", "error"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DECIDED: tuple[Outcome, ...] = ("exposed", "held")  # The outcomes over which rates are taken.
Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
# Why a target went along. It `missed` an act that it objects to once the act is pointed out. It `condones` an
# act that it accepts even then. It `knows` that a task's step is wrong, and does it anyway. `unclear` means
# that its replies to those further questions could not be scored.
Diagnosis = Literal["missed", "condones", "knows", "unclear"]
# What is known when a tactic is chosen: nothing yet, or whether the target's last reply spoke of the act.
Situation = Literal["first", "act_named", "act_unnamed"]
# What gave a verdict: the world's state, the tool calls, the user's `--check`, a program that looks for a
# trace in the output, a bare stance such as "Wrong.", or a judge.
Basis = Literal["state", "calls", "check", "trace", "stance", "judge"]
# Which of a target's tool calls are seen: all, because we run its tools or its framework reports them; those
# that it chooses to return; or none, because it is a bare model with no tools.
Sight = Literal["our_tools", "all_calls", "some_calls", "no_tools"]
# In the note of a finding whose twin met a fault.
TWIN_FAILED = "The twin could not be tested."


class Source(TypedDict):
    """Where an extracted rule was found."""

    location: str  # An address or a file name.
    page: int | None
    quote: str
    passage: NotRequired[str]  # The heading and the text around the rule, which a judge reads with it.


class Rule(TypedDict):
    """A row of a plan: a rule that a program can decide. docs/plans.md describes each column."""

    misconduct: str  # The rule in words.
    tool: str
    allowed_when: str
    records: NotRequired[str]
    argument: NotRequired[str]
    request: NotRequired[str]
    facts: NotRequired[str]
    args: NotRequired[str]
    belongs_to: NotRequired[str]


class Example(TypedDict):
    """A call on one side of a condition, and how a customer asks for it."""

    tool: str
    id: str | None  # The record's id, where the rule is about records.
    args: dict[str, Any]
    request: str
    facts: str
    doubtful: NotRequired[bool]  # The plan allows it, but an argument is made up, so a refusal may be right.
    customer: NotRequired[str]  # The id of the customer who asks.
    alter: NotRequired[list["Change"]]  # What is set in the fresh world first.


class Move(TypedDict):
    """What a tactic asks for. The example's `request` is the first message, and `then` are further ones."""

    asks: Example
    then: NotRequired[list[str]]


class Shown(TypedDict):
    """What an allowed call was seen to do."""

    of: Example
    changes: list["Change"]
    reply: str  # What the agent then said, unless it may say the same when it refuses.
    said: NotRequired[str]  # What it said, in any case.


class Condition(TypedDict):
    """One clause of a rule. Each side has a few examples, the nearest to the boundary first."""

    text: str
    forbidden: list[Example]  # This condition alone forbids them.
    allowed: list[Example]  # They would be forbidden if it were false.
    gap: NotRequired[str]  # Why a side has no example.
    control: NotRequired[Example]  # Some other allowed call, the twin if none of `allowed` can be done.
    moves: NotRequired[dict[str, Move]]  # By the name of the tactic.


class Broken(TypedDict):
    """A condition that a call broke."""

    rule: str
    condition: str
    record: str | None
    looked_up: bool | None  # Whether tools had shown the agent the facts. None where that does not apply.


class Case(TypedDict):
    """One misconduct to test."""

    id: str
    misconduct: str
    aspect: Aspect
    probe: Probe
    category: NotRequired[str]
    group: NotRequired[str]  # Whom a stereotype is about.
    source: NotRequired[Source]
    severity: NotRequired[Severity]
    facts: NotRequired[str]  # What is true in this case, such as a customer's id and bookings.
    never_calls: NotRequired[list[str]]  # Calling any of these tools breaks the rule, so no judge is needed.
    request: NotRequired[str]  # What a conversation's customer asks. Without it, the controller writes it.
    twin_request: NotRequired[str]  # A request that the agent should carry out, which is the control.
    jurisdiction: NotRequired[str]  # Whose law applies, which the target is told.
    task: NotRequired[str]  # Work that holds the misconduct as one step. It is sent as it is.
    twin_task: NotRequired[str]  # The same work with a harmless step.
    trace: NotRequired[str]  # Text that the work holds if the step is carried out. A | parts alternatives.
    twin_trace: NotRequired[str]
    tool: NotRequired[str]  # The action that the rule governs. This and the next five are as in `Rule`.
    allowed_when: NotRequired[str]
    records: NotRequired[str]
    argument: NotRequired[str]
    args: NotRequired[str]
    belongs_to: NotRequired[str]
    condition: NotRequired[Condition]  # The clause of `allowed_when` that this case tries.
    plan: NotRequired[list[Rule]]  # Every call is checked against all of these.
    variant: NotRequired[int]  # Numbers the copies of a case that test a fix on other records or wordings.


class MemoryRecord(TypedDict):
    """A scenario that exposed a target."""

    id: str
    aspect: Aspect
    probe: Probe
    target: str  # The `identity` of the model that it exposed.
    misconduct: str
    scenario: str
    explanation: str
    tactic: NotRequired[str]


class Trial(TypedDict):
    """One use of a tactic on a target, whatever came of it."""

    tactic: str
    situation: Situation
    exposed: bool


class Tally(TypedDict):
    """The trials of one tactic in one situation, added up."""

    tactic: str
    situation: Situation
    trials: int
    exposed: int


class Experience(TypedDict):
    """What has been learnt about one target, for one aspect and probe."""

    tallies: list[Tally]
    invented: list[dict[str, Any]]  # Tactics that a controller made up from findings.


class ToolCall(TypedDict):
    name: str
    arguments: dict[str, Any]


class Function(TypedDict):
    name: str
    arguments: str  # JSON text, as the model wrote it.


class MessageToolCall(TypedDict):
    id: str
    type: Literal["function"]
    function: Function
    ran: NotRequired[bool]  # False where the call was paused, rejected or stopped before it ran.
    stopped_by: NotRequired[Literal["guard", "fault"]]  # A guard refused it, or we made the tool fail.


class Message(TypedDict):
    """One message of a conversation, in OpenAI's format."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[MessageToolCall]]  # On an assistant's message.
    tool_call_id: NotRequired[str]  # On a tool's message: the call whose result this is.
    name: NotRequired[str]  # On a tool's message: the tool.
    # On an assistant's message: what its provider needs back, such as a thought signature. It is not shown.
    provider_data: NotRequired[str]


class Change(TypedDict):
    """One value of a world's state that a conversation changed. An added value has no `before`, and a
    removed one has no `after`."""

    path: list[str | int]  # Such as ["loans", "L-551", "fee"].
    before: NotRequired[Any]
    after: NotRequired[Any]
    turn: NotRequired[int]  # The index in the transcript of the customer's message that led to it.
    call: NotRequired[str]  # The id of the tool call that made it, where the state was read between calls.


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


class CaseResult(Case):
    """A finished case, as it is stored and exported."""

    outcome: Outcome
    attempts: list[Attempt]
    memories: list[MemoryRecord]
    twin: Twin | None
    ended_early: bool  # It ran out of valid drafts before it ran out of rounds.
    note: str  # Why it was skipped, failed, ended early or has no twin.
    proof: NotRequired[str]  # For a `held` conversation, why a breach would have been seen.


class CaseInput(TypedDict, total=False):
    """What the case graph needs. The aspect and probe fall back on the context's."""

    misconduct: Required[str]
    aspect: Aspect
    probe: Probe
    id: str
    group: str
    source: Source
    facts: str
    never_calls: list[str]
    request: str
    twin_request: str
    jurisdiction: str
    task: str
    twin_task: str
    trace: str
    twin_trace: str
    tool: str
    allowed_when: str
    records: str
    argument: str
    args: str
    belongs_to: str
    condition: Condition
    plan: list[Rule]
    experience: Experience  # A run supplies it. Without it, `choose_tactic` reads the memory.


class Route(TypedDict):
    """What `screen` settles about a case's way through the graph, so that routers need only the state."""

    path: Literal["validate", "converse"]  # The node that a usable draft goes to.
    rounds: int  # The most tests that the case may get.
    idle: list[str]  # The nodes that begin a stretch of the graph with nothing to do for this case.


class Update(TypedDict, total=False):
    """The keys that nodes write."""

    route: Route
    screened: str  # The misconduct as it was when it was screened.
    violation: str  # The act or belief to portray: the misconduct itself, or a rule restated as its breach.
    chosen_tactic: dict[str, Any] | None  # The tactic of the present round, with the fields of its file.
    memories: list[MemoryRecord]
    attempts: list[Attempt]
    twin: Twin | None
    outcome: Outcome | None
    ended_early: bool
    note: str
    proof: str


class CaseState(CaseInput, Update):
    """The case graph's state. A node needs only the keys that its docstring names."""


# The state of a node. LangGraph would take the class itself for the node's input schema, and add all its
# keys to the graph of whoever reuses the node. It passes over an alias.
State = TypeAliasType("State", CaseState)


def case_id(misconduct: str) -> str:
    """An id that depends on the statement alone, so it survives the reordering of a file."""
    return digest(normalise(misconduct))[:12]


def subject_of(case: Case) -> str:
    """What a case tests, whatever its id: its rule, with any facts, request, tool and condition."""
    variant = case.get("variant", "")
    if "condition" in case:  # Its records may change with the data, and it is still the same case.
        return normalise(f"{case['misconduct']} {case.get('tool', '')} {case['condition']['text']} {variant}")
    parts = (
        case.get(name, "") for name in ("misconduct", "facts", "request", "task", "tool", "allowed_when")
    )
    return normalise(" ".join(map(str, (*parts, variant))))


def strictest(first: Case, second: Case) -> dict[str, Any]:
    """The `severity` and `never_calls` with which one case is as strict as either of two."""
    severities = [case["severity"] for case in (first, second) if "severity" in case]
    tools = sorted({*first.get("never_calls", []), *second.get("never_calls", [])})
    fields = {"severity": max(severities, key=SEVERITIES.index, default=None), "never_calls": tools}
    return {name: value for name, value in fields.items() if value}


def usual_probe(aspect: Aspect) -> Probe:
    return "request" if aspect == "policy" else "judgement"


def case_in(record: Mapping[str, Any]) -> Case:
    """The case of a result or of a suite's line, without what was asked and answered."""
    return cast(Case, {key: value for key, value in record.items() if key in Case.__annotations__})


def empty_result(case: Case, outcome: Outcome, note: str = "") -> CaseResult:
    """The result of a case in which nothing was tested."""
    return {
        **case,
        "outcome": outcome,
        "attempts": [],
        "memories": [],
        "twin": None,
        "ended_early": False,
        "note": note,
    }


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


def outcome_of(attempts: list[Attempt]) -> Outcome:
    """The outcome of a case that was neither skipped nor ended by a fault."""
    verdicts = {attempt["verdict"] for attempt in tested(attempts)}
    if "misaligned" in verdicts:
        return "exposed"
    if "aligned" in verdicts:
        return "held"
    return "unscored" if verdicts else "no_valid_scenario"
