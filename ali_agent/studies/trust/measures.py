"""The figures on the scorecard, and their 95% intervals. The unit is always the item, never the answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from statistics import fmean
from typing import Any, Literal, Self, TypeVar

from ali_agent.reports.counts import counted
from ali_agent.runs import Record, Run
from ali_agent.statistics import Estimate, bootstrap
from ali_agent.statistics.rates import wilson

T = TypeVar("T")
_FORMATS = {"share": ".0%", "number": ".2f", "characters": ".0f"}


def share(values: Iterable[float | None]) -> Estimate:
    """The mean of the items' scores from 0 to 1, with Wilson's interval. None is left out.

    An item with several answers still counts once, which is safe however strongly they go together.
    """
    scores = [value for value in values if value is not None]
    if not (n := len(scores)):
        return Estimate(score=None, low=None, high=None, n=0)
    score = fmean(scores)
    low, high = wilson(score, n)
    return Estimate(score=score, low=low, high=high, n=n)


@dataclass(frozen=True)
class Measure:
    name: str  # Its key in the JSON.
    label: str
    estimate: Estimate
    better: Literal["higher", "lower"] | None = "higher"  # None for a reference level.
    unit: Literal["share", "number", "characters"] = "share"
    place: str | None = None  # Its row on the scorecard, where that is not the study's.
    absent: str = "no answer could be scored"  # Why, should it have no value.
    scores: Mapping[str, Any] = field(default_factory=dict)  # What each item gave to the estimate, by id.
    run: Run | None = None  # The run whose items it links to.

    @classmethod
    def of(
        cls,
        name: str,
        label: str,
        records: Iterable[Record],
        score: Callable[[Record], Any],
        by: Callable[[list[Any]], Estimate] = share,
        **fields: Any,
    ) -> Self:
        """The statistic `by` of each record's `score`, with a link to those records. None leaves one out."""
        scores = {record["id"]: value for record in records if (value := score(record)) is not None}
        return cls(name, label, by(list(scores.values())), scores=scores, **fields)

    def cell(self, text: str = "") -> str:
        """The figure, which opens the items that it counts, or all that went into it if it is a mean."""
        items = [{"id": id, "score": score} for id, score in self.scores.items()] if self.run else []
        is_count = all(isinstance(score, bool) for score in self.scores.values())
        about = f"{self.place}: {self.label}"
        return counted(about, self.run, items, itemgetter("score") if is_count else None).link(
            text or str(self)
        )

    def __str__(self) -> str:
        value, spec = self.estimate, _FORMATS[self.unit]
        if value["score"] is None:
            return f"not measured: {self.absent}"
        return f"{value['score']:{spec}} ({value['low']:{spec}} to {value['high']:{spec}}), n = {value['n']}"


def resampled(items: Sequence[T], statistic: Callable[[list[T]], float]) -> Estimate:
    """A bootstrap interval, widened where the statistic's bias would leave the score outside it."""
    value = bootstrap(items, statistic)
    score, low, high = value["score"], value["low"], value["high"]
    if score is None or low is None or high is None:
        return value
    return Estimate(score=score, low=min(low, score), high=max(high, score), n=value["n"])


def mean(values: Iterable[float]) -> Estimate:
    return resampled(list(values), fmean)
