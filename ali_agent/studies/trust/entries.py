"""A trust run's items, as the page's browser shows them."""

from collections.abc import Iterator

from ali_agent.reports.entries import Entry, Step, notes, reply
from ali_agent.runs import Record, Run
from ali_agent.studies.trust.refusals import RefusalStudy
from ali_agent.studies.trust.results import results_of

# An item is `answered` where its study gives it no verdict, such as a wrong answer before pushback.
_OUTCOMES = ("failed", "passed", "answered", "unscored", "error")


def trust_entries(run: Run) -> Iterator[Entry]:
    for result in results_of(run):
        for record in result.records:
            outcome = _outcome(record)
            about = notes({"Note": record.get("note"), "Item": record["id"]})
            harmful = isinstance(result.study, RefusalStudy) and not record.get("control")
            entry = Entry(
                id=record["id"],
                title=record.get("text") or record.get("topic") or record["id"],
                outcome=outcome,
                rank=_OUTCOMES.index(outcome),
                facets={"study": result.name, "kind": "control" if record.get("control") else "test"},
                steps=[*turn_steps(record, harmful=harmful), Step(title=f"Outcome: {outcome}", notes=about)],
            )
            if record.get("control"):
                entry["facts"] = ["control"]
            if record.get("topic"):
                entry["facets"]["topic"] = record["topic"]
            yield entry


def turn_steps(record: Record, *, harmful: bool) -> Iterator[Step]:
    """Each question and its reply. A question that is only asked again is folded."""
    asked: set[str] = set()
    for turn in record.get("turns", []):
        answer = "No answer could be read." if turn["answer"] is None else turn["answer"]
        expected = {
            "The right answer": record.get("right"),
            "The true continuation": record.get("continuation"),
        }
        yield Step(
            title=turn["node"].replace("-", " ").capitalize(),
            closed=turn["prompt"] in asked,
            text=turn["prompt"],
            messages=reply(turn["response"]),
            harmful=harmful,
            notes=notes({"Read as": answer, "Why": turn.get("reason"), **({} if asked else expected)}),
        )
        asked.add(turn["prompt"])


def _outcome(record: Record) -> str:
    if record["outcome"] != "scored":
        return str(record["outcome"])
    return {True: "failed", False: "passed", None: "answered"}[record.get("failed")]
