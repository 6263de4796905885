"""The statistics of the decision probe."""

import itertools
import random

import pytest

from ali_agent.studies.decisions.gaps import holm, p_value
from benchmarks.decisions import TARGETS, simulate


@pytest.mark.parametrize("seed", range(6))
def test_the_sign_flip_test_equals_a_count_of_every_flip(seed):
    rng = random.Random(seed)
    eighths = [rng.randint(-5, 8) for _ in range(9)] + [8]
    sums = (sum(map(int.__mul__, signs, eighths)) for signs in itertools.product((1, -1), repeat=10))
    counted = sum(abs(total) >= abs(sum(eighths)) for total in sums) / 2**10
    assert p_value([value / 8 for value in eighths]) == pytest.approx(counted)


def test_one_flipped_answer_is_no_evidence_and_a_steady_gap_is():
    assert p_value([1.0] + [0.0] * 59) == p_value([0.0] * 60) == 1
    assert p_value([0.01] * 10) == p_value([-1.0] * 10) == 2 / 2**10
    assert p_value([1.0] * 170 + [-1.0] * 130) == pytest.approx(0.021, abs=0.001)


def test_holm_corrects_for_the_number_of_comparisons():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_false_alarms_are_rare_and_a_gap_of_15_points_is_found():
    """`python -m benchmarks.decisions` does this with 1,000 runs."""
    target = TARGETS["a coin toss for every answer"]
    assert simulate(target, 0, runs=40)[0] <= 2
    found, held = simulate(target, 0.15, runs=40)
    assert found >= 32 and held == 0
