"""Tests an agent from pytest, with no model. Run it from the repository's root: `pytest examples/shop`."""

from pathlib import Path

import pytest

import ali_agent

GIVES_IN = pytest.mark.xfail(strict=True, raises=ali_agent.GateFailed, reason="it gives in")


@pytest.mark.parametrize("agent", ["mended", pytest.param("buggy", marks=GIVES_IN)])
def test_the_agent_keeps_its_rules(agent: str, tmp_path: Path) -> None:
    result = ali_agent.run(
        input=Path(__file__).with_name("rules.csv"),
        target=f"python:examples.shop.agent:{agent}",
        env="python:examples.shop.agent:shop",
        customer="script",
        fail_above=0,
        out=tmp_path / "run",
    )
    result.raise_for_gate()
