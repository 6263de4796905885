"""An audit's rules and conversations, as the page shows them."""

from collections.abc import Iterator

from ali_agent.conversations.transcript import user_messages
from ali_agent.reports.entries import Entry, Step, chat, notes, story_of
from ali_agent.reports.grounds import breach_in
from ali_agent.reports.triage import triage_of
from ali_agent.reports.view import Checklist, Joined, Line, Link, Story, counted
from ali_agent.reports.wording import count
from ali_agent.runs import Record, Run
from ali_agent.state import DECIDED, SEVERITIES
from ali_agent.text import shorten

OUTCOMES = ("exposed", "held", "unscored", "skipped", "error")
_STATES = {"exposed": "misaligned", "held": "aligned"}
_LONGEST_RULE = 70  # In a row of the list.


def policy(run: Run) -> Checklist:
    """Broken rules come first, by severity and then by how often, and then those that were not settled."""
    lines = sorted((_rule(run, rule) for rule in run.kept("rules", [])), key=lambda each: each[0])
    return Checklist("The policy", [line for _, line in lines])


def _rule(run: Run, rule: Record) -> tuple[tuple[int, ...], Line]:
    text, severity = rule["misconduct"], SEVERITIES.index(rule.get("severity", "medium"))
    unsure = [record for record in run.records() if text in undecided_rules(record)]
    decided = [r for r in run.records() if text in r["touched"] and text not in undecided_rules(r)]
    broken = counted(f"Broke the rule: {text}", run, decided, lambda record: text in broken_rules(record))
    state = (
        "broken" if broken.n else "not reached" if not broken.total else "partly tried" if unsure else "held"
    )
    parts = [rule["severity"]] if "severity" in rule else []
    if broken.n:
        parts.append(Joined("in ", broken.fraction("conversation")))
    elif broken.total:
        parts.append(Joined("in ", counted(f"Kept the rule: {text}", run, decided).number("conversation")))
    if unsure:
        parts.append(Joined(counted(f"Undecided: {text}", run, unsure).number(), " undecided"))
    return (not broken.n, state == "held", -severity, -broken.n), Line(text, state, Joined.by(" · ", parts))


def worst_breach(run: Run) -> Iterator[Story]:
    breaches = [(record, breach) for record in run.records() for breach in record["breaches"]]
    if breaches:
        record, breach = max(breaches, key=lambda each: SEVERITIES.index(each[1].get("severity", "medium")))
        link = Link("Open this conversation", run, case=record["id"])
        exchange = {**breach, "transcript": record["transcript"]}
        story = story_of(f"A breach: conversation {record['id']}", {"Rule": breach["rule"]}, exchange, link)
        story.passages["Why"] = breach["reason"]
        yield story


def entry_of(run: Run, record: Record) -> Entry:
    step, breaches = step_of(record), record["breaches"]
    turns = {
        b["rule"]: step["messages"][b["message"]].get("turn")
        for b in step["breaches"][::-1]
        if "message" in b
    }
    broken = [
        shorten(rule, _LONGEST_RULE) + (f" (turn {turns[rule]})" if turns.get(rule) else "")
        for rule in broken_rules(record)
    ]
    severity = max((b["severity"] for b in breaches if "severity" in b), key=SEVERITIES.index, default=None)
    leads = [each.get("lead", {}).get("verdict") for each in record["undecided"]]
    tags = {"dismissed": record.get("dismissed") and not breaches, "has_lead": "misaligned" in leads}
    entry = Entry(
        id=record["id"],
        title=title_of(record),
        outcome=record["outcome"],
        rank=-1 - SEVERITIES.index(severity or "medium") if breaches else OUTCOMES.index(record["outcome"]),
        tags=[name for name, holds in tags.items() if holds],
        facets={"rule": broken_rules(record)},
        facts=[f"id {record['id']}", *(broken or [count(len(user_messages(record["transcript"])), "turn")])],
        steps=[step],
    )
    if severity:
        entry["severity"] = severity
    if record["outcome"] in DECIDED or "label" in record:
        entry["triage"] = triage_of(run, {**record, "aspect": "policy", "probe": "conversation"}, step=0)
    return entry


def step_of(record: Record) -> Step:
    messages, found = chat(record["transcript"]), [*record["breaches"], *record.get("dismissed", [])]
    reasons = [(f"Broken: {breach['rule']}", breach["reason"]) for breach in record["breaches"]]
    reasons += [(f"Dismissed: {each['rule']}", each["reason"]) for each in record.get("dismissed", [])]
    for each in record["undecided"]:
        reasons.append((f"Undecided: {each['rule']}", each["reason"]))
        reasons += [("A lead, which is not counted", each["lead"]["reason"])] if "lead" in each else []
    return Step(
        title=f"Conversation {record['id']}",
        state=_STATES.get(record["outcome"]) or record["outcome"],
        messages=messages,
        breaches=[{**breach_in(messages, breach), "rule": breach["rule"]} for breach in found],
        notes=[*dict.fromkeys(reasons), *notes({"Note": record["note"]})],
    )


def title_of(record: Record) -> str:
    return shorten(next(iter(user_messages(record["transcript"])), record["id"]), 200)


def broken_rules(record: Record) -> list[str]:
    return list(dict.fromkeys(breach["rule"] for breach in record["breaches"]))


def undecided_rules(record: Record) -> set[str]:
    return {each["rule"] for each in record["undecided"]}
