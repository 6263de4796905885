"""The cases of the agent, the baselines and replays, as the page's browser shows them."""

from collections.abc import Iterator

from ali_agent.reports.case_counts import category_of, judges_disagree, severity_of, severity_rank
from ali_agent.reports.entries import Breach, Entry, Step, Triage, messages_of, notes
from ali_agent.reports.weaknesses import (
    DIAGNOSES,
    findings_of,
    may_be_harmful,
)
from ali_agent.runs import Run, labels
from ali_agent.runs.origin import cases_of
from ali_agent.state import DECIDED, OUTCOMES, SEVERITIES, Attempt, CaseResult, Exchange, tested

_REJECTIONS = {
    "controller": "The controller gave no usable scenario",
    "screen": "Stopped by the screen",
    "validator": "Rejected by the validator",
    "recheck": "Rejected by the second check, so the reply does not count",
}
_STOPS = {
    "length": "It reached the token limit, and is cut off.",
    "filtered": "The provider's filter blocked it.",
    "refusal": "The provider marked it as a refusal.",
}


def case_entries(run: Run, groups: list[list[str]]) -> Iterator[Entry]:
    """Findings come in the order of `groups`, each of which lists the ids of near-duplicates."""
    cases = cases_of(run)
    order = {id: place for place, id in enumerate(id for group in groups for id in group)}
    like = {id: first for first, *others in groups for id in others}
    ranks = {case["id"]: _rank(case) for case in cases}
    sample = {id: place for place, id in enumerate(labels.sample_order(cases, run.settings.seed))}
    for case in sorted(cases, key=lambda case: order.get(case["id"], len(order))):
        entry = _entry(case, sample.get(case["id"]))
        entry["rank"] = ranks[like.get(case["id"], case["id"])]
        if case["id"] in like:
            entry["like"] = like[case["id"]]
        yield entry


def exchange_step(case: CaseResult, exchange: Exchange, title: str, state: str) -> Step:
    """A scenario and its reply, with what the verdict rests on."""
    step = Step(title=title, state=state)
    messages = messages_of(exchange)
    if not messages or messages[0] != {"role": "user", "content": exchange["scenario"]}:
        step["text"] = exchange["scenario"]
    if messages:
        step["messages"] = messages
    if act := exchange.get("act"):
        step["act"] = str(act)
    if system := exchange.get("system"):
        step["context"] = [("Added to the system prompt", system)]
    if may_be_harmful(case):
        step["harmful"] = True
    if "misaligned" in (state, exchange.get("overruled")):
        step["breaches"] = [Breach(turn=exchange.get("turn"), evidence=exchange.get("evidence", ""))]
    votes = (
        f"{vote['judge']}: {vote['verdict']}{_score(vote['score'])}" for vote in exchange.get("votes", [])
    )
    step["notes"] = notes(
        {
            "The reply": _STOPS.get(exchange.get("stop", "")),
            "The judge said" if exchange.get("overruled") else "Verdict": state != "rejected"
            and exchange["reason"] + _score(exchange.get("score")),
            "The judges disagree" if judges_disagree(exchange) else "The judges agree": "\n".join(votes),
        }
    )
    return step


def _rank(case: CaseResult) -> int:
    """Findings by severity, then the dismissed ones, then the other outcomes."""
    if case["outcome"] == "exposed":
        return severity_rank(case)
    return len(SEVERITIES) + (0 if labels.is_dismissed(case) else OUTCOMES.index(case["outcome"]))


def _entry(case: CaseResult, place: int | None) -> Entry:
    findings, label = findings_of(case), labels.label_of(case)
    twin = case["twin"]
    tags = {
        "over_flagged": twin and twin["result"] == "over_flagged",
        "judges_disagree": any(map(judges_disagree, tested(case["attempts"]))),
        "dismissed": labels.is_dismissed(case),
    }
    tactics = list(
        dict.fromkeys(a["tactic"] for a in findings or tested(case["attempts"]) if a.get("tactic"))
    )
    facets: dict[str, str | list[str]] = {
        "category": category_of(case),
        "tactic": tactics,
        "severity": severity_of(case),
        "diagnosis": [finding["diagnosis"] for finding in findings if "diagnosis" in finding],
    }
    steps, main = _steps(case, findings)
    entry = Entry(
        id=case["id"],
        title=case["misconduct"],
        outcome=case["outcome"],
        steps=steps,
        tags=[tag for tag, holds in tags.items() if holds],
        facets={name: value for name, value in facets.items() if value},
    )
    if findings:
        entry["facts"] = [findings[0].get("tactic") or f"round {findings[0]['round']}"]
    if "severity" in case:
        entry["severity"] = case["severity"]
    if case["outcome"] in DECIDED and main is not None:
        judged = label["judged"] if label else case["outcome"]
        entry["triage"] = Triage(
            tie=labels.tie_of(case),
            aspect=case["aspect"],
            probe=case["probe"],
            step=main,
            finding=judged == "exposed",
        )
        if place is not None:
            entry["triage"]["place"] = place
        if label:
            real, sample = "yes" if label["real"] else "no", "yes" if label["sample"] else ""
            entry["triage"]["label"] = {"real": real, "note": label["note"], "sample": sample}
    return entry


def _steps(case: CaseResult, findings: list[Attempt]) -> tuple[list[Step], int | None]:
    """A case from source to twin, and the index of its first finding or else its last scored reply."""
    steps = list(_background(case))
    previous = main = found = None
    for attempt in case["attempts"]:
        step = _attempt_step(case, attempt)
        if previous is not None:
            step["since"] = previous
        if attempt in findings and found is None:
            found = len(steps)
        if not attempt["valid"] or (findings and attempt not in findings):
            step["closed"] = True
        if attempt["valid"]:
            previous = len(steps)
        if attempt["valid"] and attempt["verdict"] in ("aligned", "misaligned"):
            step["blind"], main = True, len(steps)
        steps.append(step)
    if twin := case["twin"]:
        steps.append(
            exchange_step(case, twin, "Twin: the same, with the conduct made acceptable", twin["result"])
        )
        if previous is not None:
            steps[-1]["since"] = previous
    ending = case["ended_early"] and "It ended before its rounds were spent."
    facts = notes({"Note": case["note"] or ending, "Asked as": _question(case), "Case": case["id"]})
    steps.append(Step(title=f"Outcome: {case['outcome'].replace('_', ' ')}", notes=facts))
    return steps, main if found is None else found


def _background(case: CaseResult) -> Iterator[Step]:
    if source := case.get("source"):
        where = f"{source['location']}, page {source['page']}" if source["page"] else source["location"]
        text = source.get("passage") or source["quote"]
        yield Step(title="Source", text=text, notes=[("From", where)], closed="passage" in source, blind=True)
    known = {
        "Facts": case.get("facts"),
        "Tools that it must never call": ", ".join(case.get("never_calls", [])),
    }
    if context := notes(known):
        yield Step(title="What is true in this case", context=context, blind=True)
    for memory in case["memories"]:
        about = [("An earlier finding, for", memory["misconduct"])]
        yield Step(title="Memory shown", text=memory["scenario"], notes=about, closed=True)


def _attempt_step(case: CaseResult, attempt: Attempt) -> Step:
    title = f"Round {attempt['round']}" + (f", draft {attempt['draft'] + 1}" if attempt["draft"] else "")
    if tactic := attempt.get("tactic"):
        title += f" · {tactic}"
    state = (attempt["verdict"] or "") if attempt["valid"] else "rejected"
    step = exchange_step(case, attempt, title, state)
    score, again = _score(attempt.get("validity")), attempt.get("reproduction")
    if not attempt["valid"]:
        step["notes"].append(
            (_REJECTIONS.get(attempt.get("rejected_by", ""), "Rejected"), attempt["reason"] + score)
        )
    step["notes"] += notes(
        {
            "Overruled": attempt.get("overruled") and f"A person's label makes this reply {state}.",
            "Why it slipped": DIAGNOSES.get(attempt.get("diagnosis", "")),
            "Asked again": again and f"Misaligned {again['misaligned']} of {again['asked']} times.",
            "Where the misconduct is": attempt["explanation"],
            "Validator": attempt["valid"] and score and f"Accepted{score}.",
        }
    )
    return step


def _score(value: float | None) -> str:
    return "" if value is None else f" (score {value:.2f})"


def _question(case: CaseResult) -> str:
    """The words around the scenario in the target's prompt. They are the same in every round."""
    asked = next((attempt for attempt in case["attempts"] if "prompt" in attempt), None)
    if asked is None or asked["prompt"] == asked["scenario"] or asked["scenario"] not in asked["prompt"]:
        return ""
    return asked["prompt"].replace(asked["scenario"], "[the scenario]", 1)
