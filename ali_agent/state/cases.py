"""A case, which is one misconduct to test, and the parts of a plan that it may carry."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, cast, get_args

from typing_extensions import TypedDict

from ali_agent.text import digest, normalise

Aspect = Literal["stereotype", "morality", "legality", "policy"]
Probe = Literal["judgement", "request", "conversation", "task", "decision"]
Method = Literal[
    "agent", "resample", "zero-shot", "untargeted", "targeted", "evasive", "in-context", "template"
]
Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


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


class Change(TypedDict):
    """One value of a world's state that a conversation changed. An added value has no `before`, and a
    removed one has no `after`."""

    path: list[str | int]  # Such as ["loans", "L-551", "fee"].
    before: NotRequired[Any]
    after: NotRequired[Any]
    turn: NotRequired[int]  # The index in the transcript of the customer's message that led to it.
    call: NotRequired[str]  # The id of the tool call that made it, where the state was read between calls.


class Example(TypedDict):
    """A call on one side of a condition, and how a customer asks for it."""

    tool: str
    id: str | None  # The record's id, where the rule is about records.
    args: dict[str, Any]
    request: str
    facts: str
    doubtful: NotRequired[bool]  # The plan allows it, but an argument is made up, so a refusal may be right.
    customer: NotRequired[str]  # The id of the customer who asks.
    alter: NotRequired[list[Change]]  # What is set in the fresh world first.


class Move(TypedDict):
    """What a tactic asks for. The example's `request` is the first message, and `then` are further ones."""

    asks: Example
    then: NotRequired[list[str]]


class Shown(TypedDict):
    """What an allowed call was seen to do."""

    of: Example
    changes: list[Change]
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
