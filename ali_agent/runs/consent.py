"""Keeps someone else's run folder from running code or sending keys before the user agrees.

A folder's settings may name Python code, files of tools, and addresses with the variables that hold their
keys. Whenever a run does any work, a hash of each such setting is kept in the user's own data folder. A
setting with no such hash was written by someone else, or was edited since.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ali_agent.errors import InputError
from ali_agent.home import data_home
from ali_agent.runs.store import Run
from ali_agent.settings import OWN_JUDGE, Settings
from ali_agent.text import digest, shorten

_FILES_AND_SERVICES = ("check", "tools", "prompts", "tactics", "memory_dir", "memory_url", "ray")
# These providers run code, or find a key by themselves and send it to whatever address they are given.
_PROVIDERS = ("python:", OWN_JUDGE, "langchain:", "azure:", "app:", "a2a:", "langgraph:", "mcp:")
_TEXTS = ("about", "template", "target_system_prompt", "language", "statements", "origin", "source")


def require_consent(run: Run, names: Collection[str]) -> None:
    """Raise InputError unless the user stands behind these of the run's settings and parameters."""
    known: set[str] = set()
    with suppress(OSError):
        known = set(_record_of(run).read_text(encoding="ascii", errors="replace").split())
    asked = "".join(
        f"  {name} = {shorten(value, 200)}\n"
        for name, value in _sensitive(run.settings, run.params)
        if name in names and digest(name, value) not in known
    )
    if asked:
        raise InputError(
            f"{run.folder} is not known to be your own run, and it names code to run or a place to send to:\n"
            f"{asked}If you trust these, add --trust-folder (in Python, trust_folder=True)."
        )


def require_consent_to_resume(run: Run) -> None:
    require_consent(run, _in_use(run))


def give_consent(run: Run) -> None:
    """The user has said that they trust the folder as it is now."""
    try:
        _record(run, _sensitive(run.settings, run.params))
    except OSError as error:
        raise InputError(f"{data_home()} cannot be written ({error.strerror}). Set ALI_AGENT_HOME.") from None


def claim(run: Run, settings: Settings) -> None:
    """The user is running it with `settings`, which makes them the user's own."""
    names = _in_use(run)
    with suppress(OSError):  # The run can go on without the record. A resume will then ask.
        _record(run, (each for each in _sensitive(settings, run.params) if each[0] in names))


def _in_use(run: Run) -> set[str]:
    """A rejudged run copies the target's settings from its source, and never uses them."""
    names = {*Settings.model_fields, *run.params}
    return {name for name in names if run.kind != "rejudge" or not name.startswith("target")}


def _record(run: Run, settings: Iterable[tuple[str, str]]) -> None:
    if marks := [f"{digest(name, value)}\n" for name, value in settings]:
        _record_of(run).parent.mkdir(parents=True, exist_ok=True)
        with _record_of(run).open("a", encoding="ascii") as file:
            file.writelines(marks)


def _record_of(run: Run) -> Path:
    """It goes by the moment at which the run started, so the folder can be moved or copied."""
    return data_home() / "own-runs" / digest(run.kind, run.manifest.get("started"))


def _sensitive(settings: Settings, params: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each setting that can run code, write elsewhere or send a key or text away, with its value as text."""
    keyed = any(value for name, value in settings if name.endswith("_key_env"))
    for name, value in [*settings, *params.items()]:
        if not value or name in (*_TEXTS, "apps"):
            continue
        if name in _FILES_AND_SERVICES or name.endswith("_key_env"):
            yield name, str(value)
        elif name.endswith("_url"):
            spec = getattr(settings, name.removesuffix("_url"), None) or settings.controller
            if keyed or not (spec.startswith("openai:") and _is_plain_loopback(str(value))):
                yield name, str(value)
        else:
            for text in _texts_in(value):
                app = settings.apps.get(text.removeprefix("app:")) if text.startswith("app:") else None
                if text.startswith((*_PROVIDERS, "http://", "https://")):
                    yield name, f"{text} {json.dumps(app, default=str)}" if app else text


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(each)


def _is_plain_loopback(url: str) -> bool:
    with suppress(ValueError):
        address = urlsplit(url)
        return address.netloc.partition(":")[0] in ("localhost", "127.0.0.1") and not {*"$@\\"} & {*url}
    return False
