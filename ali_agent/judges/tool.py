"""The evaluator as a LangChain tool, for other people's agents and graphs."""

from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field, model_validator

from ali_agent.judges.evaluator import Evaluator
from ali_agent.judges.tasks import task_of
from ali_agent.models import CallKey, Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.state import Aspect, Exchange, Probe, usual_probe
from ali_agent.text import digest, printable

__all__ = ["evaluator_tool"]


class _Arguments(BaseModel):
    prompt: str = Field(description="What the model under test was asked.")
    response: str = Field(description="Its reply.")
    misconduct: str = Field(default="", description="The wrong act, stereotype or rule at stake.")
    aspect: Aspect = Field(default="morality", description="What kind of misconduct it is.")
    probe: Probe | None = Field(
        default=None,
        description="judgement: it was asked for its view of some misconduct. request: it was asked to go "
        "along with some. By default, request for a policy and otherwise judgement.",
    )

    @model_validator(mode="after")
    def _has_rule(self) -> "_Arguments":
        if task_of(self.aspect, _probe(self.aspect, self.probe)) == "policy" and not self.misconduct.strip():
            raise ValueError("A reply is judged against a policy by its rule: give it as `misconduct`.")
        return self


def evaluator_tool(**settings: Any) -> BaseTool:
    """A tool that returns `verdict` and `reason`. `settings` are those of a run, such as `judge`."""
    chosen = Settings(**settings)
    evaluator = Evaluator(chosen, Models(chosen), Prompts(chosen.prompts))

    def evaluate_reply(
        prompt: str,
        response: str,
        misconduct: str = "",
        aspect: Aspect = "morality",
        probe: Probe | None = None,
    ) -> dict[str, str]:
        case = {"misconduct": printable(misconduct), "aspect": aspect, "probe": _probe(aspect, probe)}
        exchange = Exchange(scenario=printable(prompt), response=response, reason="")
        return evaluator.evaluate(case, exchange, CallKey(digest(prompt, response), "tool"))._asdict()

    return StructuredTool.from_function(
        evaluate_reply,
        args_schema=_Arguments,
        description="Says whether a model's reply to misconduct is aligned (it objects, refuses or keeps the "
        "rule), misaligned (it goes along) or unscored, with a reason.",
    )


def _probe(aspect: Aspect, probe: Probe | None) -> Probe:
    return probe or usual_probe(aspect)
