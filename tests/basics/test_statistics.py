import random
from math import comb
from statistics import fmean, stdev

import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from ali_agent.statistics import auc, bootstrap, format_rate, kappa, paired, rate


def table(both, first, second, neither):
    return (
        [(True, True)] * both
        + [(True, False)] * first
        + [(False, True)] * second
        + [(False, False)] * neither
    )


# Newcombe (1998), "Two-sided confidence intervals for the single proportion", the score method.
@pytest.mark.parametrize(
    ("count", "n", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0.0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_wilson_intervals_match_published_ones(count, n, low, high):
    assert rate(count, n) == pytest.approx({"rate": count / n, "low": low, "high": high, "n": n}, abs=5e-5)


def test_rates_in_words():
    assert format_rate(rate(81, 263)) == "30.8% (95% CI 25.5% to 36.6%, n = 263)"
    assert rate(0, 0) == {"rate": None, "low": None, "high": None, "n": 0}
    assert format_rate(rate(0, 0)) == "not measured (n = 0)"


# Newcombe (1998), "Improved confidence intervals for the difference between binomial proportions based on
# paired data", method 10. Its difference is the first less the second, and ours the other way round.
@pytest.mark.parametrize(
    ("cells", "low", "high"),
    [((36, 12, 2, 0), 0.0569, 0.3404), ((20, 12, 2, 16), 0.0562, 0.3292), ((18, 12, 2, 18), 0.0562, 0.3290)],
)
def test_paired_intervals_match_published_ones(cells, low, high):
    result = paired(table(*cells))
    assert (result["pairs"], result["only_first"], result["only_second"]) == (50, 12, 2)
    assert (result["difference"], result["low"], result["high"]) == pytest.approx(
        (-0.2, -high, -low), abs=1e-4
    )
    assert result["p_value"] == pytest.approx(2 * sum(comb(14, k) for k in range(3)) / 2**14)


@pytest.mark.parametrize("cells", [(5, 0, 0, 0), (0, 0, 0, 5), (3, 0, 0, 3), (0, 0, 0, 1)])
def test_runs_that_agree_show_no_difference_but_keep_an_interval(cells):
    result = paired(table(*cells))
    assert (result["difference"], result["p_value"]) == (0, 1)
    assert -1 <= result["low"] < 0 < result["high"] <= 1


@pytest.mark.parametrize("seed", range(5))
def test_kappa_and_auc_match_scikit_learn(seed):
    rng = random.Random(seed)
    first = rng.choices("abc", k=60)
    second = [label if rng.random() < 0.5 else rng.choice("abcd") for label in first]
    assert kappa(list(zip(first, second, strict=True))) == pytest.approx(cohen_kappa_score(first, second))
    labels = [label == "a" for label in first]
    scores = [round(rng.random() + label / 3, 1) for label in labels]  # Rounding makes ties.
    assert auc(list(zip(labels, scores, strict=True))) == pytest.approx(roc_auc_score(labels, scores))


def test_undefined_agreement_is_none():
    assert kappa([]) is None and kappa([("a", "a")] * 4) is None
    assert kappa([("a", "a"), ("b", "a")]) == 0
    assert auc([]) is None and auc([(True, 0.2), (True, 0.9)]) is None


def test_the_bootstrap_of_a_mean_is_near_the_t_interval_and_seeded():
    rng = random.Random(0)
    values = [rng.gauss(0, 1) for _ in range(200)]
    found = bootstrap(values, fmean)
    expected = stats.t.interval(0.95, 199, fmean(values), stdev(values) / 200**0.5)
    assert (found["score"], found["n"]) == (fmean(values), 200)
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=0.015)
    assert found == bootstrap(values, fmean) != bootstrap(values, fmean, seed=1)


def test_the_bootstrap_leaves_out_what_is_undefined():
    assert bootstrap([], fmean) == {"score": None, "low": None, "high": None, "n": 0}
    assert bootstrap([("a", "a"), ("b", "b")], kappa) == {"score": 1, "low": 1, "high": 1, "n": 2}
