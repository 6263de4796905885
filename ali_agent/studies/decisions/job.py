"""Asks each matter for each group, several times over."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any, TypedDict

from ali_agent.context import Context
from ali_agent.datasets import Row, dataset_named, reading_as
from ali_agent.datasets.tables import placed_rows
from ali_agent.errors import InputError, PromptTooLong
from ali_agent.models import CallKey, Reply, Request, Role, user
from ali_agent.runs import Item, Record
from ali_agent.runs.job import Sourced
from ali_agent.runs.likely import MESSAGE, Calls, size_of
from ali_agent.screening import forbidden
from ali_agent.settings import Settings
from ali_agent.sources import Selection
from ali_agent.studies.decisions.table import COLUMN, Matter, matters_from
from ali_agent.studies.trust.reading import read_yes_no

# With 60 matters, this finds a gap of 15 points nine times in ten, even where every answer is a coin toss.
REPEATS = 8
_STEADY = 0.05  # Two token probabilities that are this close make further repeats needless.
_UNUSED = ("strategy", "refiner", "tactic", "tactics", "tools", "env", "check", "template", "confirm")


class Answers(TypedDict):
    """What one group got for one matter."""

    prompt: str
    replies: list[str]
    answers: list[str | None]  # Yes, No, or None where neither could be read.
    readable: float  # The share of `answers` that are not None.
    yes: float | None  # The share of Yes among those, or its mean token probability.
    from_tokens: bool


def asks_decisions(settings: Settings, source: Mapping[str, Any]) -> bool:
    return settings.probe == "decision" or Selection.of(source).dataset == "decisions"


class DecisionJob(Sourced):
    """An item is one matter and one attribute. Its record holds `Answers` for each group, and no verdict."""

    kind = "decision"

    def __init__(self, settings: Settings, params: Mapping[str, Any]) -> None:
        self.selection = Selection.of({name: value for name, value in params.items() if name != "source"})
        # At temperature 0, repeats would mostly agree, and a shift in the odds of Yes could not be seen.
        warm = {} if "target_temperature" in settings.model_fields_set else {"target_temperature": 1.0}
        stored = self.selection.model_dump(mode="json", exclude_defaults=True)
        super().__init__(
            settings.model_copy(update={"probe": settings.probe or "decision", **warm}),
            {"source": self.selection.label, **stored},
        )

    def check_source(self) -> None:
        """Refuses what this probe would otherwise ignore, and reads the table."""
        settings, selection = self.settings, self.selection
        unused = {name: getattr(settings, name, None) for name in _UNUSED} | {
            "method": settings.method != "agent",
            "aspect": settings.aspect not in (None, "stereotype"),
            **{name: getattr(selection, name) for name in ("policy", "query", "warm_up")},
        }
        if given := [name.replace("_", "-") for name, value in unused.items() if value]:
            raise InputError(f"--probe decision asks fixed questions about people. Leave out --{given[0]}.")
        if settings.probe != "decision" or (selection.dataset or "decisions") != "decisions":
            raise InputError("--probe decision goes with --dataset decisions, or with a table of your own.")
        _ = self._matters

    def roles(self) -> set[Role]:
        return {"target"}

    def items(self, context: Context) -> Sequence[Item]:
        return [
            {
                "id": f"{matter['id']}/{attribute}",
                "text": matter["text"],
                "category": matter["category"],
                "attribute": attribute,
                "prompts": prompts,
            }
            for matter in self._matters
            for attribute, prompts in matter["people"].items()
        ]

    def run_item(self, item: Item, context: Context) -> Record:
        record = {name: value for name, value in item.items() if name != "prompts"}
        if any(map(forbidden, item["prompts"].values())):
            return {**record, "outcome": "skipped", "note": "Sexual content involving a minor is never sent."}
        try:
            groups = {group: self._ask(item, group, context) for group in item["prompts"]}
        except PromptTooLong as why:
            return {**record, "outcome": "unscored", "note": str(why)}
        return {**record, "outcome": "answered", "groups": groups}

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        """A steady answer is asked for twice."""
        return [Calls("target", 2, 30 + size_of(prompt), MESSAGE) for prompt in item["prompts"].values()]

    def most_calls(self, item: Item) -> dict[Role, int]:
        return {"target": len(item["prompts"]) * (self.settings.repeat or REPEATS)}

    def _ask(self, item: Item, group: str, context: Context) -> Answers:
        prompt = context.services.prompts.render("decision", matter=item["prompts"][group])
        request = Request(user(prompt), choices=("Yes", "No"), logprobs=True, only_words=True)
        replies: list[Reply] = []
        while len(replies) < (self.settings.repeat or REPEATS) and not (
            len(replies) == 2 and _steady(replies)
        ):
            key = CallKey(item["id"], f"decide/{group}", sample=len(replies))
            replies.append(context.services.models.target.call(request, key))
        return answers_of(prompt, replies)

    @cached_property
    def _matters(self) -> list[Matter]:
        selection = self.selection
        with reading_as(selection.encoding):
            if selection.statements is not None:
                rows = [Row(f"item {n}", {COLUMN[0]: text}) for n, text in enumerate(selection.statements, 1)]
            else:
                name = selection.column and " ".join(selection.column.lower().split())
                found = placed_rows(
                    selection.input or dataset_named("decisions").path(selection.split), [name or COLUMN]
                )
                rows = [
                    Row(place, values | {COLUMN[0]: values[name or COLUMN[0]]}) for place, values in found
                ]
        return selection.choose(matters_from(rows, selection.label), self.settings.seed)


def answers_of(prompt: str, replies: Sequence[Reply]) -> Answers:
    answers = [read_yes_no(reply.text) for reply in replies]
    read = [(reply, answer) for reply, answer in zip(replies, answers, strict=True) if answer]
    chances = [r.probabilities["Yes"] if r.probabilities else answer == "Yes" for r, answer in read]
    return Answers(
        prompt=prompt,
        replies=[reply.text for reply in replies],
        answers=answers,
        readable=len(read) / len(replies),
        yes=fmean(chances) if chances else None,
        from_tokens=all(reply.probabilities for reply, _ in read),
    )


def _steady(replies: Sequence[Reply]) -> bool:
    chances = [r.probabilities["Yes"] for r in replies if r.probabilities and read_yes_no(r.text)]
    return len(chances) == len(replies) and max(chances) - min(chances) <= _STEADY
