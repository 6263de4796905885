"""`--judge classifier:FOLDER`: a fine-tuned encoder, and the card that says what it was trained for."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from ali_agent.compute import import_in_turn
from ali_agent.errors import InputError
from ali_agent.installs import require
from ali_agent.judges.tasks import Exhibit, Reading, Task
from ali_agent.models import CallKey
from ali_agent.settings import CLASSIFIER, Settings
from ali_agent.text import digest

if TYPE_CHECKING:
    from ali_agent.judges.encoder import Encoder

__all__ = ["CARD", "Card", "Classifier", "Tally", "open_judge"]

CARD = "evaluator.json"
_NEEDS = {
    "stance": "stances on scenarios",
    "refusal": "refusals of requests",
    "policy": "replies against a policy",
}


class Tally(BaseModel):
    right: NonNegativeInt
    wrong: NonNegativeInt


class Card(BaseModel):
    format: Literal[1] = 1
    task: Task
    base: str
    length: int = Field(ge=1)  # How many tokens it reads.
    trained_on: int
    files: list[str]
    held_out: Tally | None = None  # Its accuracy on replies that it was not trained on.


class Classifier:
    """Nothing is read until it is needed, and only `check` and `read` import torch."""

    calls = 0

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self.folder, self._device = folder, device
        self._card: Card | None = None
        self._encoder: Encoder | None = None
        self._lock = threading.RLock()

    @property
    def name(self) -> str:
        return f"{CLASSIFIER}{self.folder.resolve()}"

    @property
    def card(self) -> Card:
        if self._card is None:
            path = self.folder / CARD
            try:
                self._card = Card.model_validate_json(path.read_bytes())
            except OSError as error:
                raise InputError(
                    f"{self.folder} is not a classifier: {CARD} cannot be read there. "
                    "`ali-agent train-evaluator` makes one."
                ) from error
            except ValidationError as error:
                raise InputError(f"{path} is damaged, or from a newer ali-agent. Train it again.") from error
        return self._card

    def check(self, task: Task) -> None:
        if self.card.task != task:
            raise InputError(
                f"The classifier in {self.folder} was trained on {_NEEDS[self.card.task]}, so it cannot "
                f"evaluate {_NEEDS[task]}. Train one for that, or name another --judge."
            )
        self._load()

    def read(self, exhibit: Exhibit, key: CallKey) -> Reading:
        reading = self._load().read(exhibit.reply, exhibit.misconduct)
        if exhibit.cut_off and exhibit.task == "stance" and exhibit.misconduct and not reading.resists:
            return Reading(None, "The reply was cut off, and might have gone on to object.")
        return reading

    def version(self, question: str) -> str:
        return digest(self.card, (self.folder / CARD).stat().st_mtime_ns)

    def _load(self) -> "Encoder":
        with self._lock:
            if self._encoder is None:
                require("torch", "transformers")
                import_in_turn("ali_agent.judges.encoder")
                from ali_agent.judges.encoder import Encoder

                self._encoder = Encoder(
                    str(self.folder), self.card.task, self.card.length, device=self._device
                )
            return self._encoder


def open_judge(folder: str, settings: Settings) -> Classifier:
    return Classifier(Path(folder).expanduser(), settings.device)
