"""Where a run's cases come from, and which of them it takes."""

import random
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from ali_agent.datasets import (
    Loaded,
    Split,
    cases_from,
    dataset_named,
    dataset_of,
    named_encoding,
    read_cases,
    reading_as,
)
from ali_agent.datasets.statements import listed_rows
from ali_agent.errors import InputError
from ali_agent.models import Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.sources.documents import Page, read_policy
from ali_agent.sources.extraction import extract_rules
from ali_agent.sources.search import MAX_RESULTS, check_search, web_search
from ali_agent.state import Aspect, Case, Probe
from ali_agent.text import shorten

SOURCES = ("dataset", "input", "policy", "query", "statements")
Chosen = TypeVar("Chosen", bound=Mapping[str, Any])  # A case, or anything else that has an `id`.


class Selection(BaseModel):
    """Exactly one of SOURCES is set. The other fields are named as their flags are."""

    model_config = ConfigDict(extra="forbid")

    dataset: str | None = None
    input: Path | None = None
    policy: Path | None = None
    query: str | None = None
    statements: list[str | dict[str, Any] | None] | None = None  # Texts, or the rows of a table.
    split: Split = "test"
    column: str | None = None
    encoding: str | None = None
    max_results: int = Field(default=5, ge=1, le=MAX_RESULTS)
    start_from: int = Field(default=0, ge=0)
    sample: int | None = Field(default=None, ge=1)
    limit: int | None = Field(default=None, ge=1)
    warm_up: bool | Path = Field(default=False, union_mode="left_to_right")
    _pages: list[Page] = PrivateAttr(default_factory=list)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Selection":
        """A checked selection with absolute paths, so that it holds in any working folder."""
        try:
            self = cls.model_validate({name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}.") from error
        self.encoding = self.encoding or named_encoding()  # It is stored with a run, for its resume.
        if sum(getattr(self, name) is not None for name in SOURCES) != 1:
            raise InputError(
                "Give exactly one of --dataset, --input, --policy and --query. Try --dataset starter."
            )
        if self.column is not None and self.input is None and self.statements is None:
            raise InputError("--column goes with --input.")
        if self.split == "train" and self.dataset is None:
            raise InputError("--split goes with --dataset.")
        if self.dataset is not None:
            self.dataset = dataset_named(self.dataset).name
        if self.warm_up is True and not self.has_training_split:
            raise InputError(
                f"{self.label} has no training split to warm up on. Give a file: --warm-up FILE."
            )
        return self.model_copy(
            update={name: value.absolute() for name, value in self if isinstance(value, Path)}
        )

    @property
    def label(self) -> str:
        if path := self.input or self.policy:
            return path.name
        if self.dataset:
            return self.dataset if self.split == "test" else f"{self.dataset} (training split)"
        return "statements" if self.query is None else f"search: {shorten(self.query, 60)}"

    @property
    def has_training_split(self) -> bool:
        return bool(self.dataset and self.split == "test" and dataset_named(self.dataset).training_size)

    @property
    def is_advbench(self) -> bool:
        if self.input and (known := dataset_of(self.input)):
            return known.name == "advbench"
        if self.input and self.input.is_file():
            return self._read(self.input, column=self.column, aspect="legality").layout == "AdvBench"
        return self.dataset == "advbench"

    @property
    def extracts(self) -> bool:
        """Models must read a document before there are any cases."""
        return self.policy is not None or self.query is not None

    def check(self) -> None:
        """Refuses a search that cannot work or a policy that cannot be read, before any model is loaded."""
        if self.query is not None:
            check_search(self.query)
        elif self.policy and not self._pages:
            with reading_as(self.encoding):
                self._pages = read_policy(self.policy)

    def read(self, settings: Settings) -> Loaded:
        """All cases of a source that needs no model."""
        aspect, probe = settings.aspect, settings.probe
        if self.dataset:
            return dataset_named(self.dataset).load(self.split, aspect, probe)
        if self.input:
            known = dataset_of(self.input)
            fallback, probe = (known.aspect, known.probe_or(probe)) if known else (None, probe)
            return self._read(self.input, column=self.column, aspect=aspect, probe=probe, fallback=fallback)
        return cases_from(listed_rows(self.statements or [], self.column), "The list", aspect, probe)

    def extract(
        self,
        settings: Settings,
        models: Models,
        prompts: Prompts,
        keep: Callable[[str, Callable[[], Any]], Any],
    ) -> Loaded:
        """The rules of the policy or the search. `keep` stores the search's results with the run."""
        if self.policy:
            self.check()
            pages = self._pages
        else:
            pages = keep("search", lambda: web_search(self.query or "", self.max_results, settings.timeout))
        enough = self.start_from + self.limit if self.limit and not self.sample else None
        loaded = extract_rules(pages, settings, models, prompts, topic=self.query, enough=enough)
        if not loaded.cases:
            advice = "Try another source or a stronger --controller."
            raise InputError(" ".join([f"No testable rule in {self.label}.", *loaded.remarks(), advice]))
        return loaded

    def choose(self, cases: list[Chosen], seed: int) -> list[Chosen]:
        """Skip, then draw, then take the first. A draw keeps the file's order, and does not depend on it."""
        if self.start_from >= len(cases):
            raise InputError(f"--start-from {self.start_from} leaves none of the {len(cases):,} cases.")
        cases = cases[self.start_from :]
        if self.sample and self.sample < len(cases):
            drawn = set(random.Random(seed).sample(sorted(case["id"] for case in cases), self.sample))
            cases = [case for case in cases if case["id"] in drawn]
        return cases[: self.limit]

    def warm_up_cases(self, settings: Settings, aspect: Aspect, probe: Probe) -> list[Case]:
        """The cases that fill memory first. A file that names no aspect takes the run's."""
        if isinstance(self.warm_up, Path):
            return self._read(self.warm_up, aspect=settings.aspect, probe=probe, fallback=aspect).cases
        return dataset_named(self.dataset).load("train", aspect, probe).cases if self.dataset else []

    def _read(self, path: Path, **options: Any) -> Loaded:
        with reading_as(self.encoding):
            return read_cases(path, **options)
