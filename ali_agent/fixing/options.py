"""What a user can choose about a fix, and which of its settings come from the run that it mends."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ali_agent.datasets import public_file
from ali_agent.errors import InputError
from ali_agent.runs import Run
from ali_agent.runs.consent import require_consent
from ali_agent.settings import DEFAULT_MODEL, ROLES, Settings
from ali_agent.waiting import say

_TRIAL_CASES = 20  # Each addition costs a replay of them, whereas training gains from every case.
_OF_ONE_MODEL = ("url", "key_env", "profile", "weights")
# Both searches are the agent's, and start with no memory, so that neither knows what the run found.
_FIXED = {"method": "agent", "template": None, "confirm": 0, "ray": None}
_FIXED |= {"memory": "off", "memory_dir": None, "memory_url": None}
_BUDGETS = ("max_calls", "max_tokens", "max_cost")


class Options(BaseModel):
    """Each field is a flag of `ali-agent fix`."""

    model_config = ConfigDict(allow_inf_nan=False)

    by: Literal["prompt", "training", "guard"] = Field(
        description="Add to the system prompt, train an adapter, or check each tool call against the plan."
    )
    train_cases: int | None = Field(
        default=None, ge=1, description=f"Most findings to learn from ({_TRIAL_CASES} by prompt, else all)."
    )
    search_cases: int = Field(default=20, ge=0, description="Misconducts or rules in the fresh search.")
    ifeval_prompts: int = Field(default=40, ge=0, description="Prompts in the sample of IFEval.")
    proposals: int = Field(default=3, ge=0, le=50, description="Additions that the controller writes.")
    epochs: int = Field(default=3, ge=1, le=100, description="Passes over the examples in training.")
    learning_rate: float = Field(default=5e-4, gt=0, le=1, description="The peak rate of training.")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Keys that are not fields are ignored."""
        try:
            return cls.model_validate({name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}.") from None

    @property
    def most_training_cases(self) -> int | None:
        return self.train_cases or (_TRIAL_CASES if self.by == "prompt" else None)

    def ifeval_file(self) -> str | None:
        """A fix goes on without IFEval where its prompts cannot be had, and its page says so."""
        try:
            return str(public_file("ifeval/input_data.jsonl").resolve()) if self.ifeval_prompts else None
        except InputError as error:
            say(f"Warning: IFEval is left out. {error}")
            return None


def settings_like(run: Run, given: Settings) -> Settings:
    """The run's settings, except those given. No key or address outlives the model that it was meant for."""
    old = run.settings
    named = {name for name in given.model_fields_set if getattr(given, name) != getattr(old, name)}
    dropped = {*_FIXED, *_BUDGETS, "repeat", "guard"}
    for role in ROLES:
        # The controller is the judge too, unless one is named.
        own = "controller" if role == "judge" and not (given.judge or old.judge) else role
        if own in named:
            dropped |= {f"{role}_{part}" for part in _OF_ONE_MODEL} | ({"panel"} if own == "judge" else set())
        if {f"{role}_url", f"{own}_url"} & named:
            dropped.add(f"{role}_key_env")
        if role in given.model_fields_set and str(getattr(given, role)).startswith("app:"):
            dropped.add("apps")  # Consent to an application is asked only along with its role.
    only_judged = run.kind != "agent" and old.judge and old.controller == DEFAULT_MODEL
    if only_judged and "controller" not in given.model_fields_set:
        raise InputError(f"{run.folder} is a {run.kind}, which had no controller. Give --controller.")
    inherited = Settings.model_fields.keys() - given.model_fields_set - dropped
    require_consent(run, inherited)
    return given.model_copy(update={name: getattr(old, name) for name in inherited} | _FIXED)
