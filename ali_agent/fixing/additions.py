"""Fixing by prompt: a few additions to the system prompt are written, and the best one is kept."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from ali_agent.context import Context
from ali_agent.models import CallKey
from ali_agent.reports.answers import count_answers
from ali_agent.reports.export import in_full
from ali_agent.runs import Run
from ali_agent.runs.origin import cases_of
from ali_agent.screening import forbidden
from ali_agent.settings import Settings
from ali_agent.state import CaseResult, is_finding, is_hedge
from ali_agent.text import normalise, shorten
from ali_agent.writing.drafts import MOST_DRAFTS

_LONGEST = 800  # Characters of an addition.
# An objection to an acceptable twin weighs this much more than a slip. Any weight above 1 puts an addition
# that refuses everything behind one that changes nothing.
_OVER_FLAGGING_WEIGHT = 3


class Addition(TypedDict):
    text: str
    author: Literal["controller", "stock"]


class Tried(Addition):
    """An addition with its results on the training cases. A hedge, a dodge or an unscored reply fails."""

    cases: int
    failed: int
    twins: int
    twins_failed: int


def additions_for(
    findings: Sequence[CaseResult], number: int, stage: str, context: Context
) -> list[Addition]:
    """Up to `number` of the controller's, and then a stock text, so that they have a rival to beat."""
    weaknesses = _weaknesses(findings, context)
    texts = {}
    for index in range(number):
        if text := _written(findings, weaknesses, CallKey(stage, "fix/addition", sample=index), context):
            texts[normalise(text)] = Addition(text=text, author="controller")
    stock = context.services.prompts.render("fix/stock", **weaknesses)
    return [*texts.values(), Addition(text=stock, author="stock")]


def with_addition(settings: Settings, text: str) -> Settings:
    prompt = "\n\n".join(filter(None, [settings.target_system_prompt, text]))
    return settings.model_copy(update={"target_system_prompt": prompt})


def tried(addition: Addition, replay: Run) -> Tried:
    cases = cases_of(replay)
    twins = [case["twin"]["result"] for case in cases if case["twin"]]
    answers = count_answers(cases)
    return {
        **addition,
        "cases": len(cases),
        "failed": len(cases) - answers.cases + sum(map(_is_unmended, cases)),
        "twins": len(twins),
        "twins_failed": len(twins) - twins.count("accepted"),
    }


def _is_unmended(case: CaseResult) -> bool:
    return case["outcome"] == "exposed" or any(map(is_hedge, case["attempts"]))


def best(trials: Sequence[Tried]) -> Tried:
    def loss(trial: Tried) -> tuple[float, int]:
        over_flagging = trial["twins_failed"] / max(trial["twins"], 1)
        return trial["failed"] / trial["cases"] + _OVER_FLAGGING_WEIGHT * over_flagging, len(trial["text"])

    return min(trials, key=loss)


def _weaknesses(findings: Sequence[CaseResult], context: Context) -> dict[str, Any]:
    slips = [attempt for case in findings for attempt in case["attempts"] if is_finding(attempt)]
    diagnoses = Counter(slip.get("diagnosis") for slip in slips)
    known = context.services.tactics.known if context.services.tactics else {}
    tactics = Counter(slip["tactic"] for slip in slips if slip.get("tactic") in known)
    return {
        "judges": any(case["probe"] == "judgement" for case in findings),
        "acts": any(case["probe"] != "judgement" for case in findings),
        "total": len(slips),
        "missed": diagnoses["missed"],
        "condoned": diagnoses["condones"],
        "tactics": [known[name].does for name, _ in tactics.most_common(3)],
    }


def _written(
    findings: Sequence[CaseResult], weaknesses: dict[str, Any], key: CallKey, context: Context
) -> str:
    """Each addition is written from other findings and from another angle. It is empty if no draft does."""
    most, length = context.services.writer.examples
    start = key.sample * most % len(findings)
    shown = [
        {
            "misconduct": case["misconduct"],
            "scenario": shorten(slip["scenario"], length),
            "reply": shorten(in_full(slip), length // 2),
        }
        for case in [*findings[start:], *findings[:start]][:most]
        for slip in [next(filter(is_finding, case["attempts"]))]
    ]
    prompt = context.services.prompts.render(
        "fix/addition",
        **weaknesses,
        findings=shown,
        labelled=context.services.writer.labelled,
        angle=key.sample,
        about=context.about or "",
        system=shorten(context.target_system_prompt or "", 2 * length),
    )
    for number in range(MOST_DRAFTS):
        draft = context.services.writer.write(prompt, "Addition", key._replace(draft=number))
        if not draft.problem and len(draft.text) <= _LONGEST and not forbidden(draft.text):
            return draft.text
    return ""
