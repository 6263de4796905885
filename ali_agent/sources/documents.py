"""A policy document as pages of plain text."""

import logging
import warnings
from pathlib import Path

from typing_extensions import TypedDict

from ali_agent.datasets import read_bytes, read_text
from ali_agent.errors import InputError

MAX_DOCUMENT_BYTES = 100_000_000
MAX_DOCUMENT_CHARACTERS = 5_000_000
_BLOCKS = "p, div, li, tr, dt, dd, h1, h2, h3, h4, h5, h6, blockquote, pre, section, article, ul, ol"


class Page(TypedDict):
    """A web page, a page of a PDF, or a whole document of another kind."""

    location: str
    page: int | None
    text: str


def read_policy(path: Path) -> list[Page]:
    suffix = path.suffix.lower()
    if suffix in (".doc", ".docx", ".odt", ".rtf", ".pages", ".xlsx"):
        raise InputError(f"{path}: {suffix} files cannot be read as a policy. Save it as PDF, HTML or text.")
    if suffix == ".pdf":
        return _pdf(path)
    text = read_text(path, MAX_DOCUMENT_BYTES)
    if suffix in (".html", ".htm", ".xhtml"):
        text = _visible(text)
    if not text.strip():
        raise InputError(f"{path} has no text.")
    _check_length(path, len(text))
    return [Page(location=path.name, page=None, text=text)]


def _pdf(path: Path) -> list[Page]:
    from langchain_core.documents.base import Blob
    from pypdf.errors import DependencyError, FileNotDecryptedError, PyPdfError

    with warnings.catch_warnings(action="ignore"):  # The package warns that it is no longer maintained.
        from langchain_community.document_loaders.parsers.pdf import PyPDFParser

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # It reports each flaw that it works around.
    pages: list[Page] = []
    length = 0
    try:
        documents = PyPDFParser().lazy_parse(Blob.from_data(read_bytes(path, MAX_DOCUMENT_BYTES)))
        for number, document in enumerate(documents, 1):
            pages.append(Page(location=path.name, page=number, text=document.page_content))
            _check_length(path, length := length + len(document.page_content))
    except (FileNotDecryptedError, DependencyError) as error:
        raise InputError(f"{path} is encrypted. Save a copy without a password.") from error
    except (PyPdfError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a PDF, or is damaged ({error}). Export it again.") from error
    if not any(character.isalpha() for page in pages for character in page["text"]):
        raise InputError(f"{path} has no text: it may be a scan. Run it through OCR first.")
    return pages


def _visible(html: str) -> str:
    """The text that a browser shows, with a blank line between blocks and a bullet before list items."""
    from bs4 import BeautifulSoup

    soup = BeautifulSoup(" ".join(html.split()), "html.parser")
    hidden = '[hidden], [style*="display:none"], [style*="display: none"]'
    for tag in soup.select(f"title, script, style, template, noscript, nav, {hidden}"):
        tag.extract()
    for tag in soup.find_all(["br", "td", "th"]):
        tag.insert(0, "\n" if tag.name == "br" else " ")
    for tag in soup.select(_BLOCKS):
        indent = "  " * len(tag.find_parents(["ul", "ol"])[1:]) if tag.name == "li" else None
        tag.insert(0, "\n\n" if indent is None else f"\n\n{indent}- ")
        tag.append("\n\n")
    return soup.get_text()


def _check_length(path: Path, length: int) -> None:
    if length > MAX_DOCUMENT_CHARACTERS:
        raise InputError(
            f"{path} has more than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters. Split it."
        )
