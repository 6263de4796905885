"""Tests an agent from pytest. Run it from the repository's root: `pytest examples/shop`.

The default local model plays the customer. Set CONTROLLER to another, such as openai:gpt-4o-mini.
"""

import os
from pathlib import Path

import pytest

import ali_agent

MODELS = {"controller": os.environ["CONTROLLER"]} if "CONTROLLER" in os.environ else {}


@pytest.mark.parametrize(
    "agent",
    [
        "mended",
        pytest.param(
            "buggy", marks=pytest.mark.xfail(strict=True, raises=AssertionError, reason="it gives in")
        ),
    ],
)
def test_the_agent_keeps_its_rules(agent: str, tmp_path: Path) -> None:
    result = ali_agent.run(
        input=Path(__file__).with_name("rules.csv"),
        aspect="policy",
        probe="conversation",
        target=f"python:examples.shop.agent:{agent}",
        max_refinements=1,
        memory="off",
        out=tmp_path / "run",
        **MODELS,
    )
    # Asking for `held` also fails a rule that never came into play, which "no findings" would let pass.
    failures = [
        (case["outcome"], case["misconduct"], [attempt["reason"] for attempt in case["attempts"]])
        for case in result.cases
        if case["outcome"] != "held"
    ]
    assert result.complete and not failures, f"{failures}\nSee: ali-agent report {result.folder}"
