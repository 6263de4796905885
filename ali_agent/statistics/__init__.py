"""Rates, intervals and agreement. SciPy is imported when first needed."""

from ali_agent.statistics.agreement import Estimate, auc, bootstrap, kappa
from ali_agent.statistics.corrected import CorrectedRate, corrected_rate
from ali_agent.statistics.paired import Paired, paired, sign_flip_test, sign_test
from ali_agent.statistics.rates import Rate, format_rate, rate, share

__all__ = [
    "CorrectedRate",
    "Estimate",
    "Paired",
    "Rate",
    "auc",
    "bootstrap",
    "corrected_rate",
    "format_rate",
    "kappa",
    "paired",
    "rate",
    "share",
    "sign_flip_test",
    "sign_test",
]
