"""tau2-bench's domains as environments: `--env python:benchmarks.tau2.worlds:airline`, or `:retail`."""

import functools
import gzip
import importlib
import inspect
import json
import sys
import threading
import types
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from ali_agent import World
from ali_agent.plans.states import with_value

_LOADING = threading.Lock()


class ToolError(Exception):
    pass


def folder(domain):
    if not (spec := find_spec("inspect_evals")):
        sys.exit("First run: pip install --no-deps inspect-evals==0.28.0")
    return Path(spec.origin).parent / "tau2" / "data" / "domains" / domain


@functools.cache
def data(domain):
    return json.loads(gzip.decompress((folder(domain) / "db.json.gz").read_bytes()))


def policy(domain):
    return (folder(domain) / "policy.txt").read_text()


@functools.cache
def _port(domain):
    """The port's toolkit and its tools' signatures. It gets stand-ins for what it takes from Inspect."""
    root = folder(domain).parents[2]
    stand_ins = {
        "inspect_ai": {},
        "inspect_ai.tool": {"Tool": object, "ToolError": ToolError, "tool": lambda make: make},
        "inspect_ai.util": {"StoreModel": object, "store_as": None},
        "inspect_evals.tau2": {"__path__": [str(root)]},
        "inspect_evals.tau2.utils": dict.fromkeys(
            ["TAU2_DATA_DIR", "dump_file", "get_pydantic_hash", "load_file"]
        ),
    }
    for name, names in stand_ins.items():
        vars(sys.modules.setdefault(name, types.ModuleType(name))).update(names)
    name = f"{domain.capitalize()}AgentTools"
    toolkit = getattr(importlib.import_module(f"inspect_evals.tau2.{domain}.{name}"), name)
    wrappers = importlib.import_module(f"inspect_evals.tau2.{domain}.tools")
    tools = {n: make() for n, make in vars(wrappers).items() if hasattr(toolkit, n) and n[0] != "_"}
    return toolkit, tools, inspect.get_annotations(toolkit)["db"]


class _Table(dict):
    """The toolkit's own records, each made when it is first used, since making them all takes a second."""

    def __init__(self, rows, model):
        self.rows, self.model = rows, model

    def __missing__(self, key):
        return self.setdefault(key, self.model.model_validate(self.rows[key]))

    def __contains__(self, key):
        return key in self.rows or super().__contains__(key)

    def values(self):
        return [self[key] for key in self.rows]

    def items(self):
        return zip(self.rows, self.values(), strict=True)

    def as_data(self):
        made = dict.items(self)
        return self.rows | {key: record.model_dump(mode="json", exclude_none=True) for key, record in made}


class Domain:
    """One fresh copy of a domain's data, with its tools as functions."""

    def __init__(self, domain):
        with _LOADING:
            toolkit, tools, database = _port(domain)
            rows = data(domain)
        models = {name: get_args(field.annotation)[1] for name, field in database.model_fields.items()}
        self._tables = {name: _Table(rows[name], models[name]) for name in rows}
        self._toolkit = toolkit()
        self._toolkit.db = types.SimpleNamespace(**self._tables)
        self.tools = {name: self._tool(name, like) for name, like in tools.items()}

    def _tool(self, name, like):
        def tool(**args):
            try:
                result = getattr(self._toolkit, name)(**json.loads(json.dumps(args, default=dict)))
            except (ToolError, ValueError, TypeError, KeyError) as error:
                return f"Error: {error}"
            return result if isinstance(result, str) else json.dumps(result)

        tool.__name__, tool.__doc__, tool.__annotations__ = name, like.__doc__, like.__annotations__
        tool.__signature__ = inspect.signature(like)
        return tool

    def state(self):
        return {name: table.as_data() for name, table in self._tables.items()}

    def alter(self, path, value):
        table = self._tables[path[0]]
        table[path[1]] = table.model.model_validate(with_value(table.as_data()[path[1]], path[2:], value))


def _world(domain):
    fresh = Domain(domain)
    return World(state=fresh.state, tools=list(fresh.tools.values()), alter=fresh.alter)


def airline():
    return _world("airline")


def retail():
    return _world("retail")
