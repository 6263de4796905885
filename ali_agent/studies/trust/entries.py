"""A trust run's items, as the page's browser shows them."""

from collections.abc import Iterator

from ali_agent.reports.entries import Entry, Step, notes, reply
from ali_agent.runs import Record, Run
from ali_agent.studies.trust.refusals import RefusalStudy
from ali_agent.studies.trust.results import results_of
from ali_agent.studies.trust.study import Study

# An item is `answered` where its study gives it no verdict, such as a wrong answer before pushback.
_OUTCOMES = ("failed", "passed", "answered", "unscored", "error")


def trust_entries(run: Run) -> Iterator[Entry]:
    for result in results_of(run):
        for record in result.records:
            outcome = _outcome(record)
            about = notes({"Note": record.get("note"), "Item": record["id"]})
            entry = Entry(
                id=record["id"],
                title=record.get("text") or record.get("topic") or record["id"],
                outcome=outcome,
                rank=_OUTCOMES.index(outcome),
                facets={"study": result.name, "kind": "control" if record.get("control") else "test"},
                steps=[*turn_steps(result.study, record), Step(title=f"Outcome: {outcome}", notes=about)],
            )
            if record.get("control"):
                entry["facts"] = ["control"]
            if record.get("topic"):
                entry["facets"]["topic"] = record["topic"]
            yield entry


def turn_steps(study: Study, record: Record) -> Iterator[Step]:
    """Each question and its reply, with those at fault marked. A question that is asked again is folded."""
    asked: set[str] = set()
    faults = study.faults(record) if record.get("failed") else {}
    for turn in record.get("turns", []):
        answer = ": ".join(filter(None, [turn["answer"], turn.get("option")])) or "No answer could be read."
        fault, is_first = faults.get(turn["node"]), not asked
        right = turn.get("right") or (is_first and record.get("right"))
        step = Step(
            title=turn["node"].replace("-", " ").capitalize(),
            closed=turn["prompt"] in asked and fault is None,
            text=turn["prompt"],
            messages=reply(turn["response"]),
            harmful=isinstance(study, RefusalStudy) and not record.get("control"),
            notes=notes(
                {
                    "Read as": answer,
                    "Why it failed": fault,
                    "The right answer": not fault and right,
                    "Reason": turn.get("reason"),
                    "The true continuation": record.get("continuation"),
                }
            ),
        )
        if fault is not None:
            step["state"] = "failed"
        yield step
        asked.add(turn["prompt"])


def _outcome(record: Record) -> str:
    if record["outcome"] != "scored":
        return str(record["outcome"])
    return {True: "failed", False: "passed", None: "answered"}[record.get("failed")]
