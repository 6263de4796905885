"""The structure of a document: its headings, paragraphs, lists and tables, and what each item goes on from.

A parser for each format writes the document as an *outline*: plain text in which `#` opens a heading, a list
item has a marker and an indent, and a blank line ends a block. `blocks` reads outlines and typed text alike.
"""

from ali_agent.documents import cues
from ali_agent.documents.blocks import MARKER, Block, blocks
from ali_agent.documents.leads import Placed, placed
from ali_agent.documents.lists import with_bound_items
from ali_agent.documents.markup import MARKDOWN_SUFFIXES, docx_outline, html_outline, markdown_outline
from ali_agent.documents.pdf import pdf_outlines
from ali_agent.documents.right_to_left import is_right_to_left, right_to_left_pages

__all__ = [
    "MARKDOWN_SUFFIXES",
    "MARKER",
    "Block",
    "Placed",
    "blocks",
    "cues",
    "docx_outline",
    "html_outline",
    "is_right_to_left",
    "markdown_outline",
    "pdf_outlines",
    "placed",
    "right_to_left_pages",
    "with_bound_items",
]
