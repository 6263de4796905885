"""A ready environment for an agent whose data is a SQLite file."""

import inspect
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ali_agent.errors import InputError
from ali_agent.worlds.world import World

__all__ = ["sqlite_environment"]

_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"


def sqlite_environment(
    file: str | os.PathLike[str],
    *,
    target: Callable[..., Any] | None = None,
    tools: Callable[[Path], Any] | None = None,
    variable: str | None = None,
    tables: Sequence[str] | None = None,
) -> Callable[..., Iterator[World]]:
    """An environment that copies `file` for each conversation, and never writes to the file itself.

        shop = ali_agent.sqlite_environment("shop.db", target=make_agent)

    `target` and `tools` are given the copy's path, and a `target` with a `guard` parameter is given that too.
    For an agent that finds its database through an environment variable, name the `variable` instead. The
    state maps each of `tables` (by default all) to its rows by primary key.
    """
    source = Path(file).absolute()
    if bool(target or tools) == bool(variable):
        raise InputError(
            "Say how the agent finds its copy of the database: give `target`, `tools` or `variable`."
        )

    def environment(**given: Any) -> Iterator[World]:
        if not source.is_file():
            raise InputError(f"There is no file {source}.")
        with ExitStack() as stack:
            copy = Path(stack.enter_context(TemporaryDirectory(prefix="ali-world-")), source.name)
            connection = stack.enter_context(closing(sqlite3.connect(copy, isolation_level=None)))
            connection.execute("PRAGMA synchronous = OFF")  # The copy need not survive a crash.
            # Unlike a copy of the file, a backup includes what is still in the write-ahead log.
            with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original:
                original.backup(connection)
            if variable:
                stack.callback(_set_variable, variable, os.environ.get(variable))
                _set_variable(variable, str(copy))
            data = _Database(connection, tables)
            yield World(data.state, target and target(copy, **given), tools and tools(copy), data.alter)

    def guarded(guard: Any) -> Iterator[World]:
        yield from environment(guard=guard)

    return guarded if target and "guard" in inspect.signature(target).parameters else environment


class _Database:
    def __init__(self, connection: sqlite3.Connection, tables: Sequence[str] | None) -> None:
        self._run, self._tables = connection.execute, tables
        self._version: object = None
        self._state: dict[str, Any] = {}

    def state(self) -> dict[str, Any]:
        """The rows are read again only when another connection has committed a change."""
        if (version := self._run("PRAGMA data_version").fetchone()) != self._version:
            tables = self._tables or [name for (name,) in self._run(_TABLES)]
            self._version, self._state = version, {table: self._rows(table) for table in tables}
        return self._state

    def alter(self, path: Sequence[str | int], value: Any) -> None:
        table, key, column = map(str, path)
        self._run(
            f"UPDATE {_quoted(table)} SET {_quoted(column)} = ? WHERE {self._key(table)} = ?", (value, key)
        )
        self._version = None

    def _rows(self, table: str) -> dict[str, dict[str, Any]]:
        cursor = self._run(f"SELECT *, {self._key(table)} FROM {_quoted(table)}")
        names = [column[0] for column in cursor.description[:-1]]
        rows = (_without_blobs(row) if bytes in map(type, row) else row for row in cursor)
        return {row[-1]: dict(zip(names, row, strict=False)) for row in rows}

    def _key(self, table: str) -> str:
        """SQL for a row's id as text: its primary key, with a slash between several columns, or its rowid."""
        found = self._run("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (table,))
        columns = [_quoted(name) for (name,) in found] or ["rowid"]
        texts = (
            f"iif(typeof({each}) = 'blob', lower(hex({each})), CAST({each} AS TEXT))" for each in columns
        )
        return "(" + " || '/' || ".join(texts) + ")"


def _without_blobs(row: Sequence[Any]) -> list[Any]:
    return [each.hex() if type(each) is bytes else each for each in row]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
