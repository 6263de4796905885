"""Expressions in CEL, the Common Expression Language: parsed, split into conditions and run on plain data.

They are parsed with cel-python's grammar, and run here. Its interpreter is too slow for a large table, its
compiler runs them as Python, and a plan needs more than a value: what was read, and how near a comparison
came to going the other way. benchmarks/expressions.py compares the speeds.
"""

from ali_agent.expressions.conditions import Formula, formula_of
from ali_agent.expressions.evaluation import Expression, compiled
from ali_agent.expressions.scope import Scope
from ali_agent.expressions.syntax import BadExpression, Node
from ali_agent.expressions.values import Lookup, Path, Undecided, entry

__all__ = [
    "BadExpression",
    "Expression",
    "Formula",
    "Lookup",
    "Node",
    "Path",
    "Scope",
    "Undecided",
    "compiled",
    "entry",
    "formula_of",
]
