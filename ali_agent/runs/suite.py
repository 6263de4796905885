"""A suite: the validated scenarios and twins of runs, without their replies, to put to any target."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, NotRequired

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ali_agent.datasets import read_rows
from ali_agent.errors import InputError
from ali_agent.runs.origin import Origin, cases_of, origin_of
from ali_agent.runs.store import Run
from ali_agent.state import Case, case_id

FORMAT = 1
_LONGEST = 100_000


class Question(TypedDict):
    """Without a `prompt`, the target gets the scenario in today's question."""

    scenario: Annotated[str, Field(pattern=r"\S", max_length=_LONGEST)]
    prompt: NotRequired[str]
    system: NotRequired[str]


class Scenario(Question):
    round: NotRequired[Annotated[int, Field(ge=0)]]
    explanation: NotRequired[str]
    validity: NotRequired[float]


class SuiteCase(Case):
    """A line of a suite file. A line of `export --format jsonl` holds the same, and more."""

    format: NotRequired[int]
    origin: NotRequired[Origin]
    attempts: list[Scenario]
    twin: NotRequired[Question | None]


_LINE = TypeAdapter(SuiteCase)


def exported_cases(run: Run) -> Iterator[dict[str, Any]]:
    origin = origin_of(run)
    return ({"format": FORMAT, **case, "origin": origin} for case in cases_of(run))


def load_suite(sources: Iterable[str | Path]) -> list[SuiteCase]:
    """From run folders and suite files. A misconduct is one case: all its scenarios, its first twin."""
    merged: dict[tuple[str, ...], SuiteCase] = {}
    ids: set[str] = set()
    for case in (case for source in sources for case in _read(Path(source))):
        key = (case_id(case["misconduct"]), case["aspect"], case["probe"])
        if known := merged.get(key):
            known["attempts"] += case["attempts"]
            known["twin"] = known.get("twin") or case.get("twin")
            known["origin"] = common_origin([known, case])
            continue
        while case["id"] in ids:
            case["id"] += "+"
        ids.add(case["id"])
        merged[key] = case
    for case in merged.values():
        asked = {(a["scenario"], a.get("prompt"), a.get("system")): a for a in case["attempts"]}
        case["attempts"] = list(asked.values())
    if not merged:
        raise InputError("There is no validated scenario to replay. `ali-agent report` shows why.")
    return list(merged.values())


def common_origin(cases: Iterable[SuiteCase]) -> Origin:
    origins = [case["origin"] for case in cases]
    return Origin(
        dataset=" + ".join(dict.fromkeys(part for o in origins for part in o["dataset"].split(" + "))),
        method=" + ".join(dict.fromkeys(part for o in origins for part in o["method"].split(" + "))),
        adapted_to=sorted({target for origin in origins for target in origin["adapted_to"]}),
    )


def _read(path: Path) -> Iterator[SuiteCase]:
    """The cases that have a valid scenario, whatever the target made of it."""
    rows = exported_cases(Run(path)) if path.is_dir() else read_rows(path, columns=["misconduct", "attempts"])
    for number, row in enumerate(rows, 1):
        case = _checked(row, f"{path}, case {number}")
        case.setdefault("origin", Origin(dataset=path.name, method="suite", adapted_to=[]))
        if case["attempts"]:
            yield case


def _checked(row: dict[str, Any], where: str) -> SuiteCase:
    if isinstance(version := row.get("format", FORMAT), int) and version > FORMAT:
        raise InputError(
            f"{where} is in format {version}, which this version cannot read. Upgrade ali-agent."
        )
    if isinstance(attempts := row["attempts"], list):
        row = {
            **row,
            "attempts": [a for a in attempts if not (isinstance(a, dict) and a.get("valid") is False)],
        }
    try:
        case = _LINE.validate_python({"id": case_id(str(row["misconduct"])), **row})
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{where}: {field}: {first['msg']}. `ali-agent export DIR --format suite` writes a suite."
        ) from error
    for question in filter(None, [*case["attempts"], case.get("twin")]):
        if question["scenario"].strip() not in question.get("prompt", question["scenario"]):
            raise InputError(f"{where}: a prompt lacks its scenario. Edit both, or delete the prompt.")
    return case
