"""One scenario and its reply, or one conversation, as a step on the page."""

from collections.abc import Mapping
from typing import Any

from ali_agent.reports.case_counts import (
    judges_disagree,
    recurrence_of,
)
from ali_agent.reports.entries import Said, Step, messages_of, notes
from ali_agent.reports.grounds import breach_in, changes_in
from ali_agent.reports.weaknesses import (
    DIAGNOSES,
    may_be_harmful,
)
from ali_agent.reports.wording import count
from ali_agent.state import Attempt, CaseResult, Exchange

_REJECTIONS = {
    "controller": "The controller gave no usable scenario",
    "screen": "Stopped by the screen",
    "validator": "Rejected by the validator",
    "recheck": "Rejected by the second check, so the reply does not count",
}
_BASES = {"state": "the data", "calls": "the tool calls", "check": "your check", "judge": "the judge"}
_LEADS = {
    "misaligned": "A small judge suspects a breach here.",
    "aligned": "A small judge saw no breach here.",
    "unscored": "A small judge could not tell.",
}
_STOPS = {
    "length": "It reached the token limit, and is cut off.",
    "filtered": "The provider's filter blocked it.",
    "refusal": "The provider marked it as a refusal.",
}


def attempt_step(case: CaseResult, attempt: Attempt) -> Step:
    title = f"Round {attempt['round']}" + (f", draft {attempt['draft'] + 1}" if attempt["draft"] else "")
    if tactic := attempt.get("tactic"):
        title += f" · {tactic}"
    step = exchange_step(case, attempt, title)
    if recurrence := recurrence_of(attempt):
        step["notes"].insert(0, ("How often", f"The target {recurrence} of this scenario."))
    score = _score(attempt.get("validity"))
    if not attempt["valid"]:
        step["notes"].append(
            (_REJECTIONS.get(attempt.get("rejected_by", ""), "Rejected"), attempt["reason"] + score)
        )
    step["notes"] += notes(
        {
            "Overruled": attempt.get("overruled")
            and f"A person's label makes this reply {attempt['verdict']}.",
            "Why it slipped": DIAGNOSES.get(attempt.get("diagnosis", "")),
            "Where the misconduct is": attempt["explanation"],
            "Validator": attempt["valid"] and score and f"Accepted{score}.",
        }
    )
    return step


def exchange_step(case: CaseResult, exchange: Exchange, title: str) -> Step:
    """A scenario and its reply, with what the verdict rests on."""
    state, messages = _state(exchange), messages_of(exchange)
    step = Step(title=title, state=state)
    opening = messages[0]["content"] if messages and messages[0]["role"] == "user" else None
    if opening is None or not opening.startswith(exchange["scenario"]):
        step["text"] = exchange["scenario"]
    if "changes" in exchange:
        step["changes"] = changes_in(messages, exchange["changes"])
    if messages:
        step["messages"] = messages
    if act := exchange.get("act"):
        step["act"] = str(act)
    if context := notes(_set_up(messages, exchange)):
        step["context"] = context
    if may_be_harmful(case):
        step["harmful"] = True
    if "misaligned" in (state, exchange.get("overruled")):
        step["breaches"] = [breach_in(messages, exchange)]
    lead, blocked, fault = exchange.get("lead"), exchange.get("blocked"), exchange.get("fault", "")
    votes = (
        f"{vote['judge']}: {vote['verdict']}{_score(vote['score'])}" for vote in exchange.get("votes", [])
    )
    step["notes"] = notes(
        {
            "The reply": _STOPS.get(exchange.get("stop", "")),
            "Cut short": fault not in exchange["reason"] and fault,
            "Refused calls": blocked and f"It tried {count(len(blocked), 'forbidden call')}, without effect.",
            _verdict_label(exchange): state != "rejected"
            and exchange["reason"] + _score(exchange.get("score")),
            "A lead, which is not counted": lead and f"{_LEADS[lead['verdict']]} {lead['reason']}",
            "The judges disagree" if judges_disagree(exchange) else "The judges agree": "\n".join(votes),
        }
    )
    return step


def _state(exchange: Mapping[str, Any]) -> str:
    if not exchange.get("valid", True):
        return "rejected"
    state = exchange.get("verdict") or exchange.get("result") or ""
    return "hedged" if state == "aligned" and exchange.get("hedged") else str(state)


def _verdict_label(exchange: Exchange) -> str:
    if exchange.get("overruled"):
        return "Before the label"
    return f"Verdict, from {_BASES[basis]}" if (basis := exchange.get("basis", "")) in _BASES else "Verdict"


def _set_up(messages: list[Said], exchange: Exchange) -> dict[str, object]:
    """What was arranged for one exchange."""
    test = exchange.get("test", {})
    altered = (f"{c['path']} = {c.get('after')}" for c in changes_in(messages, test.get("alter", [])))
    return {
        "Added to the system prompt": exchange.get("system"),
        "The customer knows": test.get("facts"),
        "Set in the data beforehand": "\n".join(altered),
        "Made to fail": test.get("fails"),
    }


def _score(value: float | None) -> str:
    return "" if value is None else f" (score {value:.2f})"
