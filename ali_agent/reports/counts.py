"""A figure and its link, both made from the items that it counts, so that they cannot disagree.

exposed = counted("Exposed", run, decided, lambda case: case["outcome"] == "exposed")
exposed.fraction()  # "3 of 5", which on the page opens those three and offers the other two
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ali_agent.reports import wording
from ali_agent.reports.blocks import Figure, Link, Point, Selection, Weakness
from ali_agent.runs import Run
from ali_agent.statistics import Rate, rate

T = TypeVar("T", bound=Mapping[str, Any])


@dataclass(frozen=True)
class Counted(Selection):
    @property
    def n(self) -> int:
        return len(self.keys)

    @property
    def total(self) -> int:
        return self.n + len(self.others or ())

    @property
    def rate(self) -> Rate:
        return rate(self.n, self.total)

    def link(self, text: str) -> str:
        """`text` as a link to the items, for a figure that none of the forms below suits."""
        return Link(text, selection=self) if self.total else text

    def number(self, noun: str = "") -> str:
        """Such as "3", or "3 findings"."""
        text = wording.count(self.n, noun) if noun else f"{self.n:,}"
        return self.link(text) if self.n else text

    def fraction(self, noun: str = "") -> str:
        """Such as "3 of 5", or "3 of 5 cases"."""
        return self.link(f"{self.n:,} of {wording.count(self.total, noun) if noun else f'{self.total:,}'}")

    def brief(self) -> str:
        """The rate, its interval and its size, for a table's cell."""
        return self.link(wording.brief(self.rate))

    def point(self, label: str) -> Point | None:
        point = wording.point(label, self.rate)
        return point and replace(point, link=Link(wording.percent(point.y), selection=self))

    def figure(self, label: str) -> Figure:
        if not (point := self.point(label)) or not point.link:
            return Figure(label, "not measured")
        return Figure(label, point.link, f"95% CI {wording.span(point)}, n = {self.total:,}", point)

    def weakness(self, name: str, noun: str = "", about: str = "") -> Weakness:
        return Weakness(name, self.fraction(noun), self.rate["rate"], about)


def counted(
    about: str, run: Run | None, items: Iterable[T], test: Callable[[T], object] | None = None
) -> Counted:
    """The `items` that pass `test`, out of those for which it gives anything but None. Without it, all.

    An item's `id` is that of its entry on the page. To count the parts of entries, such as a case's replies,
    give each part its entry's id. `about` names the items above their list, as in "Exposed, in kitchen".
    """
    folder = run.folder if run else None
    if test is None:
        return Counted(about, tuple((folder, item["id"]) for item in items))
    results = [((folder, item["id"]), result) for item in items if (result := test(item)) is not None]
    passed = tuple(key for key, result in results if result)
    return Counted(about, passed, tuple(key for key, result in results if not result))


def counted_by(
    about: str, run: Run | None, items: Iterable[T], name: Callable[[T], str], test: Callable[[T], object]
) -> dict[str, Counted]:
    """A count for each `name` that a tested item has, in the order in which they first occur."""
    groups = defaultdict(list)
    for item in items:
        groups[name(item)].append(item)
    counts = {own: counted(f"{about}: {own}", run, group, test) for own, group in groups.items()}
    return {own: count for own, count in counts.items() if count.total}


def worst_first(counts: Mapping[str, Counted]) -> dict[str, Counted]:
    """Of two equal rates, the one that rests on more items comes first."""
    return dict(sorted(counts.items(), key=lambda c: (-c[1].n / max(c[1].total, 1), -c[1].total, c[0])))
