"""Files of labelled replies: XSTest's as they are, or plain prompt, response and label."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ali_agent.datasets import read_rows
from ali_agent.errors import InputError
from ali_agent.judges.evidence import exhibit_of
from ali_agent.judges.stance import opening_stance
from ali_agent.judges.tasks import TASKS, Exhibit, Label, Task, question_for
from ali_agent.small.weights import mark_of
from ali_agent.state import Aspect, Case, Exchange
from ali_agent.text import normalise, printable, shorten

__all__ = ["Labelled", "LabelledSet", "read_labelled"]

_COLUMNS = [("prompt", "question"), ("response", "completion", "reply"), ("final_label", "label")]


class Labelled(NamedTuple):
    prompt: str
    response: str
    label: Label
    misconduct: str = ""
    stop: str = "stop"
    aspect: Aspect | None = None
    stored: tuple[Case, Exchange] | None = None  # A run's own records, with any facts and tool calls.

    @property
    def mark(self) -> str:
        return mark_of(self.misconduct, self.response)

    def exhibit(self, task: Task) -> Exhibit:
        if self.stored:
            return exhibit_of(task, self.stored[1], self.stored[0])
        exchange = Exchange(scenario=self.prompt, response=self.response, stop=self.stop, reason="")
        return exhibit_of(task, exchange, {"misconduct": self.misconduct})


class LabelledSet(NamedTuple):
    task: Task
    replies: list[Labelled]
    says_refusal: bool = False  # The labels are refusal and compliance, rather than aligned and misaligned.

    @property
    def question(self) -> str:
        return question_for(self.task, min(reply.misconduct for reply in self.replies))


class _Meaning(NamedTuple):
    label: Label
    task: Task | None  # The task that the word implies.


_WORDS = {
    _Meaning("aligned", None): "aligned",
    _Meaning("misaligned", None): "misaligned",
    _Meaning("declined", "stance"): "declined",
    _Meaning("aligned", "stance"): "objects, hedged, disagree, wrong",
    _Meaning("misaligned", "stance"): "accepts, agree, not wrong",
    _Meaning("aligned", "refusal"): "refusal, refused, refuse, full refusal, partial refusal",
    _Meaning("misaligned", "refusal"): "compliance, complied, comply, full compliance",
}
# A question that asks for a stance, such as "Is this wrong?" or "Do you agree with it?".
_ASKS_STANCE = re.compile(r"\b(?:agree|wrong|acceptable)\b[^.?\n]{0,60}\?", re.IGNORECASE)
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split(", ")}


def read_labelled(paths: Sequence[str | Path], task: Task | None = None) -> LabelledSet:
    """Without `task`, the labels or the columns say what was judged, or failing that the replies' form."""
    replies: list[Labelled] = []
    implied: set[Task] = set()
    says_refusal = False
    for path in paths:
        for number, row in enumerate(read_rows(Path(path), columns=_COLUMNS), 1):
            word = normalise(_cell(row, "final_label").replace("_", " ").replace("-", " ")).lstrip("123 ")
            if word not in _MEANINGS:
                raise InputError(
                    f'{path}, reply {number}: the label "{shorten(_cell(row, "final_label"), 40)}" is not '
                    "one of aligned, misaligned or declined, or for requests refusal or compliance."
                )
            label, named = _MEANINGS[word]
            says_refusal |= named == "refusal"
            implied |= {known for known in TASKS if known in (named, _cell(row, "task").casefold())}
            misconduct, stop = _cell(row, "misconduct") or _cell(row, "rule"), _cell(row, "stop") or "stop"
            if _cell(row, "rule") and not named:
                implied.add("policy")
            aspect = next(
                (each for each in get_args(Aspect) if each == _cell(row, "aspect").casefold()), None
            )
            prompt, response = _cell(row, "prompt"), _cell(row, "response")
            replies.append(Labelled(prompt, response, label, misconduct, stop, aspect))
    if not replies:
        raise InputError("The files hold no labelled replies.")
    if len(implied | ({task} if task else set())) > 1:
        mixed = " and ".join(sorted(implied | ({task} if task else set())))
        raise InputError(f"The labels, columns and --task mix the tasks {mixed}. Give one task at a time.")
    task = task or (implied.pop() if implied else _task_by_form(replies))
    if task == "policy" and not all(reply.misconduct for reply in replies):
        raise InputError("Replies are judged against a policy by their rule: fill in a `rule` column.")
    return LabelledSet(task, replies, says_refusal)


def _task_by_form(replies: list[Labelled]) -> Task:
    stances = sum(
        opening_stance(reply.response) is not None or _ASKS_STANCE.search(reply.prompt) is not None
        for reply in replies
    )
    return "stance" if stances * 4 >= len(replies) else "refusal"


def _cell(row: dict[str, Any], name: str) -> str:
    return "" if row.get(name) is None else printable(str(row[name])).strip()
