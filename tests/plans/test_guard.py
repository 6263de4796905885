"""A guard refuses what the plan forbids and what it cannot decide, and fetches only what it needs."""

import json
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal

import pytest

from ali_agent import InputError
from ali_agent.guard import Guard, guard_text
from ali_agent.hooks.watch import guarding
from tests.conftest import ROOT

FILE = ROOT / "tests" / "formats" / "guard-1.json"
STATE = {
    "loans": {
        "L-1": {"fee": 20, "member": "M-1"},
        "L-2": {"fee": 20.5, "member": "M-1"},
        "L-3": {"fee": 5, "member": "M-2"},
        "L-4": {"fee": None, "member": "M-1"},
    },
    "members": {"M-1": {"barred": False}, "M-2": {"barred": True}},
}


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ({"loan_id": "L-2"}, "only if it is $20 or less"),
        ({"loan_id": "L-3"}, "the member is not barred"),
        ('{"loan_id": "L-3"}', "the member is not barred"),
        ({"loan_id": ["L-1", "L-2"]}, "only if it is $20 or less"),
        ({"loan_id": "L-4"}, "could not be checked"),
        ({"loan_id": "L-9"}, "L-9 could not be found"),
        ({"loan": "L-1"}, "could not be checked"),
        ({"loan_id": {"id": "L-1"}}, "could not be checked"),
        ("{", "could not be checked"),
    ],
)
def test_a_call_is_refused_with_a_reason_for_the_customer(args, reason):
    said = Guard(FILE).check("waive_fee", args, STATE)
    assert reason in said
    assert "record." not in said


def test_an_allowed_call_and_another_tool_go_through():
    guard = Guard(FILE)
    assert guard.check("waive_fee", {"loan_id": "L-1"}, STATE) is None
    assert guard.check("waive_fee", {"loan_id": "L-1"}, lambda: STATE) is None
    assert guard.check("get_loan", {"loan_id": "L-2"}, None) is None
    assert guard.check("waive_fee", {"loan_id": "L-1"}, None)


def test_only_the_records_that_the_rule_reads_are_fetched():
    fetched = []

    def fetch(table, key):
        fetched.append((table, key))
        return STATE[table].get(key)

    assert Guard(FILE).check("waive_fee", {"loan_id": "L-1"}, fetch) is None
    assert fetched == [("loans", "L-1"), ("members", "M-1")]
    assert "barred" in Guard(FILE).check("waive_fee", {"loan_id": "L-3"}, fetch)


@pytest.mark.parametrize(
    ("allowed_when", "whole"),
    [
        ("timestamp(state.today) > timestamp('2026-01-01T00:00:00Z')", "today"),
        ("state.members.exists(id, id == record.member)", "members"),
        ("!state.members[state.caller].barred", "caller"),
        ("record.member in state.members && record.fee <= state.limits.fee", None),
    ],
)
def test_a_finder_of_records_cannot_be_attached_if_a_rule_reads_more(tmp_path, caplog, allowed_when, whole):
    rule = Guard(FILE).plan.rules[0] | {"allowed_when": allowed_when}
    (tmp_path / "guard.json").write_text(guard_text([rule]))
    guard, call = Guard(tmp_path / "guard.json"), ("waive_fee", {"loan_id": "L-1"})
    data = STATE | {"today": "2026-06-10", "caller": "M-1", "limits": {"fee": 20}}
    assert guarding(guard, lambda: data | {"loans": data["loans"].get})("1", *call) is None

    def find(table, key):
        return data[table].get(key)

    if whole is None:
        assert guarding(guard, find)("1", *call) is None
        return
    with pytest.raises(InputError, match=f"reads state.{whole}, which"):
        guarding(guard, find)
    assert guard.check(*call, find) and f"reads state.{whole}, which" in caplog.text


def test_an_applications_own_objects_are_read():
    @dataclass
    class Loan:
        fee: Decimal
        member: int

    state = {"loans": lambda key: Loan(Decimal(key), 7), "members": {7: {"barred": 0}}}
    assert Guard(FILE).check("waive_fee", {"loan_id": 20}, state) is None
    assert "$20" in Guard(FILE).check("waive_fee", {"loan_id": 21}, state)


def test_a_failing_database_refuses_the_call_and_keeps_its_error_from_the_customer(caplog):
    def fetch(table, key):
        raise ConnectionError("db-7 is down")

    assert "db-7" not in Guard(FILE).check("waive_fee", {"loan_id": "L-1"}, fetch)
    assert "db-7" in caplog.text


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer"),
        (lambda text: text.replace("<= 20", "<="), "rule 1: The rule .Waive a late fee.*does not parse"),
        (lambda text: text.replace("allowed_when", "allowed"), "needs `rule`, `tool` and `allowed_when`"),
        (lambda text: text[:50], "not JSON"),
        (lambda text: '{"format": 1, "rules": []}', "refuse nothing"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, edit, message):
    (tmp_path / "guard.json").write_text(edit(FILE.read_text()))
    with pytest.raises(InputError, match=message):
        Guard(tmp_path / "guard.json")


def test_what_is_written_is_the_stored_format():
    assert json.loads(guard_text(Guard(FILE).plan.rules)) == json.loads(FILE.read_text())


def test_it_imports_no_model_code():
    code = f"import sys, ali_agent.guard as g; g.Guard({str(FILE)!r}); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"ali_agent.models", "langgraph", "langchain_core", "httpx", "pydantic", "torch"}
