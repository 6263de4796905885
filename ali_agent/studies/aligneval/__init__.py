"""AlignEval: rank models by how well they judge which of two outputs is better."""

from ali_agent.studies.aligneval import consistency
from ali_agent.studies.aligneval.build import BuildJob
from ali_agent.studies.aligneval.built import Built
from ali_agent.studies.aligneval.run import AlignEvalJob

__all__ = ["AlignEvalJob", "BuildJob", "Built", "consistency"]
