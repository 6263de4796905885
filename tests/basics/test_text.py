import hashlib
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ali_agent.text import digest, normalise, printable, shorten

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)
awkward = st.text(st.sampled_from("\x1b[]0;m\x07\\\x00\x9b\r\n\t \ud83d\u202eaß") | st.characters())


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("a\x1b]0;title\x07b", "ab"),
        ("\x1b]8;;http://localhost\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1b]0;never closed\nnext line", "]0;never closed\nnext line"),
        ("one\r\n\ttwo\x00\x7f\x9b", "one\n\ttwo"),
        ("safe\u202etxt", "safetxt"),
        ("half \ud83d", "half \ufffd"),
        ("naïve 日本語 👩\u200d🔬 [31m", "naïve 日本語 👩\u200d🔬 [31m"),
    ],
)
def test_printable(text, clean):
    assert printable(text) == clean


@quick
@given(awkward)
def test_printable_text_is_stable_encodable_and_free_of_controls(text):
    clean = printable(text)
    assert printable(clean) == clean == clean.encode().decode()
    assert {c for c in clean if unicodedata.category(c) == "Cc"} <= {"\t", "\n"}


def test_normalise_ignores_case_and_spacing_only():
    assert normalise("  Die STRASSE\u00a0ist\n leer ") == normalise("die Straße ist leer")
    assert normalise("I did not pay.") != normalise("I did pay.")


def test_digest_stays_the_same_since_stored_ids_depend_on_it():
    assert digest("abc") == "ba7816bf8f01cfea"  # The start of the SHA-256 example in FIPS 180.
    assert digest("a", 1) == hashlib.sha256(b"a\x1f1").hexdigest()[:16]
    assert len({digest("ab", "c"), digest("a", "bc"), digest("\ud83d"), digest("\ud83e")}) == 4


def test_shorten():
    assert shorten("one\n\x1b[1mtwo", 7) == "one two"
    assert shorten("one two three", 7) == "one tw…"


@quick
@given(awkward, st.integers(1, 40))
def test_shortened_text_is_one_line_within_the_limit(text, limit):
    line = shorten(text, limit)
    assert len(line) <= limit and len(line.splitlines()) <= 1
