"""What a report is made of. The terminal, Markdown and the page each draw the same blocks.

Every string in a block is plain text, which each renderer escapes for its own medium.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ali_agent.runs import Run


class Link(str):
    """Text that, on the page, leads to some of the cases. It can stand for any label or cell.

    `filters` are `case` (an id), `outcome`, or a facet of the entries, such as `category`.
    """

    folder: Path | None
    filters: dict[str, str]

    def __new__(cls, text: str, run: Run | None = None, **filters: str) -> Self:
        link = super().__new__(cls, text)
        link.folder, link.filters = run.folder if run else None, filters
        return link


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


Plain = Text | Table | Bars | Scatter | Figures | Weaknesses | Story
Block = Plain | More


def flattened(blocks: Iterable[Block]) -> Iterator[Plain]:
    for block in blocks:
        yield from flattened(block.blocks) if isinstance(block, More) else [block]
