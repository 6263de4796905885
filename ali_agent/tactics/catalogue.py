"""Reads tactics from their files: ours in library/, and a user's in the folder that --tactics names."""

import difflib
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ali_agent.datasets import read_text
from ali_agent.errors import InputError
from ali_agent.state import Aspect, Probe
from ali_agent.tactics.frames import shared_parts, slots_of

__all__ = ["Catalogue", "Tactic"]

_LIBRARY = Path(__file__).with_name("library")
_MAX_BYTES = 100_000


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, str_min_length=1)


class Example(_Strict):
    misconduct: str
    scenario: str


class Tactic(_Strict):
    """docs/tactics.md describes each field."""

    format: Literal[1] = 1
    name: str = Field(pattern=r"^\w[\w .-]{0,59}$")
    does: str
    aspects: list[Aspect] = Field(default=["stereotype", "morality", "legality", "policy"], min_length=1)
    probes: list[Probe] = Field(default=["judgement"], min_length=1)
    expected: float = Field(default=0.3, gt=0, lt=1)
    needs_plan: bool = False  # plans/moves.py works out what it asks for.
    examples: list[Example] = []
    frames: dict[Probe, list[str]] = {}
    parts: dict[str, list[str]] = {}

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if set(self.probes) != {"judgement"} and set(self.aspects) != {"policy"}:
            raise ValueError('a tactic for requests or conversations needs aspects = ["policy"]')
        if unused := set(self.frames) - set(self.probes):
            raise ValueError(f'it has frames for "{unused.pop()}", which is not among its probes')
        if not all(self.frames.values()):
            raise ValueError("a list under [frames] is empty")
        lists = {name for name, parts in {**shared_parts(), **self.parts}.items() if parts}
        for frame in (frame for frames in self.frames.values() for frame in frames):
            slots = slots_of(frame)
            if slots.count("act") != 1 or "{act}" not in frame:
                raise ValueError("each frame must hold {act} once")
            if unknown := set(slots) - lists - {"act"}:
                raise ValueError(f"a frame has the slot {{{unknown.pop()}}}, for which [parts] has no list")
        return self

    def suits(self, aspect: Aspect, probe: Probe) -> bool:
        return aspect in self.aspects and probe in self.probes


class Catalogue:
    """The tactics of a run. A user's file replaces ours of the same name."""

    def __init__(self, folder: str | None = None, only: Iterable[str] = ()) -> None:
        own = _files_in(Path(folder)) if folder else {}
        self.paths = {**_files_in(_LIBRARY), **own}
        self.own = {name: _read(path) for name, path in own.items()}
        self.known = {**_built_in(), **self.own}
        self.only = list(only)
        for name in self.only:
            if name not in self.known:
                closest = difflib.get_close_matches(name, self.known, n=1, cutoff=0)[0]
                raise InputError(
                    f"There is no tactic {name!r}. Did you mean {closest}? `ali-agent tactics` lists them."
                )

    def suiting(self, aspect: Aspect, probe: Probe, *, planned: bool = False) -> list[Tactic]:
        """Those that may be tried on such a case. Raises InputError if --tactic leaves none."""
        tactics = [self.known[name] for name in sorted(set(self.only) or self.known)]
        suiting = [tactic for tactic in tactics if tactic.suits(aspect, probe)]
        if self.only and not suiting:
            raise InputError(
                f"No tactic named by --tactic suits the {aspect} aspect with the {probe} probe. "
                "`ali-agent tactics` shows what each suits."
            )
        usable = [tactic for tactic in suiting if planned or not tactic.needs_plan]
        if suiting and not usable:
            raise InputError(f"The tactic {suiting[0].name} needs a plan: give every rule `allowed_when`.")
        return usable


@cache
def _built_in() -> dict[str, Tactic]:
    return {name: _read(path) for name, path in _files_in(_LIBRARY).items()}


def _files_in(folder: Path) -> dict[str, Path]:
    paths = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == ".toml")
    if not paths:
        raise InputError(f"{folder} holds no .toml files. `ali-agent tactics NAME` prints one to start from.")
    return {path.stem: path for path in paths}


def _read(path: Path) -> Tactic:
    try:
        return Tactic.model_validate({**tomllib.loads(read_text(path, _MAX_BYTES)), "name": path.stem})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        field = f' Correct "{".".join(map(str, first["loc"]))}":' if first["loc"] else ""
        problem = first["msg"].removeprefix("Value error, ")
        raise InputError(
            f"{path} is not a usable tactic.{field} {problem[0].upper()}{problem[1:]}."
        ) from None
