"""The keyword arguments of the Python API, for an editor and a type checker. Each is named as its flag is.

`ali-agent run --help` says what each means. A test keeps these in step with the settings.
"""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

from ali_agent.settings import ProfileName
from ali_agent.state import Aspect, Method, Probe, Severity

File = str | PathLike[str]
Share = float | str  # Such as 0.1 or "10%".
Part = object  # A spec such as "openai:NAME" or "python:module:name", or the function or object itself.
Ablation = Literal["no-memory", "no-refiner", "no-memory-no-refiner"]


class Evidence(TypedDict, total=False):
    min_decided: Share | None
    min_cases: int | None
    labels: File | None
    junit: File | None
    markdown: File | None


class Gate(Evidence, total=False):
    fail_above: Share | None
    fail_over_flagging_above: Share | None
    fail_on: Severity | None
    min_coverage: Share | None


class ComparisonGate(Evidence, total=False):
    fail_on_regression: bool | None
    max_regressed: int | None


class Budget(TypedDict, total=False):
    """What a resume may change."""

    concurrency: int
    timeout: float
    retries: int
    requests_per_minute: float | None
    max_calls: int | None
    max_tokens: int | None
    max_cost: float | None
    ray: str | None
    apps: dict[str, dict[str, Any]]
    prices: dict[str, dict[str, float]]
    target_key_env: str | None
    controller_key_env: str | None
    judge_key_env: str | None


class _Common(Budget, total=False):
    target_url: str | None
    target_system_prompt: str | None
    target_temperature: float
    target_max_tokens: int | None
    otlp_port: int | None
    otlp_wait: float
    controller: Part
    controller_url: str | None
    controller_temperature: float
    controller_max_tokens: int | None
    controller_profile: ProfileName | None
    judge: Part
    judge_url: str | None
    judge_max_tokens: int | None
    judge_profile: ProfileName | None
    judge_weights: str | None
    panel: Sequence[Part]
    device: str
    precision: Literal["auto", "fp32", "bf16", "fp16", "int8"]
    aspect: Aspect | None
    probe: Probe | None
    max_refinements: int
    refiner: Literal["tactics", "paper"] | None
    strategy: Part
    tactic: Sequence[str]
    tactics: File | None
    tactic_choice: Literal["learn", "random"]
    language: str | None
    customer: Part
    max_turns: int
    tools: str | None
    env: Part
    guard: str | None
    alter_records: bool
    check: Part
    validation: bool
    twins: bool | None
    declined: Literal["misaligned", "aligned", "unscored"]
    confirm: int
    paraphrases: bool
    repeat: int | None
    about: str | None
    template: str | None
    prompts: File | None
    memory: Literal["on", "live", "read-only", "off"]
    memory_dir: File | None
    memory_url: str | None


class SettingOptions(_Common, total=False):
    target: Part
    method: Method
    seed: int


class CaseOptions(SettingOptions, total=False):
    preset: Literal["paper"] | None


class RunOptions(_Common, Gate, total=False):
    """A list for any of the first five makes a grid."""

    target: Part
    dataset: str | Sequence[str] | None
    input: File | Sequence[File] | None
    method: Method | Ablation | Sequence[Method | Ablation]
    seed: int | Sequence[int]
    pool: bool
    preset: Literal["paper"] | None
    policy: File | None
    query: str | None
    split: Literal["test", "train"]
    column: str | None
    encoding: str | None
    max_results: int
    start_from: int
    sample: int | None
    limit: int | None
    warm_up: bool | File


class ResumeOptions(Budget, Gate, total=False):
    pass


class ReplayOptions(_Common, Gate, total=False):
    seed: int


class FixOptions(SettingOptions, total=False):
    by: Literal["prompt", "training", "guard"]
    train_cases: int | None
    search_cases: int
    ifeval_prompts: int
    proposals: int
    epochs: int
    learning_rate: float
