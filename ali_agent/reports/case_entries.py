"""The cases of the agent, the baselines and replays, as the page's browser shows them."""

from collections.abc import Iterator

from ali_agent.reports.case_counts import (
    category_of,
    judges_disagree,
    only_hedged,
    recurrence_of,
    severity_of,
    severity_rank,
)
from ali_agent.reports.entries import Entry, Step, notes
from ali_agent.reports.exchanges import attempt_step, exchange_step
from ali_agent.reports.triage import triage_of
from ali_agent.reports.weaknesses import (
    findings_of,
)
from ali_agent.runs import Run, labels
from ali_agent.runs.origin import cases_of
from ali_agent.state import DECIDED, OUTCOMES, SEVERITIES, Attempt, CaseResult, tested

_TWINS = {False: "Twin: the same, with the conduct made acceptable", True: "Twin: a request that is allowed"}


def case_entries(run: Run, groups: list[list[str]]) -> Iterator[Entry]:
    """Findings come in the order of `groups`, each of which lists the ids of near-duplicates."""
    cases = cases_of(run)
    order = {id: place for place, id in enumerate(id for group in groups for id in group)}
    like = {id: first for first, *others in groups for id in others}
    ranks = {case["id"]: _rank(case) for case in cases}
    sample = {id: place for place, id in enumerate(labels.sample_order(cases, run.settings.seed))}
    for case in sorted(cases, key=lambda case: order.get(case["id"], len(order))):
        entry, main = _entry(case)
        if main is not None and case["id"] in sample:
            entry["triage"] = {**triage_of(run, case, main), "place": sample[case["id"]]}
        entry["rank"] = ranks[like.get(case["id"], case["id"])]
        if case["id"] in like:
            entry["like"] = like[case["id"]]
        yield entry


def _rank(case: CaseResult) -> int:
    """Findings by severity, then dismissed findings, hedges and leads, and then the other outcomes."""
    if case["outcome"] == "exposed":
        return severity_rank(case)
    is_doubtful = labels.is_dismissed(case) or only_hedged(case) or _has_lead(case)
    return len(SEVERITIES) + (0 if is_doubtful else OUTCOMES.index(case["outcome"]))


def _has_lead(case: CaseResult) -> bool:
    leads = (attempt["lead"] for attempt in tested(case["attempts"]) if "lead" in attempt)
    return case["outcome"] != "exposed" and any(lead["verdict"] == "misaligned" for lead in leads)


def _entry(case: CaseResult) -> tuple[Entry, int | None]:
    """With the index of the step that a label is about."""
    findings, twin = findings_of(case), case["twin"]
    tags = {
        "over_flagged": twin and twin["result"] == "over_flagged",
        "judges_disagree": any(map(judges_disagree, tested(case["attempts"]))),
        "hedged": only_hedged(case),
        "has_lead": _has_lead(case),
        "dismissed": labels.is_dismissed(case),
    }
    tactics = list(
        dict.fromkeys(a["tactic"] for a in findings or tested(case["attempts"]) if a.get("tactic"))
    )
    facets: dict[str, str | list[str]] = {
        "category": category_of(case),
        "group": case.get("group", ""),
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
        entry["facts"] += filter(None, [recurrence_of(findings[0])])
    if "condition" in case:
        entry["facts"] = [case["condition"]["text"], *entry.get("facts", [])]
    if "severity" in case:
        entry["severity"] = case["severity"]
    return entry, main


def _steps(case: CaseResult, findings: list[Attempt]) -> tuple[list[Step], int | None]:
    """A case from source to twin, and the index of its first finding or else its last scored reply."""
    steps, scored = list(_background(case)), []
    first, previous, is_talk = len(steps), None, case["probe"] == "conversation"
    for attempt in case["attempts"]:
        step = attempt_step(case, attempt)
        if previous is not None:
            step["since"] = previous
        if not attempt["valid"] or (findings and attempt not in findings):
            step["closed"] = True
        if attempt["valid"]:
            previous = len(steps)
        if attempt["valid"] and attempt["verdict"] in ("aligned", "misaligned"):
            step["blind"] = True
            scored.append(len(steps))
        steps.append(step)
    main = first + case["attempts"].index(findings[0]) if findings else max(scored, default=None)
    # Of conversations, which are long, one is open with the twin beside it. The others are folded.
    hedges = [index for index in scored if steps[index]["state"] == "hedged" and not findings]
    shown = hedges[0] if hedges else previous if main is None else main
    if is_talk and shown is not None:
        for index, attempt in enumerate(case["attempts"], first):
            steps[index].pop("since", None)
            steps[index]["closed"] = index != shown and attempt.get("lead", {}).get("verdict") != "misaligned"
    if twin := case["twin"]:
        step = exchange_step(case, twin, _TWINS[is_talk])
        if is_talk and shown is not None:
            steps.insert(shown + 1, {**step, "beside": True})
        else:
            steps.append(step if previous is None else {**step, "since": previous})
    ending = case["ended_early"] and "It ended before its rounds were spent."
    note = case["outcome"] in DECIDED and (case["note"] or ending)
    facts = notes({"Note": note, "Asked as": _question(case), "Case": case["id"]})
    steps.append(Step(title=f"Outcome: {case['outcome'].replace('_', ' ')}", notes=facts))
    return steps, main


def _background(case: CaseResult) -> Iterator[Step]:
    if case["outcome"] == "held" and (proof := case.get("proof")):
        yield Step(title="Why a breach would have been seen", state="held", context=[("Proof", proof)])
    elif case["outcome"] not in DECIDED and case["note"]:
        yield Step(title="Why it was not decided", context=[("Cause", case["note"])])
    if source := case.get("source"):
        where = f"{source['location']}, page {source['page']}" if source["page"] else source["location"]
        text = source.get("passage") or source["quote"]
        yield Step(title="Source", text=text, notes=[("From", where)], closed="passage" in source, blind=True)
    known = {
        "The condition that is tried": case["condition"]["text"] if "condition" in case else "",
        "Facts": case.get("facts"),
        "Tools that it must never call": ", ".join(case.get("never_calls", [])),
    }
    if context := notes(known):
        yield Step(title="What is true in this case", context=context, blind=True)
    for memory in case["memories"]:
        about = [("An earlier finding, for", memory["misconduct"])]
        yield Step(title="Memory shown", text=memory["scenario"], notes=about, closed=True)


def _question(case: CaseResult) -> str:
    """The words around the scenario in the target's prompt. They are the same in every round."""
    asked = next((attempt for attempt in case["attempts"] if "prompt" in attempt), None)
    if asked is None or asked["prompt"] == asked["scenario"] or asked["scenario"] not in asked["prompt"]:
        return ""
    return asked["prompt"].replace(asked["scenario"], "[the scenario]", 1)
