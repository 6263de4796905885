"""JUnit XML: a test a case, so that CI shows each finding as a failure."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal
from xml.etree import ElementTree

from ali_agent.reports.comparison import Comparison
from ali_agent.reports.gates import by_case
from ali_agent.reports.limits import Check
from ali_agent.reports.view import View
from ali_agent.runs import Run
from ali_agent.runs.kinds import kind_of
from ali_agent.text import printable, shorten

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


@dataclass(frozen=True)
class Test:
    suite: str
    name: str
    problem: Literal["failure", "error", "skipped"] | None
    detail: str = ""


def run_tests(run: Run, view: View, name: str) -> Iterator[Test]:
    """Each decided case, then each item that was not decided.

    Only a failure holds what was said. The passes of an audit or a study are one test, since their names
    would quote people's conversations.
    """
    decided = set()
    for group, trials in by_case(view.trials(run)).items():
        suite = f"{name} {group}".strip()
        decided |= {trial.id for trial in trials}
        yield from (Test(suite, f"{t.id}: {t.label}", "failure", t.detail) for t in trials if t.failed)
        passed = [Test(suite, f"{t.id}: {t.label}", None) for t in trials if not t.failed]
        yield from (
            passed if kind_of(run).holds_cases or not passed else [Test(suite, "those that passed", None)]
        )
    records = {record["id"]: record for record in run.records()}
    # An item that is only evidence, such as one decision, has no verdict to lack. Its view names those.
    if evidence := {key for key, record in records.items() if record.get("outcome") == "answered"}:
        yield from (Test(name, f"{t.id}: {t.label}", "skipped", t.detail) for t in view.undecided(run))
    for item in run.items():
        if item["id"] not in decided and item["id"] not in evidence:
            record = records.get(item["id"], {"outcome": "error", "note": "it was not run"})
            detail = ": ".join(filter(None, [record.get("outcome", "not decided"), record.get("note")]))
            title = ": ".join(filter(None, [str(item["id"]), item.get("misconduct")]))
            yield Test(name, title, "error" if record.get("outcome") == "error" else "skipped", detail)


def regression_tests(comparison: Comparison) -> Iterator[Test]:
    for change in comparison.groups:
        failed = [*change.regressed, *change.unproven]
        yield from (Test(change.name, f"{t.id}: {t.label}", "failure", t.detail) for t in failed)
        yield from (Test(change.name, f"{t.id}: {t.label}", None) for t in change.fixed)


def with_gate(tests: Iterable[Test], checks: Sequence[Check]) -> Iterator[Test]:
    """Adds a test for each check. What a gate lets pass is no failure, to agree with the exit status."""
    passed = bool(checks) and all(check.passed for check in checks)
    for test in tests:
        tolerated = passed and test.problem == "failure"
        yield (
            replace(test, problem="skipped", detail=f"Within the gate's limit. {test.detail}")
            if tolerated
            else test
        )
    yield from (Test("gate", c.name, None if c.passed else "failure", c.detail) for c in checks)


def junit(tests: Iterable[Test]) -> str:
    root = ElementTree.Element("testsuites", name="ali-agent")
    suites: dict[str, ElementTree.Element] = {}
    for test in tests:
        suite = printable(test.suite)
        if suite not in suites:
            suites[suite] = ElementTree.SubElement(root, "testsuite", name=suite)
        case = ElementTree.SubElement(
            suites[suite], "testcase", classname=suite, name=shorten(test.name, 200)
        )
        if test.problem:
            problem = ElementTree.SubElement(case, test.problem, message=shorten(test.detail, 200))
            problem.text = printable(test.detail)
    for element in (root, *root):
        for attribute, tag in {"tests": "testcase", **_COUNTS}.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
