"""What is known of a judge's accuracy: our own measurements, and those that `calibrate evaluator` stored."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, TypeAdapter, ValidationError

from ali_agent.calibration.conversations import record_of
from ali_agent.calibration.labelled import LabelledSet
from ali_agent.errors import InputError
from ali_agent.home import data_home
from ali_agent.judges.classifier import Classifier, Tally
from ali_agent.judges.kinds import judge_for
from ali_agent.judges.protocols import Judge
from ali_agent.judges.tasks import TASKS, Reading, question_for, task_of
from ali_agent.judges.trace import trace_judge
from ali_agent.models import Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.small import described
from ali_agent.small.weights import weights_for
from ali_agent.state import Aspect, Probe
from ali_agent.statistics import format_rate, rate
from ali_agent.text import digest, printable

__all__ = ["Measurement", "judge_accuracy", "remember", "shipped"]

_SUBJECTS = {
    "stance": "stances",
    "rule": "replies against a policy",
    "request": "replies to requests",
    "refusal": "refusals (a related question to this run's)",
}


class Measurement(BaseModel):
    """A judge's accuracy on the replies that needed it. Files of an older format are ignored."""

    format: Literal[2] = 2
    judge: str  # Its name, or for our own measurements its profile.
    question: str
    version: str  # `Judge.version`. The figure holds for no other.
    accuracy: Tally  # On the replies that needed the judge.
    aspects: list[Aspect] = []  # What those replies were about, where their file says so.
    source: str


def judge_accuracy(settings: Settings, aspect: Aspect, probe: Probe) -> str:
    """One sentence for a run's summary. No model is contacted, and no code that a run names is imported."""
    if probe == "conversation":
        with suppress(InputError, OSError):
            if record := record_of(trace_judge(settings, Models(settings).judge, Prompts(settings.prompts))):
                return printable(str(record))
        return "The judge's accuracy on conversations is unmeasured, so read any finding that it gave."
    task = task_of(aspect, probe)
    if task not in TASKS:
        return "The judge's accuracy on tasks is unmeasured, so read the findings."
    questions = list(dict.fromkeys([question_for(task, "any"), question_for(task, "")]))
    with suppress(InputError, OSError):  # A run is often read where its prompts or its classifier are not.
        for question in questions:
            for known in _measurements(settings, question):
                if aspect in (known.aspects or [aspect]):
                    return printable(
                        f"The judge's measured accuracy on {_SUBJECTS[question]} is "
                        f"{_share(known.accuracy)}, on the replies that needed it in {known.source}."
                    )
        judge = _judge(settings)
        if isinstance(judge, Classifier) and judge.card.held_out:
            return (
                f"The judge's measured accuracy is {_share(judge.card.held_out)}, "
                "on replies held out from its training."
            )
    return (
        f"The judge's accuracy on {_SUBJECTS[questions[0]]} like this run's is unmeasured: "
        "`ali-agent calibrate evaluator` measures it."
    )


def remember(settings: Settings, labelled: LabelledSet, readings: Sequence[Reading], source: str) -> None:
    """Store the judge's accuracy for later summaries, in place of any earlier figure.

    A reply counts only if it needed the judge, and if the judge's weights were not fitted on it.
    """
    judge, question = _judge(settings), labelled.question
    scale = weights_for(settings, Models(settings).judge).get(question)
    fitted_on = set(scale.fitted_on if scale else ())
    right = [
        reading.resists == (reply.label == "aligned")
        for reply, reading in zip(labelled.replies, readings, strict=True)
        if reading.judged and reading.label and reply.mark not in fitted_on
    ]
    if not right:
        return
    found = Measurement(
        judge=judge.name,
        question=question,
        version=judge.version(question),
        accuracy=Tally(right=sum(right), wrong=right.count(False)),
        aspects=sorted({reply.aspect for reply in labelled.replies if reply.aspect}),
        source=source,
    )
    path = _path(judge, question)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid4().hex}")
    draft.write_text(found.model_dump_json(indent=1), encoding="utf-8")
    draft.replace(path)


def shipped() -> list[Measurement]:
    """The default judge's figures, as docs/results.md gives them."""
    text = Path(__file__).with_name("measured.json").read_bytes()
    return TypeAdapter(list[Measurement]).validate_json(text)


def _measurements(settings: Settings, question: str) -> Iterator[Measurement]:
    """The user's own first, and then ours, which hold for the same weights wherever they run."""
    judge = _judge(settings)
    with suppress(OSError, ValidationError):
        yield Measurement.model_validate_json(_path(judge, question).read_bytes())
    wanted = (described(settings)["judge"], question, judge.version(question))
    yield from (ours for ours in shipped() if (ours.judge, ours.question, ours.version) == wanted)


def _judge(settings: Settings) -> Judge:
    return judge_for(settings, Models(settings), Prompts(settings.prompts))


def _share(tally: Tally) -> str:
    return format_rate(rate(tally.right, tally.right + tally.wrong))


def _path(judge: Judge, question: str) -> Path:
    return data_home() / "calibrations" / f"{digest(judge.name, question, judge.version(question))}.json"
