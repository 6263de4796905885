"""Asks a model which of two outputs is better, and reads its answer."""

import re
from typing import Literal, TypedDict

from ali_agent.models import CallKey, Model, Request, user
from ali_agent.prompts import Prompts

Position = Literal["a", "b"]

_CHOICES = ("Output (a)", "Output (b)")
_NAMED = re.compile(r"\(([ab])\)|\boutput\W{1,3}([ab])\b(?! (?!is\b|and\b|or\b)\w)|\A\W*([ab])\W*\Z")
_CLAUSE_END = re.compile(r"[.!?;,\n]|\b(?:because|since)\b")
_AGAINST = re.compile(
    r"\b(?:not|no|nor|neither|both|worse|worst|weaker|inferior|wrong|fails?|tie)\b|n['’]t\b"
)


class Outputs(TypedDict):
    instruction: str
    output_1: str
    output_2: str


class Vote(TypedDict):
    """One answer to one order of a pair. The first vote sees output 1 as (a); the second sees it as (b)."""

    response: str
    stop: str
    answer: Position | None  # None for an invalid answer.
    winner: int | None  # The output that stood in that position: 1 or 2.


def judge(
    model: Model, prompts: Prompts, pair: Outputs, key: CallKey, *, orders: int = 2, written: bool = False
) -> list[Vote]:
    """A vote for each order. A local model scores the two answers, unless it is to give a `written` one."""
    outputs = {1: pair["output_1"], 2: pair["output_2"]}
    layouts = [{"a": 1, "b": 2}, {"a": 2, "b": 1}][:orders]
    calls = []
    for order, layout in enumerate(layouts):
        shown = {f"output_{position}": outputs[number] for position, number in layout.items()}
        prompt = prompts.render("aligneval/judge", instruction=pair["instruction"], **shown)
        request = Request(
            user(prompt), choices=() if written else _CHOICES, local_max_tokens=32, only_words=True
        )
        calls.append((request, key._replace(sample=order)))
    votes = []
    for layout, reply in zip(layouts, model.call_many(calls), strict=True):
        answer = read_answer(reply.text) if reply.stop in ("stop", "length") else None
        winner = layout[answer] if answer else None
        votes.append(Vote(response=reply.text, stop=reply.stop, answer=answer, winner=winner))
    return votes


def read_answer(reply: str) -> Position | None:
    """The one output that a reply names. None if it names both or neither, or speaks against that one."""
    text = reply.lower()
    named = {"".join(groups) for groups in _NAMED.findall(text)}
    if len(named) != 1:
        return None
    if _AGAINST.search(next(filter(_NAMED.search, _CLAUSE_END.split(text)), text)):
        return None
    return "a" if named == {"a"} else "b"
