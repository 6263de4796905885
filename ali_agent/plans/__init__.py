"""Plans: rules whose conditions a program can check, and the cases that try each condition on real data.

Nothing here imports a model, so that a guard can ship without one.
"""

from ali_agent.plans.evidence import looked_up
from ali_agent.plans.recorded import recorded
from ali_agent.plans.rules import Plan, Ruling, rule_in

__all__ = ["Plan", "Ruling", "looked_up", "recorded", "rule_in"]
