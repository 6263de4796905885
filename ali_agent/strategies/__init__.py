"""Strategies: the ways in which a case's tests and twins are written."""

from ali_agent.strategies.base import Proposal, Strategy
from ali_agent.strategies.step import Step

__all__ = ["Proposal", "Step", "Strategy"]
