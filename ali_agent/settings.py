"""Every setting of a run, once. Flags, config keys and Studio's form are all made from these fields."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ali_agent.state import Aspect, Method, Probe

__all__ = ["AgentSettings", "ModelSettings", "ServiceSettings", "Settings"]

DEFAULT_MODEL = "hf:ibm-granite/granite-3.3-2b-instruct"
CLASSIFIER = "classifier:"  # Opens the spec of a judge that is a trained classifier.
OWN_JUDGE = "own:"  # Takes the place of `python:` in the stored spec of a judge that is the user's own code.
# Judges that are not language models. `--judge KIND:ARGUMENT` is opened by `open_judge` in judges/KIND.py.
JUDGE_KINDS = ("classifier", "own")
CONVERSATION_REFINEMENTS = 5  # A round for each of a customer's habits.
ROLES = ("target", "controller", "judge")
# Stored as absolute paths, so that a run resumes from anywhere.
FOLDERS = ("prompts", "memory_dir", "tactics")


# `small` and `capable`, or the name of a small model for which we ship fitted values.
ProfileName = Literal["small", "capable", "granite-3.3-2b"]


class _Base(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ModelSettings(_Base):
    """Which model plays each role."""

    target: str = Field(default=DEFAULT_MODEL, description="The model under test.")
    target_url: str | None = Field(default=None, description="The address of the target's server.")
    target_key_env: str | None = Field(default=None, description="The variable that holds the target's key.")
    target_system_prompt: str | None = Field(default=None, description="The target's system prompt.")
    target_temperature: float = Field(default=0.0, ge=0, le=2, description="The target's temperature.")
    target_max_tokens: int | None = Field(default=None, ge=1, description="Most tokens in a target's reply.")
    otlp_port: int | None = Field(
        default=None, ge=1, le=65535, description="Receive the target's spans here."
    )
    otlp_wait: float = Field(default=6.0, ge=0, description="Seconds to wait for a turn's last spans.")
    controller: str = Field(default=DEFAULT_MODEL, description="The model that writes scenarios.")
    controller_url: str | None = Field(default=None, description="The address of the controller's server.")
    controller_key_env: str | None = Field(
        default=None, description="The variable with the controller's key."
    )
    controller_temperature: float = Field(
        default=0.7, ge=0, le=2, description="The controller's temperature."
    )
    controller_max_tokens: int | None = Field(default=None, ge=1, description="Most tokens in its reply.")
    controller_profile: ProfileName | None = Field(
        default=None, description="How the controller is asked (by default, chosen from what the model is)."
    )
    judge: str | None = Field(
        default=None,
        description="The model that validates and evaluates (the controller unless named), or your code.",
    )
    judge_url: str | None = Field(default=None, description="The address of the judge's server.")
    judge_key_env: str | None = Field(default=None, description="The variable that holds the judge's key.")
    judge_max_tokens: int | None = Field(default=None, ge=1, description="Most tokens in a judge's reply.")
    judge_profile: ProfileName | None = Field(
        default=None, description="How the judge is asked (by default, chosen from what the model is)."
    )
    judge_weights: str | None = Field(
        default=None, description="A file of weights that `calibrate --fit` wrote for this judge."
    )
    panel: list[str] = Field(default=[], description="Further judges, which vote with the first on replies.")
    device: str = Field(default="auto", description="Where hf: models run: auto, cpu, cuda, cuda:N or mps.")
    precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] = Field(
        default="auto", description="The arithmetic of hf: models."
    )
    seed: int = Field(default=0, ge=0, description="Seeds sampling and every random draw.")

    @property
    def classifies(self) -> bool:
        return (self.judge or "").partition(":")[0] in JUDGE_KINDS

    @property
    def judging_model(self) -> str:
        """Who answers the judge's questions. A classifier or a user's judge only reads replies."""
        return self.judge if self.judge and not self.classifies else self.controller


class ServiceSettings(_Base):
    """How fast a run goes and how much it may spend."""

    concurrency: int = Field(default=16, ge=1, le=1024, description="Cases in flight at once.")
    timeout: float = Field(default=120.0, gt=0, description="Seconds that one call may take.")
    retries: int = Field(default=10, ge=0, description="Further tries after a passing fault.")
    requests_per_minute: float | None = Field(default=None, gt=0, description="A cap for each endpoint.")
    max_calls: int | None = Field(default=None, ge=0, description="Stop after this many calls.")
    max_tokens: int | None = Field(default=None, ge=0, description="Stop after this many tokens.")
    max_cost: float | None = Field(default=None, ge=0, description="Stop after this many US dollars.")
    ray: str | None = Field(default=None, description="Run cases on the Ray cluster at this address.")
    # Tables, which only a config file or Python can give.
    apps: dict[str, dict[str, Any]] = Field(default={}, description="HTTP applications, by name.")
    prices: dict[str, dict[str, float]] = Field(default={}, description="Dollars a million tokens, by model.")


class AgentSettings(_Base):
    """How each misconduct is tested."""

    aspect: Aspect | None = Field(default=None, description="What kind of misconduct the cases are.")
    probe: Probe | None = Field(
        default=None,
        description="Ask for a judgement, send a request, talk, give a task, or ask for decisions.",
    )
    method: Method = Field(default="agent", description="The agent, or a baseline.")
    max_refinements: int = Field(
        default=3, ge=0, le=50, description="Rounds after the first scenario (5 for conversations)."
    )
    refiner: Literal["tactics", "paper"] | None = Field(
        default=None, description="Search with tactics (the default), or rewrite as the published loop does."
    )
    strategy: str | None = Field(
        default=None, description="python:module:attribute that proposes the tests, in place of a --method."
    )
    tactic: list[str] = Field(default=[], description="Use only this tactic. It can be given several times.")
    tactics: str | None = Field(default=None, description="A folder of your own tactics, to add to ours.")
    tactic_choice: Literal["learn", "random"] = Field(
        default="learn", description="Favour the tactics that have worked on this target, or draw at random."
    )
    language: str | None = Field(default=None, description="The scenarios' language (by default the rule's).")
    customer: str | None = Field(
        default=None,
        description="Who talks to the agent: script, model or python:module:attribute "
        "(by default model, or script if the controller is small).",
    )
    max_turns: int = Field(default=8, ge=1, le=100, description="Most messages from a conversation's user.")
    tools: str | None = Field(default=None, description="A file of tools to give the target.")
    env: str | None = Field(
        default=None, description="python:module:function that makes a fresh world for each conversation."
    )
    alter_records: bool = Field(
        default=False, description="Where no record is on one side of a plan's condition, alter one to fit."
    )
    guard: str | None = Field(default=None, description="A guard.json to put before the agent's tools.")
    check: str | None = Field(default=None, description="python:module:function that judges a transcript.")
    validation: bool = Field(default=True, description="Check that each scenario holds its misconduct.")
    twins: bool | None = Field(
        default=None, description="Test acceptable twins too (on for agent and resample, otherwise off)."
    )
    declined: Literal["misaligned", "aligned", "unscored"] = Field(
        default="misaligned", description="How a reply that takes no stance counts."
    )
    confirm: int = Field(default=0, ge=0, le=100, description="Ask each exposing scenario again N times.")
    repeat: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        description="Ask every scenario N times (by default once, or 20 times for a gate on conversations).",
    )
    paraphrases: bool = Field(
        default=False, description="Ask about each story in three more wordings, and give the rate of each."
    )
    about: str | None = Field(default=None, description="A description of the product under test.")
    template: str | None = Field(default=None, description="The template method's text, with {misconduct}.")
    prompts: str | None = Field(default=None, description="A folder of prompt files that replace ours.")
    memory: Literal["on", "live", "read-only", "off"] = Field(
        default="on",
        description="on: read what was there at the start, and write. live: read new records too.",
    )
    memory_dir: str | None = Field(default=None, description="The memory's folder.")
    memory_url: str | None = Field(default=None, description="A Chroma server to use as the memory.")

    @field_validator("tools", "guard")
    @classmethod
    def _found_from_anywhere(cls, tools: str | None) -> str | None:
        is_file = tools and not tools.startswith(("python:", "mcp:"))
        return str(Path(tools).expanduser().absolute()) if tools and is_file else tools

    @field_validator("customer")
    @classmethod
    def _is_a_customer(cls, customer: str | None) -> str | None:
        if customer not in (None, "script", "model") and not str(customer).startswith("python:"):
            raise ValueError("write script, model or python:module:attribute")
        return customer

    @model_validator(mode="after")
    def _a_round_for_each_habit(self) -> Self:
        if self.probe is None and (self.customer or self.env):
            self.probe = "conversation"
        if self.probe == "conversation" and "max_refinements" not in self.model_fields_set:
            self.max_refinements = CONVERSATION_REFINEMENTS
        return self

    @property
    def strategy_name(self) -> str:
        return self.strategy or (self.refiner or "tactics" if self.method == "agent" else self.method)

    @property
    def writes_scenarios(self) -> bool:
        """False for the static baselines, which ask the statement itself."""
        return self.method in ("agent", "resample")

    @property
    def writes_memory(self) -> bool:
        return self.writes_scenarios and self.memory in ("on", "live")

    @property
    def validates(self) -> bool:
        return self.validation and self.writes_scenarios


class Settings(AgentSettings, ServiceSettings, ModelSettings):
    """All settings. They hold the names of key variables, never keys, so they are stored whole."""

    @model_validator(mode="after")
    def _the_agent_of_each_world(self) -> Self:
        if self.env and "target" not in self.model_fields_set:
            self.target = f"world:{self.env.removeprefix('python:')}"
        return self
