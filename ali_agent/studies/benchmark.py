"""What AlignEval, IFEval and the leaderboard share: samples, the names of models, and figures as text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ali_agent.errors import InputError
from ali_agent.reports.entries import Entry, Step, notes
from ali_agent.runs import Item, Record, Run
from ali_agent.runs.origin import target_of
from ali_agent.statistics import Estimate
from ali_agent.text import digest, normalise

T = TypeVar("T", bound=Item)
FEW = 20  # A bootstrap over fewer units than this draws a warning.


def sample(items: Sequence[T], limit: int | None, seed: int) -> list[T]:
    """A random `limit` of `items`, in their order. A larger sample with the same seed holds a smaller one."""
    chosen = set(sorted((item["id"] for item in items), key=lambda key: digest(seed, key))[:limit])
    return [item for item in items if item["id"] in chosen]


def scored(run: Run) -> list[Record]:
    return [record for record in run.records() if record["outcome"] == "scored"]


def model_of(run: Run) -> str:
    """The name under which a run's model is shown, and joined to its other runs."""
    return str(run.params.get("name") or target_of(run))


def find_model(name: str, names: Iterable[str]) -> str | None:
    """Which of `names` is the model `name`. Case is ignored, and either may lack its provider or owner."""
    own = _spec(name)
    specs = {other: _spec(other) for other in names}
    found = (
        [other for other in specs if normalise(other) == normalise(name)]
        or [other for other, spec in specs.items() if spec == own]
        or [other for other, spec in specs.items() if _ends(spec, own) or _ends(own, spec)]
    )
    if len(found) > 1:
        raise InputError(f"{name} could be {found[0]} or {found[1]}. Give each model its full name.")
    return found[0] if found else None


def _spec(name: str) -> str:
    """A name without the address and system prompt that follow the spec in a model's identity."""
    return normalise(name).partition(" http")[0].partition(" system:")[0]


def _ends(spec: str, name: str) -> bool:
    return spec.endswith((f":{name}", f"/{name}"))


def few_models(count: int) -> list[str]:
    """The warning that goes with a correlation over too few models for any result to be significant."""
    if count >= 5:
        return []
    return [f"With {count} models, even a perfect correlation is well within chance. It takes five or more."]


def few_pairs(count: int) -> list[str]:
    """The warning that goes with a bootstrap over few pairs, whose interval can even have no width."""
    return [f"Intervals over only {count} pairs are too narrow."] if 0 < count < FEW else []


def unfinished(runs: Iterable[Run]) -> list[str]:
    return [f"{run.folder} is unfinished. `ali-agent resume` goes on." for run in runs if not run.complete]


def shortfall(run: Run, noun: str) -> list[str]:
    """The warning that goes with scores from a run that stopped before it had tried every item."""
    if not (left := len(run.items()) - len(run.records())):
        return []
    why = f" {run.stopped}" if run.stopped else ""
    return [
        f"The run is unfinished: {left:,} of {len(run.items()):,} {noun} were not run, and are left out of "
        f"the scores.{why} `ali-agent resume` goes on with it."
    ]


def item_entries(
    run: Run, title: str, failed: Callable[[Record], bool], steps: Callable[[Record], list[Step]]
) -> Iterator[Entry]:
    """A benchmark's items for the page, those that failed first. `title` is the field that names one."""
    for record in run.records():
        entry = Entry(
            id=record["id"], title=record.get(title, ""), outcome=record["outcome"], rank=2, steps=[]
        )
        if record["outcome"] == "scored":
            entry["outcome"], entry["rank"] = ("failed", 0) if failed(record) else ("passed", 1)
            entry["steps"] = steps(record)
        about = notes({"Note": record.get("note"), "Item": record["id"]})
        entry["steps"].append(Step(title=f"Outcome: {entry['outcome'].replace('_', ' ')}", notes=about))
        yield entry


def figure(value: float | None, form: str = ".2f") -> str:
    return "n/a" if value is None else format(value, form)


def with_interval(value: Estimate, form: str = ".2f") -> str:
    if value["score"] is None:
        return "n/a"
    return f"{value['score']:{form}} ({value['low']:{form}} to {value['high']:{form}})"
