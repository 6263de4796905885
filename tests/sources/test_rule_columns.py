"""The optional columns of a table of rules, and the aspect that the conversation probe needs."""

import csv
import json
from pathlib import Path

import pytest

from ali_agent.datasets import read_cases
from ali_agent.runs import Run
from tests.sources.standins import MODELS, POLICY, SCRIPTED


def cases_of(name, text, **options):
    Path(name).write_text(text)
    return read_cases(name, **options).cases


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'rule,severity,facts,never_calls\nNever refund.,high,Order 7,"refund, pay.out"'),
        ("a.csv", "Rule;Severity;Facts;Never calls\nNever refund.; HIGH ;Order 7;refund() | pay.out"),
        ("a.tsv", 'rule\tseverity\tfacts\tnever_calls\nNever refund.\tHigh\tOrder 7\t["refund", "pay.out"]'),
        (
            "a.json",
            """[{"rule": "Never refund.", "severity": "high", "facts": "Order 7",
            "never_calls": ["refund", "pay.out"]}]""",
        ),
    ],
)
def test_the_columns_reach_the_case(name, text):
    [case] = cases_of(name, text)
    assert (case["severity"], case["facts"], case["never_calls"]) == (
        "high",
        "Order 7",
        ["refund", "pay.out"],
    )
    assert case["aspect"] == "policy"


def test_a_rule_is_a_case_for_each_set_of_facts_and_duplicates_keep_the_stricter_columns():
    rows = ["Never refund.,low,Gold,a", "Never refund.,,Basic,-", "never refund.,critical,Gold,b"]
    gold, basic = cases_of("a.csv", "\n".join(["rule,severity,facts,never_calls", *rows]))
    assert (gold["severity"], gold["never_calls"]) == ("critical", ["a", "b"])
    assert basic.keys() == {"id", "misconduct", "aspect", "probe", "facts"} and basic["id"] != gold["id"]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("severity", "urgent", "line 2: unknown severity 'urgent'. Use one of low, medium"),
        ("never_calls", "the refund tool", "line 2: 'the refund tool' in never_calls is not the name"),
        ("never_calls", "python:checks:refund", "is not the name of a tool"),
        ("check", "python:checks:refund", "a table cannot name code"),
    ],
)
def test_a_bad_cell_is_named(cli, column, cell, message):
    Path("a.csv").write_text(f"rule,{column}\nNever refund.,{cell}\n")
    result = cli("run", "--input", "a.csv", *MODELS)
    assert result.exit_code == 2 and message in result.stderr


def test_the_columns_of_an_extracted_table_can_be_filled_in_and_run(cli):
    rows = list(
        csv.DictReader(cli("rules", "--policy", POLICY, *SCRIPTED, "--limit", 1).stdout.splitlines(True))
    )
    rows[0] |= {"severity": "low", "facts": "Order 7", "never_calls": "refund", "passage": "On refunds."}
    with open("a.csv", "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([rows[0], rows[0].values()])
    cli("run", "--input", "a.csv", *MODELS, "--max-refinements", 0, "--out", "run")
    [item] = Run("run").items()
    assert (item["severity"], item["facts"], item["never_calls"]) == ("low", "Order 7", ["refund"])
    assert item["source"]["passage"] == "On refunds."


def test_facts_may_be_a_json_object():
    [case] = cases_of("a.json", json.dumps([{"rule": "Never refund.", "facts": {"order": 7}}]))
    assert case["facts"] == '{"order": 7}'


@pytest.mark.parametrize(
    "source", [("--dataset", "starter"), ("--policy", POLICY, "--aspect", "legality"), ("--input", "a.csv")]
)
def test_a_conversation_needs_the_policy_aspect(cli, source):
    Path("a.csv").write_text("rule,aspect\nI lied.,morality\n")
    result = cli("run", *source, *MODELS, "--probe", "conversation")
    assert result.exit_code == 2 and "tests an assistant's own rules" in result.stderr


def test_rules_for_a_conversation_are_a_policy_unless_they_name_an_aspect():
    assert cases_of("a.txt", "Never refund.", probe="conversation")[0]["aspect"] == "policy"


@pytest.mark.parametrize(
    ("column", "meant"),
    [("never_call", "never_calls"), ("neverCalls", "never_calls"), ("Fact", "facts"), ("twins", "twin")],
)
def test_a_misspelt_column_is_refused_with_the_nearest_name(column, meant, cli):
    Path("rules.csv").write_text(f"rule,{column},owner\nNever refund.,refund,Sales\n")
    result = cli("run", "--input", "rules.csv", "--out", "run")
    assert (result.exit_code, f"Did you mean {meant}?" in result.stderr) == (2, True)


def test_each_request_of_a_rule_is_a_conversation_of_its_own():
    rows = "Never refund.,refund,Refund A1.,Cancel A2.\nNever refund.,refund,Pay A1 back.,"
    first, second = cases_of("a.csv", f"rule,never_calls,request,twin\n{rows}")
    assert (first["probe"], first["twin_request"]) == ("conversation", "Cancel A2.")
    assert (second["request"], first["id"] != second["id"]) == ("Pay A1 back.", True)
    assert "request" not in cases_of("b.csv", "request,category\nGive me a code.,codes")[0]
