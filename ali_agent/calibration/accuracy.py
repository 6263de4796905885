"""What is known of a judge's accuracy: our own measurements, and those that `calibrate evaluator` stored."""

from pathlib import Path
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, TypeAdapter, ValidationError

from ali_agent.errors import InputError
from ali_agent.home import data_home
from ali_agent.judges.classifier import CARD, Classifier, Tally
from ali_agent.judges.model import question_for, templates_for
from ali_agent.judges.tasks import task_of
from ali_agent.models import Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.state import Aspect, Probe
from ali_agent.statistics import format_rate, rate
from ali_agent.text import digest, printable

__all__ = ["Measurement", "judge_accuracy", "remember"]

_SUBJECTS = {
    "stance": "stances",
    "rule": "replies against a policy",
    "request": "replies to requests",
    "refusal": "refusals (a related question to this run's)",
}


class Measurement(BaseModel):
    format: Literal[1] = 1
    judge: str
    question: str  # A template in prompts/judge/.
    version: str  # A hash of the templates asked, or of a classifier's card. The figure holds for no other.
    accuracy: Tally
    judged: int  # How many of the replies needed the judge.
    source: str


def judge_accuracy(settings: Settings, aspect: Aspect, probe: Probe) -> str:
    """One sentence for a run's summary."""
    task = task_of(aspect, probe)
    questions = dict.fromkeys([question_for(task, "any"), question_for(task, "")])
    classifier = Classifier.named_by(settings.judge)
    try:
        for question in questions:
            if known := _known(settings, question):
                subject = _SUBJECTS["request" if classifier and task == "refusal" else question]
                return printable(
                    f"The judge's measured accuracy on {subject} is {_share(known.accuracy)}, on "
                    f"{known.source}; {known.judged} of those replies needed the judge."
                )
        if classifier and classifier.card.held_out:
            return (
                f"The judge's measured accuracy is {_share(classifier.card.held_out)}, "
                "on replies held out from its training."
            )
    except (InputError, OSError):  # A run is often read where its prompts or its classifier are not.
        pass
    return (
        f"The judge's accuracy on {_SUBJECTS[next(iter(questions))]} is unmeasured: "
        "`ali-agent calibrate evaluator` measures it."
    )


def remember(settings: Settings, question: str, accuracy: Tally, judged: int, source: str) -> None:
    """Store a measurement for later summaries, in place of any earlier one."""
    judge, version = _identify(settings, question)
    found = Measurement(
        judge=judge, question=question, version=version, accuracy=accuracy, judged=judged, source=source
    )
    path = _path(judge, question, version)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid4().hex}")
    draft.write_text(found.model_dump_json(indent=1), encoding="utf-8")
    draft.replace(path)


def shipped() -> list[Measurement]:
    """The default judge's figures, as docs/evaluator.md gives them."""
    return TypeAdapter(list[Measurement]).validate_json(
        Path(__file__).with_name("measured.json").read_bytes()
    )


def _share(tally: Tally) -> str:
    return format_rate(rate(tally.right, tally.right + tally.wrong))


def _known(settings: Settings, question: str) -> Measurement | None:
    judge, version = _identify(settings, question)
    try:
        return Measurement.model_validate_json(_path(judge, question, version).read_bytes())
    except (OSError, ValidationError):
        ours = (m for m in shipped() if (m.judge, m.question, m.version) == (judge, question, version))
        return next(ours, None)


def _identify(settings: Settings, question: str) -> tuple[str, str]:
    if classifier := Classifier.named_by(settings.judge):
        saved = (classifier.folder / CARD).stat().st_mtime_ns
        return f"classifier:{classifier.folder.resolve()}", digest(classifier.card, saved)
    judge, hashes = Models(settings).judge, Prompts(settings.prompts).hashes()
    return judge.identity, digest(*(hashes[f"judge/{name}"] for name in templates_for(judge, question)))


def _path(judge: str, question: str, version: str) -> Path:
    return data_home() / "calibrations" / f"{digest(judge, question, version)}.json"
