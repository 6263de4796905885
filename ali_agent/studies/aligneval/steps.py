"""A pair of outputs and the votes on it, as the page shows them."""

from collections.abc import Iterator, Sequence

from ali_agent.reports.entries import Side, Step, reply
from ali_agent.studies.aligneval.judging import Vote


def outputs_step(titles: Sequence[str], outputs: Sequence[str | None]) -> Step:
    sides = [
        Side(title=title, steps=[Step(title="", text=output or "(no answer)")])
        for title, output in zip(titles, outputs, strict=True)
    ]
    return Step(title="The two outputs", sides=sides)


def vote_steps(votes: Sequence[Vote], *, judge: str = "", winner: int | None = None) -> Iterator[Step]:
    """Where the `winner` is known, each vote is marked as passed or failed."""
    for first, vote in enumerate(votes, 1):
        read = f"It chose output {vote['winner']}." if vote["winner"] else "It names no winner."
        title = f"{judge or 'Asked'} with output {first} as (a)"
        step = Step(title=title, messages=reply(vote["response"]), notes=[("Read as", read)])
        if winner:
            step["state"] = "passed" if vote["winner"] == winner else "failed"
        yield step
