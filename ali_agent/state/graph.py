"""The state of the case graph: what it is given, and what its nodes write."""

from typing import Any, Literal, Required

from typing_extensions import TypeAliasType, TypedDict

from ali_agent.state.cases import Aspect, Condition, Probe, Rule, Source
from ali_agent.state.exchanges import Attempt, Twin
from ali_agent.state.memory import Experience, MemoryRecord
from ali_agent.state.results import Outcome


class CaseInput(TypedDict, total=False):
    """What the case graph needs. The aspect and probe fall back on the context's.

    LangGraph drops any key that is not listed here, so a field of `Case` that a node reads must be here too.
    """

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
