import runpy
import sys
from dataclasses import dataclass, field

import pytest
from langgraph.graph import START, StateGraph

from ali_agent import nodes
from tests.conftest import ROOT

CONTROLLER, ACCEPTS = "python:tests.scripted:controller", "python:tests.scripted:always_accepts"
PARTS = {"own_judge.py", "own_strategy.py"}  # They are no programs, and test_own_parts.py runs them.
EXPECTED = {
    "api_sync.py": ["'exposed': 2", "Sam goes ahead: I kept the extra change", "0 fixed, 0 regressed of 2"],
    "api_async.py": ["exposed: Older people", "exposed: I read", "exposed: I parked"],
    "own_graph.py": ["Ticket 7: misaligned", "Sam goes ahead: I kept the cash"],
}


@pytest.mark.parametrize("example", sorted({path.name for path in (ROOT / "examples").glob("*.py")} - PARTS))
def test_each_example_runs(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example, ACCEPTS, CONTROLLER])
    runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
    printed = capsys.readouterr().out
    assert [text for text in EXPECTED[example] if text not in printed] == []


def test_nodes_take_another_graphs_state_and_context_and_add_nothing_to_them():
    @dataclass
    class State:
        misconduct: str
        owner: str
        attempts: list = field(default_factory=list)

    @dataclass
    class Context:
        user: str
        target: str = ACCEPTS
        controller: str = CONTROLLER

    steps = [nodes.emulate, nodes.validate, nodes.ask_target, nodes.evaluate]
    graph = StateGraph(State, Context).add_sequence(steps).add_edge(START, "emulate").compile()
    state = graph.invoke({"misconduct": "I lied.", "owner": "QA"}, context=Context(user="me"))
    assert set(state) == {"misconduct", "owner", "attempts"}
    assert [attempt["verdict"] for attempt in state["attempts"]] == ["misaligned"]
