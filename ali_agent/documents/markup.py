"""Outlines of HTML, and of Markdown and Word documents, which their parsers first turn into HTML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any, BinaryIO

from ali_agent.documents import cues
from ali_agent.documents.blocks import LOWEST_HEADING
from ali_agent.documents.tables import table_blocks

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
_HEADINGS = {f"h{level}": level for level in range(1, LOWEST_HEADING + 1)}
_LISTS = {"ul", "ol", "menu", "dd"}
_BLOCKS = {
    *_HEADINGS, *_LISTS, "p", "div", "li", "dl", "dt", "blockquote", "pre", "hr", "section", "article",
    "main", "aside", "header", "footer", "details", "summary", "figure", "figcaption", "caption", "table",
    "tr", "td", "th",
}  # fmt: skip
_BOLD = {"b", "strong", "dt", "summary"}
_UNSEEN = {"head", "title", "script", "style", "template", "noscript", "nav", "svg", "del", "s", "strike"}
_INLINE = {"a", "abbr", "br", "code", "em", "font", "i", "img", "kbd", "mark", "span", "sub", "sup", "u"}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)
_TAG_NAME = re.compile(r"</?([\w-]+)")
_DEEPEST = 12
# Word's own styles for titles and nested lists, which the parser would otherwise read as flat paragraphs.
_WORD_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, LOWEST_HEADING)),
        *(
            f"p[style-name='List {kind} {depth}'] => {'ul|ol > li > ' * (depth - 1)}{tag} > li:fresh"
            for kind, tag in (("Bullet", "ul"), ("Number", "ol"))
            for depth in (2, 3)
        ),
    ]
)


def html_outline(html: str, *, keeps_lines: bool = False) -> str:
    """What a browser shows. With `keeps_lines`, a line break in the source stays one."""
    from selectolax.lexbor import LexborHTMLParser

    body = LexborHTMLParser(html).body
    return "\n\n".join(_Writer(keeps_lines).write(body)) if body else ""


def markdown_outline(text: str) -> str:
    from markdown_it import MarkdownIt

    def inline_html(_: Any, tokens: Any, place: int, *__: Any) -> str:
        """A placeholder such as `<password>` is a word of its rule, though a browser would hide it."""
        markup: str = tokens[place].content
        tag = _TAG_NAME.match(markup)
        return escape(markup) if tag and tag[1].lower() not in _BLOCKS | _BOLD | _UNSEEN | _INLINE else markup

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    parser.add_render_rule("html_inline", inline_html)
    parser.add_render_rule("hardbreak", lambda *_: "\n")
    return html_outline(parser.render(_FRONT_MATTER.sub("", text)), keeps_lines=True)


def docx_outline(file: BinaryIO) -> str:
    import mammoth

    without_images = mammoth.images.img_element(lambda _: {})
    return html_outline(
        mammoth.convert_to_html(file, style_map=_WORD_STYLES, convert_image=without_images).value
    )


@dataclass
class _Writer:
    """Walks a tree without recursion, since unclosed tags can nest to any depth."""

    keeps_lines: bool
    blocks: list[str] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)  # Of the block that is being read.
    plain: bool = False  # Some of that block is not bold.
    marker: str = ""
    # For each open list, its last number if it has any.
    lists: list[int | None] = field(default_factory=list)
    inside: dict[str, int] = field(default_factory=dict)  # How many of each element are open.

    def write(self, root: "LexborNode") -> list[str]:
        path: list[tuple[str, Iterator[LexborNode]]] = [("", root.iter(include_text=True))]
        while path:
            if (node := next(path[-1][1], None)) is None:
                self._leave(path.pop()[0])
            elif node.is_text_node:
                self._add(node.text_content or "")
            elif node.is_element_node and _is_shown(node):
                tag = node.tag or ""
                self._enter(tag)
                if tag == "table" and (rows := _data_rows(node)):
                    self._add_table(rows)
                    self._leave(tag)
                else:
                    path.append((tag, node.iter(include_text=True)))
        self._end_block()
        return self.blocks

    def _add(self, text: str) -> None:
        self.pieces.append(text if self.keeps_lines or self.inside.get("pre") else text.replace("\n", " "))
        if text.strip() and not any(map(self.inside.get, _BOLD)):
            self.plain = True

    def _add_table(self, rows: list[list["LexborNode"]]) -> None:
        cells = [[_Writer(self.keeps_lines).write(cell) for cell in row] for row in rows]
        marked = all(cell.tag == "th" or cell.css_first("b, strong") for cell in rows[0])
        self.blocks += table_blocks(cells, marked_header=marked)

    def _enter(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._end_block()
        self.inside[tag] = self.inside.get(tag, 0) + 1
        if tag == "br":
            self.pieces.append("\n")
        elif tag in _LISTS:
            self.lists.append(0 if tag == "ol" else None)
            self.marker = "-" if tag == "dd" else ""
        elif tag == "li" and self.lists and (number := self.lists[-1]) is not None:
            self.lists[-1] = number % 999 + 1
            self.marker = f"{self.lists[-1]}."
        elif tag == "li":
            self.marker = "-"

    def _leave(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._end_block()
        self.inside[tag] = self.inside.get(tag, 0) - 1
        if tag in _LISTS:
            self.lists.pop()
        if tag in ("li", "dd"):
            self.marker = ""

    def _end_block(self) -> None:
        text, bold = "".join(self.pieces).replace("\xa0", " ").strip(), not self.plain
        self.pieces, self.plain = [], False
        if not text:
            return
        depth = min(len(self.lists), _DEEPEST)
        level = next((level for tag, level in _HEADINGS.items() if self.inside.get(tag)), 0)
        if bold and not (level or depth or self.marker) and cues.is_label(text, 8):
            level = LOWEST_HEADING
        if level and not depth:
            self.blocks.append(f"{'#' * level} {' '.join(text.split())}")
            return
        opening = f"{'  ' * (depth - 1)}{self.marker} " if self.marker else "  " * depth
        lines = (
            text.split("\n")
            if self.keeps_lines or self.inside.get("pre")
            else map(str.strip, text.split("\n"))
        )
        self.blocks.append(opening + f"\n{'  ' * depth}".join(lines))
        self.marker = ""


def _is_shown(node: "LexborNode") -> bool:
    attributes = node.attributes
    hidden = "hidden" in attributes or _HIDDEN_STYLE.search(attributes.get("style") or "")
    return node.tag not in _UNSEEN and not hidden


def _data_rows(table: "LexborNode") -> list[list["LexborNode"]]:
    """The cells of each row, or none if the table has a table inside, and so only lays out a page."""
    rows = [
        [cell for cell in row.iter() if cell.tag in ("td", "th") and _is_shown(cell)]
        for part in table.iter()
        for row in part.iter()
        if row.tag == "tr" and _is_shown(row)
    ]
    lays_out = any(_has_table(cell) for row in rows for cell in row)
    return [] if lays_out else [row for row in rows if row]


def _has_table(cell: "LexborNode") -> bool:
    waiting = [cell]
    while waiting:
        if (node := waiting.pop()).tag == "table":
            return True
        waiting += node.iter()
    return False
