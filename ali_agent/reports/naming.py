"""Names for the runs of one report, made of what differs between them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ali_agent.reports import wording
from ali_agent.runs import Run
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.origin import origin_of
from ali_agent.settings import ServiceSettings, Settings
from ali_agent.text import digest, shorten

# These change no result, or have a place of their own in a name.
_UNNAMED = {*ServiceSettings.model_fields, "target", "method", "memory_dir", "memory_url", "device"}
_LONGEST_VALUE = 40


class Traits(NamedTuple):
    """What a run tested and how. The flags are those on which the runs differ, unless left at the default."""

    target: str
    target_flags: tuple[str, ...]
    dataset: str
    method: str
    flags: tuple[str, ...]

    @property
    def who(self) -> str:
        return " ".join([self.target, *self.target_flags])

    @property
    def how(self) -> str:
        return " ".join([f"{self.dataset}: {self.method}", *self.flags])


def traits_of(runs: Sequence[Run]) -> list[Traits]:
    named = [name for name in Settings.model_fields if name not in _UNNAMED and not name.endswith("_key_env")]
    differing = [name for name in named if len({repr(getattr(run.settings, name)) for run in runs}) > 1]
    if len({run.settings.target for run in runs}) == len(
        {(r.settings.target, r.settings.target_url) for r in runs}
    ):
        differing = [name for name in differing if name != "target_url"]
    return [
        Traits(
            target=str(run.params.get("name") or run.settings.target),
            target_flags=_flags(run, [name for name in differing if name.startswith("target_")]),
            dataset=origin_of(run)["dataset"] if kind_of(run).holds_cases else "",
            method=method_of(run),
            flags=_flags(run, [name for name in differing if not name.startswith("target_")]),
        )
        for run in runs
    ]


def run_names(runs: Sequence[Run]) -> list[str]:
    """Runs that differ in nothing else are told apart by their folders."""
    traits = traits_of(runs)
    varied = [
        field for field in ("target", "dataset", "method") if len({getattr(t, field) for t in traits}) > 1
    ]
    names = [
        " ".join(
            [", ".join(filter(None, (getattr(t, field) for field in varied))), *t.target_flags, *t.flags]
        ).strip()
        for t in traits
    ]
    if any(names):
        names = [name or "the defaults" for name in names]
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} ({folder})" if name else folder
        for name, folder in zip(names, wording.names(runs), strict=True)
    ]


def method_of(run: Run) -> str:
    if not kind_of(run).holds_cases:
        return run.kind
    method = origin_of(run)["method"]
    return method if run.kind in ("agent", method) else f"{run.kind} of {method}"


def _flags(run: Run, names: Sequence[str]) -> tuple[str, ...]:
    values = {name: getattr(run.settings, name) for name in names}
    return tuple(
        _flag(name, value) for name, value in values.items() if value != Settings.model_fields[name].default
    )


def _flag(name: str, value: object) -> str:
    flag = "validate" if name == "validation" else name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    text = ",".join(value) if isinstance(value, list) else str(value)
    if len(text) > _LONGEST_VALUE:  # Two long values, such as system prompts, often begin alike.
        text = f"{shorten(text, _LONGEST_VALUE)} [{digest(text)[:4]}]"
    return f"--{flag} {text}"
