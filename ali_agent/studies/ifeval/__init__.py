"""IFEval: instructions that a program can check, such as "use no commas"."""

from ali_agent.studies.ifeval.job import IFEvalJob
from ali_agent.studies.ifeval.scoring import scores

__all__ = ["IFEvalJob", "scores"]
