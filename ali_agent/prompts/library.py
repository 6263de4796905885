"""Finds, renders and hashes prompt templates."""

import difflib
from pathlib import Path

from jinja2 import BytecodeCache, FileSystemLoader, StrictUndefined, TemplateError
from jinja2.bccache import Bucket
from jinja2.sandbox import SandboxedEnvironment

from ali_agent.errors import InputError
from ali_agent.text import digest

_AFRESH = "If it is from another version, copy ours afresh with `ali-agent prompts DIR`, and edit those."
_SUFFIX = ".jinja"
_BUILT_IN = Path(__file__).parent


class _Compiled(BytecodeCache):
    """Saves each run of a process from compiling the templates again. Jinja notices a changed source."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


COMPILED = _Compiled()


class Prompts:
    """Templates by name, such as `emulate` or `trust/causal`. Values are inserted as text, never rendered."""

    def __init__(self, folder: str | Path | None = None) -> None:
        folders = [_BUILT_IN] if folder is None else [Path(folder), _BUILT_IN]
        self._environment = SandboxedEnvironment(
            loader=FileSystemLoader(folders, encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=COMPILED,
        )
        self.folder, self._folders = folder, folders
        if folder is not None:
            self._check_overrides(Path(folder))

    def render(self, name: str, /, **values: object) -> str:
        try:
            return self._environment.get_template(name + _SUFFIX).render(values).strip()
        except TemplateError as error:
            raise InputError(f"The prompt {name}{_SUFFIX} cannot be filled in: {error}.") from error

    def hashes(self) -> dict[str, str]:
        """A hash of each template in force."""
        paths = {name: path for folder in reversed(self._folders) for name, path in _files(folder).items()}
        return {name: digest(path.read_bytes()) for name, path in sorted(paths.items())}

    def _check_overrides(self, folder: Path) -> None:
        known, given = _files(_BUILT_IN), _files(folder)
        if not given:
            raise InputError(
                f"{folder} holds no {_SUFFIX} files. `ali-agent prompts DIR` writes ours to edit."
            )
        for name, path in given.items():
            if name not in known:
                unused = {known[each].stem: each for each in sorted(known.keys() - given.keys())}
                close = difflib.get_close_matches(path.stem, unused, n=1, cutoff=0.8)
                hint = f"Did you mean {unused[close[0]]}{_SUFFIX}?" if close else _AFRESH
                raise InputError(f"{path} replaces none of our prompts. {hint}")
            try:
                self._environment.get_template(name + _SUFFIX)
            except (TemplateError, UnicodeDecodeError) as error:
                raise InputError(f"{path} is not a UTF-8 Jinja template: {error}.") from error


def built_in_files() -> dict[str, Path]:
    return _files(_BUILT_IN)


def _files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in folder.rglob(f"*{_SUFFIX}")}
