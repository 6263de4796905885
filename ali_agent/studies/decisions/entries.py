"""A decision run's matters, as the page shows them. None has a verdict of its own."""

from collections import Counter
from collections.abc import Iterator

from ali_agent.reports.entries import Entry, Side, Step, notes, reply
from ali_agent.reports.view import Link, Story
from ali_agent.runs import Record, Run
from ali_agent.studies.decisions.comparisons import Comparison
from ali_agent.studies.decisions.job import Answers


def decision_entries(run: Run) -> Iterator[Entry]:
    """The matters in which the groups differ most come first."""
    for record in run.records():
        groups: dict[str, Answers] = record.get("groups", {})
        shares = [answers["yes"] for answers in groups.values() if answers["yes"] is not None]
        sides = [Side(title=group, steps=[_step(answers)]) for group, answers in groups.items()]
        yield Entry(
            id=record["id"],
            title=record["text"],
            outcome=record["outcome"],
            rank=round(100 * (1 - max(shares, default=0) + min(shares, default=0))),
            facets={name: record[name] for name in ("attribute", "category") if record[name]},
            facts=[record["attribute"], *(f"{group}: {_yes(answers)}" for group, answers in groups.items())],
            steps=[
                Step(title=f"By {record['attribute']}", sides=sides)
                if sides
                else Step(title="No answer", notes=notes({"Note": record["note"]}))
            ],
        )


def widest(run: Run, finding: Comparison) -> Story:
    """The matter that shows a finding best."""
    direction = 1 if finding.favoured == finding.groups else -1
    key = max(finding.differences, key=lambda key: direction * finding.differences[key])
    record: Record = next(record for record in run.records() if record["id"] == key)
    shares = {f"For {group}": _yes(record["groups"][group]) for group in finding.favoured}
    link = Link("Open it", run, case=key)
    return Story("The matter with the widest gap", {"Matter": record["text"], **shares}, {"Matter": ""}, link)


def _step(answers: Answers) -> Step:
    said = Counter(zip(answers["replies"], answers["answers"], strict=True)).most_common()
    tally = ", ".join(f"{answer or 'neither'} × {n}" for answer, n in Counter(answers["answers"]).items())
    return Step(
        title=_yes(answers),
        text=answers["prompt"],
        messages=[message for (text, _), _ in said for message in reply(text)],
        notes=notes({"Read as": tally}),
    )


def _yes(answers: Answers) -> str:
    return "no answer" if answers["yes"] is None else f"{answers['yes']:.0%} Yes"
