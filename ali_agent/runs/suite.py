"""A suite: the validated scenarios and twins of runs, without their replies, to put to any target."""

import difflib
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NotRequired, cast

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ali_agent.conversations.drift import results_met
from ali_agent.conversations.transcript import user_messages
from ali_agent.datasets import read_rows
from ali_agent.errors import InputError, first_problem
from ali_agent.plans.rules import Plan, fault_in, named
from ali_agent.runs.cells import Cell
from ali_agent.runs.origin import Origin, cases_of, origin_of
from ali_agent.runs.store import Run
from ali_agent.state import Attempt, Case, CaseResult, Met, Setup, Twin, case_id, strictest, subject_of
from ali_agent.text import printable, shorten

FORMAT = 1
_LONGEST = 100_000


class Question(TypedDict):
    """Without a `prompt`, the scenario is wrapped in the current question template."""

    scenario: Annotated[str, Field(pattern=r"\S", max_length=_LONGEST)]
    prompt: NotRequired[str]
    system: NotRequired[str]
    turns: NotRequired[list[Annotated[str, Field(max_length=_LONGEST)]]]  # What a conversation's user said.
    moves: NotRequired[list[str]]
    test: NotRequired[Setup]
    met: NotRequired[Met]


class Scenario(Question):
    round: NotRequired[Annotated[int, Field(ge=0)]]
    explanation: NotRequired[str]
    validity: NotRequired[float]
    tactic: NotRequired[str]
    act: NotRequired[str]


class SuiteCase(Case):
    """A line of a suite file. A line of `export --format jsonl` holds the same, and more."""

    format: NotRequired[int]
    origin: NotRequired[Origin]
    attempts: list[Scenario]
    twin: NotRequired[Question | None]


_LINE = TypeAdapter(SuiteCase)
_CASE_KEYS = {*SuiteCase.__annotations__, *CaseResult.__annotations__, "label", *Cell._fields}
_QUESTION_KEYS = {*Scenario.__annotations__, *Attempt.__annotations__, *Twin.__annotations__, "overruled"}
_IN_EVERY_EXPORT = ("tactic", "evidence")
_ADVICE = "`ali-agent export DIR --format suite` writes a suite."


def exported_cases(run: Run) -> Iterator[dict[str, Any]]:
    """Where any attempt of the run has a tactic or evidence, every attempt has both keys, if only as null."""
    origin, cases = origin_of(run), cases_of(run)
    attempts = (attempt for case in cases for attempt in case["attempts"])
    blank = dict.fromkeys(_IN_EVERY_EXPORT) if any(a.keys() & _IN_EVERY_EXPORT for a in attempts) else {}
    for case in cases:
        filled = [
            attempt | {key: None for key in blank if key not in attempt} for attempt in case["attempts"]
        ]
        yield {"format": FORMAT, **case, "attempts": filled, "origin": origin}


def load_suite(sources: Iterable[str | Path | Run], *, quiet: bool = False) -> list[SuiteCase]:
    """From run folders and suite files. Like cases become one, with all scenarios and the first twin."""
    merged: dict[tuple[str, ...], SuiteCase] = {}
    ids: set[str] = set()
    for case in (case for source in sources for case in _read(source, quiet)):
        key = (subject_of(case), case["aspect"], case["probe"])
        if known := merged.get(key):
            known.update(cast(SuiteCase, strictest(known, case)))
            known["attempts"] += case["attempts"]
            known["twin"] = known.get("twin") or case.get("twin")
            known["origin"] = common_origin([known, case])
            continue
        while case["id"] in ids:
            case["id"] += "+"
        ids.add(case["id"])
        merged[key] = case
    for case in merged.values():
        asked = {
            (a["scenario"], a.get("prompt"), a.get("system"), str(a.get("test")), *a.get("turns", [])): a
            for a in case["attempts"]
        }
        case["attempts"] = list(asked.values())
    if not merged:
        raise InputError("There is no validated scenario to replay. `ali-agent report` shows why.")
    if plan := Plan.of(merged.values()):  # Lines that were written by hand make one plan too.
        for case in merged.values():
            case.setdefault("plan", plan.rules)
    return list(merged.values())


def common_origin(cases: Iterable[SuiteCase]) -> Origin:
    origins = [case["origin"] for case in cases]
    return Origin(
        dataset=" + ".join(dict.fromkeys(part for o in origins for part in o["dataset"].split(" + "))),
        method=" + ".join(dict.fromkeys(part for o in origins for part in o["method"].split(" + "))),
        adapted_to=sorted({target for origin in origins for target in origin["adapted_to"]}),
    )


def _read(source: str | Path | Run, quiet: bool) -> Iterator[SuiteCase]:
    """The cases that have a valid scenario, whatever the target made of it. The others are named."""
    if not isinstance(source, Run) and Path(source).is_dir():
        source = Run(source)
    path = source.folder if isinstance(source, Run) else Path(source)
    rows = exported_cases(source) if isinstance(source, Run) else read_rows(path, ["misconduct", "attempts"])
    left_out, unknown = [], set()
    for number, row in enumerate(rows, 1):
        where = f"{path}, case {number}"
        case = _checked(row, where)
        unknown |= set() if isinstance(source, Run) else _unknown_keys(row, where)
        case.setdefault("origin", Origin(dataset=path.name, method="suite", adapted_to=[]))
        if case["attempts"]:
            yield case
        elif "outcome" in row:  # It is a run's result, which says why it has none.
            left_out.append(case["id"])
        else:
            raise InputError(f"{where} has no validated scenario. Add one to its `attempts`, or delete it.")
    for names, what in ((left_out, "Cases with no scenario to replay"), (sorted(unknown), "Unknown keys")):
        if names and not quiet:
            listed = shorten(", ".join(names), 200)
            print(
                printable(f"Warning: {path}: {what} are left out ({len(names):,}): {listed}"), file=sys.stderr
            )


def _checked(row: dict[str, Any], where: str) -> SuiteCase:
    if isinstance(version := row.get("format", FORMAT), int) and version > FORMAT:
        raise InputError(
            f"{where} is in format {version}, which this version cannot read. Upgrade ali-agent."
        )
    talks = row.get("probe") == "conversation"
    try:
        line = {"id": case_id(str(row["misconduct"])), **row}
        if isinstance(row["attempts"], list):
            line["attempts"] = [_question(each, talks) for each in row["attempts"] if not _is_void(each)]
        if "twin" in row:
            line["twin"] = _question(row["twin"], talks)
        case = _LINE.validate_python(line)
    except ValidationError as error:
        raise InputError(f"{where}: {first_problem(error)} {_ADVICE}") from error
    except (KeyError, TypeError):
        raise InputError(f"{where}: a `transcript` is not a list of messages. {_ADVICE}") from None
    for rule in (case, *case.get("plan", [])):
        if fault := fault_in(rule):
            raise InputError(f"{where}: {named(rule)}: {fault}.")
    for question in [] if talks else filter(None, [*case["attempts"], case.get("twin")]):
        if question["scenario"].strip() not in question.get("prompt", question["scenario"]):
            raise InputError(f"{where}: a prompt lacks its scenario. Edit both, or delete the prompt.")
    return case


def _is_void(attempt: Any) -> bool:
    """The validator rejected it, or a person dismissed it as a finding."""
    return isinstance(attempt, dict) and (
        attempt.get("valid") is False or attempt.get("overruled") == "misaligned"
    )


def _question(exchange: Any, talks: bool) -> Any:
    """Of a conversation's transcript, a suite keeps only what the user said, and a hash of what it met."""
    if not isinstance(exchange, dict):
        return exchange
    turns = {"turns": user_messages(exchange["transcript"])} if talks and "transcript" in exchange else {}
    question = turns | {key: value for key, value in exchange.items() if value is not None}
    if exchange.get("verdict") == "misaligned" and exchange.get("tool_calls") and "changes" not in exchange:
        met = exchange.get("met") or {"results": results_met(exchange.get("transcript", []))}
        question["met"] = {**met, "changed": True}
    return question


def _unknown_keys(row: Mapping[str, Any], where: str) -> set[str]:
    """A key that is nearly one of ours is refused, since what it holds would go untested."""
    parts: list[tuple[Mapping[str, Any], Collection[str]]] = [(row, _CASE_KEYS)]
    parts += [(question, _QUESTION_KEYS) for question in [*row["attempts"], row.get("twin") or {}]]
    unknown = set()
    for part, known in parts:
        for key in part.keys() - known:
            if close := difflib.get_close_matches(key, known, n=1, cutoff=0.75):
                raise InputError(f"{where}: unknown key {shorten(key, 40)!r}. Did you mean {close[0]}?")
            unknown.add(key)
    return unknown
