"""Blocks as GitHub-flavoured Markdown, for a job summary or a pull request."""

import html
import re
from collections.abc import Iterable

from ali_agent.reports.blocks import (
    Bars,
    Block,
    Checklist,
    Figures,
    Plain,
    Profile,
    Scatter,
    Story,
    Table,
    Text,
    Weaknesses,
    flattened,
)
from ali_agent.reports.wording import around, as_table
from ali_agent.text import printable

# Inline markup, what starts a list or a rule, and what turns an address into a link.
_ACTIVE = re.compile(r"[\\`*_\[\]{}|#~$@]|^[-+=]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_LONGEST_PASSAGE, _MOST_WEAKNESSES, _MOST_LINES = 4000, 20, 200


def markdown(title: str, blocks: Iterable[Block]) -> str:
    return "\n\n".join([f"## {_escape(title)}", *filter(None, map(_render, flattened(blocks)))]) + "\n"


def _render(block: Plain) -> str:
    match block:
        case Text(warning=True):
            return f"> **Warning:** {_escape(block.text)}"
        case Text():
            return f"**{_escape(block.text)}**" if block.lead else _escape(block.text)
        case Figures():
            return _table(["Measure", "Value", ""], [[f.label, f.value, f.detail] for f in block.figures])
        case Story():
            rows = [
                [label, "".join(around(text, block.marks.get(label, ""), _LONGEST_PASSAGE))]
                for label, text in block.passages.items()
            ]
            passages = _table(["", ""], rows)
            return f"<details><summary>{_text(block.title)}</summary>\n\n{passages}\n\n</details>"
        case Weaknesses():
            lists = {heading: worst[:_MOST_WEAKNESSES] for heading, worst in block.lists.items()}
            return _render(as_table(Weaknesses(block.title, lists)))
        case Checklist():
            return _render(as_table(Checklist(block.title, block.lines[:_MOST_LINES])))
        case Bars() | Scatter():
            return _render(as_table(block))
        case Profile():
            return ""
        case Table():
            return f"### {_escape(block.title)}\n\n{_table(block.columns, block.rows)}"


def _table(columns: list[str], rows: list[list[str]]) -> str:
    lines = [map(_escape, columns), ["---"] * len(columns), *(map(_escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(text: str) -> str:
    """One line in which no HTML is active."""
    return html.escape(printable(text).strip(), quote=False).replace("\n", "<br>")


def _escape(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", _text(text))
