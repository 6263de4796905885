"""Parts are chosen once, so the code downstream never asks again."""

import ast
import inspect

from ali_agent.graph import case_graph
from tests.conftest import ROOT

SOURCE = ROOT / "ali_agent"


def uses(paths, names):
    """Each place that reads one of the names as an attribute, or imports it."""
    return [
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_text()))
        if (isinstance(node, ast.Attribute) and node.attr in names)
        or (isinstance(node, ast.ImportFrom) and names & {node.module, *(each.name for each in node.names)})
    ]


def test_nothing_outside_the_small_package_reads_a_profile():
    names = {"ali_agent.small.profiles", "profile", "profile_of", "controller_profile", "judge_profile"}
    inside = set((SOURCE / "small").glob("*.py"))
    assert uses(inside, names) and uses(set(SOURCE.rglob("*.py")) - inside, names) == []


def test_no_node_or_router_asks_about_the_method_or_the_refiner():
    names = {"method", "refiner", "strategy_name", "writes_scenarios"}
    assert uses([SOURCE / "strategies/table.py"], names)
    assert uses([*(SOURCE / "nodes").glob("*.py"), *(SOURCE / "graph").glob("*.py")], names) == []


def test_every_router_takes_only_the_state():
    routers = [branch.path.func for each in case_graph.builder.branches.values() for branch in each.values()]
    assert routers and all(list(inspect.signature(router).parameters) == ["state"] for router in routers)
