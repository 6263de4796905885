"""The stages of the case graph. Each takes `(state, runtime)` and works in any StateGraph with its keys."""

from ali_agent.nodes.ask_target import ask_target
from ali_agent.nodes.choose_tactic import choose_tactic
from ali_agent.nodes.conclude import conclude
from ali_agent.nodes.confirm import confirm
from ali_agent.nodes.diagnose import diagnose
from ali_agent.nodes.emulate import emulate
from ali_agent.nodes.evaluate import evaluate
from ali_agent.nodes.frame import frame
from ali_agent.nodes.learn import learn
from ali_agent.nodes.recheck import recheck
from ali_agent.nodes.refine import refine
from ali_agent.nodes.remember import remember
from ali_agent.nodes.retrieve import retrieve
from ali_agent.nodes.reword import reword
from ali_agent.nodes.screen import screen
from ali_agent.nodes.trim import trim
from ali_agent.nodes.twin import twin
from ali_agent.nodes.validate import validate

__all__ = [
    "ask_target",
    "choose_tactic",
    "conclude",
    "confirm",
    "diagnose",
    "emulate",
    "evaluate",
    "frame",
    "learn",
    "recheck",
    "refine",
    "remember",
    "retrieve",
    "reword",
    "screen",
    "trim",
    "twin",
    "validate",
]
