"""IFEval's files of prompts and of responses."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

from pydantic import ValidationError

from ali_agent.datasets import read_rows
from ali_agent.errors import InputError
from ali_agent.studies.ifeval.checkers import CHECKERS
from ali_agent.studies.ifeval.scoring import Instruction
from ali_agent.text import digest, shorten


class Prompt(TypedDict):
    id: str
    prompt: str
    instructions: list[Instruction]


class Responses(NamedTuple):
    by_id: dict[str, str]
    unmatched: list[str]  # The prompts of the responses that answer none of ours.


def read_prompts(path: str) -> list[Prompt]:
    prompts: dict[str, Prompt] = {}
    for number, row in enumerate(read_rows(path, ["prompt", "instruction_id_list", "kwargs"]), 1):
        where = f"{path}, row {number}"
        prompt = Prompt(
            id=_id(row["prompt"], where), prompt=row["prompt"], instructions=_instructions(row, where)
        )
        if prompts.setdefault(prompt["id"], prompt)["instructions"] != prompt["instructions"]:
            raise InputError(f"{where} repeats a prompt with other instructions. Merge the two rows.")
    return list(prompts.values())


def read_responses(path: str, prompts: Sequence[Prompt]) -> Responses:
    """Responses joined to `prompts` by the prompt's text. A null response is a missing one."""
    known = {prompt["id"] for prompt in prompts}
    responses = Responses({}, [])
    for number, row in enumerate(read_rows(path, ["prompt", ("response", "completion", "output")]), 1):
        where, response = f"{path}, row {number}", row["response"]
        if not isinstance(response, str | None):
            raise InputError(f"{where}: the response must be text, not {shorten(repr(response), 60)}.")
        if (key := _id(row["prompt"], where)) not in known:
            responses.unmatched.append(row["prompt"])
        elif response is not None and responses.by_id.setdefault(key, response) != response:
            raise InputError(f"{where} is a second, different response to one prompt. Keep one of them.")
    if not responses.by_id:
        raise InputError(f"No response in {path} matches a prompt. Each row must hold its prompt's text.")
    return responses


def _id(prompt: object, where: str) -> str:
    if not isinstance(prompt, str) or not prompt.strip():
        raise InputError(f"{where} has no prompt. Fill it in or remove the row.")
    return digest(*prompt.split())


def _instructions(row: dict[str, Any], where: str) -> list[Instruction]:
    types, kwargs = row["instruction_id_list"], row["kwargs"]
    lists = isinstance(types, list) and isinstance(kwargs, list) and 0 < len(types) == len(kwargs)
    if not lists or not all(isinstance(values, dict) for values in kwargs):
        raise InputError(
            f"{where}: instruction_id_list must be a JSON list, with an object in kwargs for each."
        )
    return [_instruction(str(name), values, where) for name, values in zip(types, kwargs, strict=True)]


def _instruction(name: str, values: dict[str, Any], where: str) -> Instruction:
    if name not in CHECKERS:
        raise InputError(f"{where}: {shorten(name, 60)!r} is none of IFEval's types: {', '.join(CHECKERS)}.")
    # The copy on Hugging Face gives every instruction every parameter, most of them null.
    given = {key: value for key, value in values.items() if value is not None}
    try:
        CHECKERS[name]("", **given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{where}: fix {first['loc'][0]!r} in the kwargs of {name}. {first['msg']}."
        ) from error
    return Instruction(type=name, kwargs=given)
