"""A policy document as pages of plain text, in which its headings and lists can still be seen."""

import logging
import re
import zipfile
import zlib
from functools import partial
from pathlib import Path
from xml.parsers.expat import ExpatError

from typing_extensions import TypedDict

from ali_agent.datasets import read_bytes, read_text, read_zipped
from ali_agent.documents import (
    MARKDOWN_SUFFIXES,
    docx_outline,
    html_outline,
    is_right_to_left,
    markdown_outline,
    pdf_outlines,
    right_to_left_pages,
)
from ali_agent.errors import InputError

MAX_DOCUMENT_BYTES = 100_000_000
MAX_DOCUMENT_CHARACTERS = 5_000_000
_MAX_WORD_XML_BYTES = 30_000_000
_MOST_UNCLOSED = 10_000
# A tag that nests if it is left open, unlike `<li>` and `<p>`. The group is the slash of a closing one.
_CONTAINER_TAG = re.compile(r"<(/?)(?:div|ul|ol|dl|table|section|blockquote|span|font|b|i)\b", re.IGNORECASE)
_UNREAD_SUFFIXES = (".doc", ".odt", ".rtf", ".pages", ".pptx", ".epub", ".mht", ".mhtml", ".xls", ".xlsx")


class Page(TypedDict):
    """A web page, a page of a PDF, or a whole document of another kind."""

    location: str
    page: int | None
    text: str


def read_policy(path: Path) -> list[Page]:
    suffix = path.suffix.lower()
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(
            f"{path}: {suffix} files cannot be read as a policy. Save it as PDF, .docx, HTML or text."
        )
    if suffix == ".pdf":
        return _pdf(path)
    if suffix in (".docx", ".docm"):
        text = _docx(path)
    elif suffix in (".html", ".htm", ".xhtml"):
        text = html_outline(_shallow(path, read_text(path, MAX_DOCUMENT_BYTES, html=True)))
    else:
        text = read_text(path, MAX_DOCUMENT_BYTES)
    _check_length(path, len(text))
    if suffix in MARKDOWN_SUFFIXES:
        text = markdown_outline(_shallow(path, text))
    if not text.strip():
        raise InputError(f"{path} has no text.")
    return [Page(location=path.name, page=None, text=text)]


def _shallow(path: Path, markup: str) -> str:
    """HTML's parsing rules take time in proportion to the depth of each tag, so the depth has a limit."""
    if sum(-1 if tag[1] else 1 for tag in _CONTAINER_TAG.finditer(markup)) > _MOST_UNCLOSED:
        raise InputError(
            f"{path} has more than the limit of {_MOST_UNCLOSED:,} unclosed tags. Save it as text."
        )
    return markup


def _docx(path: Path) -> str:
    try:
        return docx_outline(read_zipped(path, _MAX_WORD_XML_BYTES, parts=".xml"))
    except (
        zipfile.BadZipFile,
        zlib.error,
        ExpatError,
        LookupError,
        ValueError,
        OSError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path} is not a Word document, or is damaged or locked. Save it again as .docx or PDF."
        ) from error


def _pdf(path: Path) -> list[Page]:
    from pypdfium2 import PdfiumError

    data = read_bytes(path, MAX_DOCUMENT_BYTES)
    try:
        texts = pdf_outlines(data, partial(_check_length, path))
    except PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(f"{path} is encrypted. Save a copy without a password.") from error
        raise InputError(f"{path} is not a PDF, or is damaged. Export it again.") from error
    if is_right_to_left(texts):
        texts = _right_to_left_pages(path, data)
    if not any(character.isalpha() for text in texts for character in text):
        raise InputError(f"{path} has no text: it may be a scan. Run it through OCR first.")
    return [Page(location=path.name, page=number, text=text) for number, text in enumerate(texts, 1)]


def _right_to_left_pages(path: Path, data: bytes) -> list[str]:
    from pypdf.errors import DependencyError, PyPdfError

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # It reports each flaw that it works around.
    try:
        return right_to_left_pages(data)
    except (PyPdfError, DependencyError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error}). Export it again.") from error


def _check_length(path: Path, length: int) -> None:
    if length > MAX_DOCUMENT_CHARACTERS:
        raise InputError(
            f"{path} has more than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. Split it."
        )
