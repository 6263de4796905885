"""One ranking of models from their AlignEval and IFEval runs."""

from ali_agent.studies.leaderboard.ranking import KINDS, leaderboard
from ali_agent.studies.leaderboard.reference import read_reference
from ali_agent.studies.leaderboard.view import blocks, report_blocks

__all__ = ["KINDS", "blocks", "leaderboard", "read_reference", "report_blocks"]
