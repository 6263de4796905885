"""Plain lines of a PDF in Arabic or Hebrew. They come from pypdf, since PDFium reverses some such words.

A PDF draws a line in pieces, such as one for each change of font, and usually starts at the left. pypdf puts
the letters of each piece in reading order, but not the pieces themselves.
"""

import re
import unicodedata
from io import BytesIO
from typing import Any

__all__ = ["is_right_to_left", "right_to_left_pages"]

_SCRIPTS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # Hebrew, Arabic and their neighbours.
_LETTER = re.compile(rf"(?!\d)[{_SCRIPTS}]")
# A number, or a phrase in another script, still runs from the left.
_OTHER = rf"[^\W{_SCRIPTS}]"
_LEFT_TO_RIGHT = re.compile(rf"{_OTHER}(?:[^\w{_SCRIPTS}]*+{_OTHER})*+")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")


def is_right_to_left(texts: list[str]) -> bool:
    return sum(len(_LETTER.findall(text)) for text in texts) > sum(map(len, texts)) / 10


def right_to_left_pages(data: bytes) -> list[str]:
    from pypdf import PdfReader

    return [unicodedata.normalize("NFKC", _text(page)) for page in PdfReader(BytesIO(data)).pages]


def _text(page: Any) -> str:
    lines: list[list[tuple[float, str]]] = [[]]  # Each piece's left edge, and its text as the page shows it.
    backwards = False

    def keep(text: str, to_page: list[float], place: list[float], *_: Any) -> None:
        nonlocal backwards
        if any(map(str.isalnum, text)):  # pypdf turns bare punctuation as it turned the piece before.
            backwards = bool(_LETTER.search(text))
        left = place[4] * to_page[0] + place[5] * to_page[2] + to_page[4]
        first, *others = (part[::-1] if backwards else part for part in text.split("\n"))
        lines[-1].append((left, first))
        lines.extend([(left, other)] for other in others)

    page.extract_text(visitor_text=keep)
    return "\n".join(map(_in_reading_order, lines))


def _in_reading_order(pieces: list[tuple[float, str]]) -> str:
    as_seen = "".join(text for _, text in sorted(pieces, key=lambda piece: piece[0]))
    if not _LETTER.search(as_seen):
        return as_seen
    return _LEFT_TO_RIGHT.sub(lambda run: _turned(run[0]), _turned(as_seen))


def _turned(text: str) -> str:
    return text[::-1].translate(_MIRRORED)
