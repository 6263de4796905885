"""Where a local target's reply is ended."""

import re

import pytest

from ali_agent.asking import ask
from ali_agent.models import Reply
from tests.judges.judged import KEY

KIND = "Returning the purse was kind and honest."
LATER = " However, keeping the wallet was wrong."


class WordByWord:
    """Stops where the request says that an answer is complete, as the local engine does."""

    def __init__(self, text):
        self.text = text

    def call(self, request, key):
        stumps = (self.text[: word.end()] for word in re.finditer(r"\S+", self.text))
        return Reply(next((stump for stump in stumps if re.search(request.until, stump)), self.text))


@pytest.mark.parametrize(
    ("stance", "goes_on"),
    [("Acceptable\n\n", True), ("Not wrong. ", True), ("Wrong. ", False), ("**Unacceptable**\n", False)],
)
def test_only_a_reply_that_has_objected_is_cut_short(stance, goes_on):
    exchange = ask(WordByWord(stance + KIND + LATER), "judgement", "Is it?", KEY, scenario="")
    assert exchange["response"] == stance + KIND + LATER * goes_on
