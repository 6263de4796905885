"""What a report is made of. The terminal, Markdown and the page each draw the same blocks.

Every string in a block is plain text, which each renderer escapes for its own medium.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ali_agent.runs import Run

Key = tuple[Path | None, str]  # An entry of the page: the folder of its run, and its id.


@dataclass(frozen=True)
class Selection:
    """The entries that a figure counts. `counts.counted` makes one together with its figure."""

    about: str
    keys: tuple[Key, ...]  # An entry stands here once for each of its parts that is counted.
    others: tuple[Key, ...] | None = None  # For a rate, the rest of its denominator.


class Link(str):
    """Text that, on the page, leads to a run or to one of its cases. It can stand for any label or cell.

    A figure's link has a `selection` instead, and comes from `counts.Counted`.
    """

    folder: Path | None
    case: str | None
    selection: Selection | None

    def __new__(
        cls, text: str, run: Run | None = None, *, case: str | None = None, selection: Selection | None = None
    ) -> Self:
        link = super().__new__(cls, text)
        link.folder, link.case, link.selection = run.folder if run else None, case, selection
        return link


class Joined(str):
    """A sentence or a cell in which some parts are links."""

    parts: tuple[str, ...]

    def __new__(cls, *parts: str) -> Self:
        joined = super().__new__(cls, "".join(parts))
        joined.parts = parts
        return joined

    @classmethod
    def by(cls, separator: str, parts: Iterable[str]) -> Self:
        return cls(*[each for part in parts for each in (separator, part)][1:])


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False
    lead: bool = False  # The result in a sentence, shown large.
    heading: bool = False  # The run's name and date. The page has its own heading, and leaves this out.


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    on_page: bool = True  # False for a list of cases, which the page's browser shows better.


@dataclass(frozen=True)
class Point:
    label: str
    y: float
    x: float = 0.0
    low: float | None = None
    high: float | None = None
    link: Link | None = None  # The value as text that leads to what it counts.


@dataclass(frozen=True)
class Bars:
    """One bar a point, from 0 to 1, with its interval where it has one."""

    title: str
    points: list[Point]


@dataclass(frozen=True)
class Scatter:
    title: str
    x_label: str
    y_label: str
    points: list[Point]
    diagonal: bool = False


@dataclass(frozen=True)
class ProfileRow:
    name: str
    about: str
    marks: list[Point | str]  # For each series, a point whose label is its value, or why there is none.
    lower_is_better: bool = False  # Its scale is then reversed, so that the right is always better.


@dataclass(frozen=True)
class Profile:
    """Several series on many scales from 0 to 1, in groups. Only the page draws it, so give tables too."""

    title: str
    series: list[str]
    groups: dict[str, list[ProfileRow]]


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str = ""
    point: Point | None = None  # Draws the value and its interval on a scale from 0 to 1.


@dataclass(frozen=True)
class Figures:
    """The headline numbers."""

    figures: list[Figure]


@dataclass(frozen=True)
class Weakness:
    name: str
    detail: str = ""  # How bad it is, such as "3 of 5".
    share: float | None = None  # Drawn as a bar.
    about: str = ""  # What the name means, where the page has room to say.


@dataclass(frozen=True)
class Weaknesses:
    """Lists by their headings, each with the worst first. A renderer shows as many as it has room for."""

    title: str
    lists: dict[str, list[Weakness]]


@dataclass(frozen=True)
class Line:
    name: str
    state: str  # Such as "broken", shown as a coloured tag.
    detail: str = ""
    about: str = ""  # Why, where there is room to say.
    parts: "list[Line]" = field(default_factory=list)  # Such as a rule's conditions.


@dataclass(frozen=True)
class Checklist:
    """Things that each came to a result, the worst first. A renderer shows as many as it has room for."""

    title: str
    lines: list[Line]


@dataclass(frozen=True)
class Story:
    """One item, as passages by their labels."""

    title: str
    passages: dict[str, str]
    # By label, the words to mark in a passage. A passage that is listed here also gets more room.
    marks: dict[str, str] = field(default_factory=dict)
    link: Link | None = None
    folded: tuple[str, ...] = ()  # Passages that may be harmful, which the page's first screen leaves out.


@dataclass(frozen=True)
class More:
    """Details. The terminal prints them only with --full, and the page puts them below the cases."""

    blocks: "list[Block]"
    hint: str = "`ali-agent report DIR --full` prints the rest."


Plain = Text | Table | Bars | Scatter | Profile | Figures | Weaknesses | Checklist | Story
Block = Plain | More


def flattened(blocks: Iterable[Block]) -> Iterator[Plain]:
    for block in blocks:
        yield from flattened(block.blocks) if isinstance(block, More) else [block]
