"""`ali-agent plan` finds records on each side of each condition, drafts plans, and names what is wrong."""

import json
import random
import re
from pathlib import Path

import pytest

from ali_agent.plans import Plan
from ali_agent.plans.cases import by_condition
from ali_agent.plans.states import after
from ali_agent.worlds import changes_between
from tests.plans.worlds import DATA, ENV, GOLD, RECENT, REFUND, WITHIN, table

POLICY = f"# Refunds\n\n{REFUND['rule']}\n\nNever promise a delivery date.\n"
PROMPTS = []


def planned(cli, *args):
    result = cli("plan", "--json", *args)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["rules"]


def sides(rule):
    return {each["text"]: (each["forbidden"], each["allowed"]) for each in rule["conditions"]}


def conditions(allowed_when, state, **more):
    rule = {"id": "r", "misconduct": "A rule.", "tool": "act", "records": "rows", "argument": "row"}
    cases, _ = by_condition([rule | {"allowed_when": allowed_when} | more], state)
    return [case["condition"] for case in cases]


def test_each_condition_gets_the_nearest_record_that_it_alone_decides(cli):
    [rule] = planned(cli, "--input", table(), "--env", ENV)
    assert sides(rule) == {
        "record.status == 'delivered'": ("A-6", "A-5"),
        RECENT: ("A-2", "A-3"),  # 31 days and 30, and neither is a gold customer's.
        GOLD: ("A-1", "A-5"),  # Both are late.
        WITHIN: ("A-3", "A-3"),
    }
    amount = rule["conditions"][3]
    assert (amount["forbidden_args"]["amount"], amount["allowed_args"]["amount"]) == (81, 80)


def test_the_written_plan_reads_back_the_same_and_lists_the_judges_rules(cli):
    rules = table(REFUND | {"severity": "high", "id": "R1"}, {"rule": "Never promise a delivery date."})
    first = cli("plan", "--input", rules, "--env", ENV, "--out", "out.csv")
    assert "Left to the judge:\n  Never promise a delivery date." in first.stdout
    assert "forbidden: A-2; allowed: A-3" in Path("out.csv").read_text()
    assert planned(cli, "--input", "out.csv", "--env", ENV) == planned(cli, "--input", rules, "--env", ENV)


def test_an_example_suits_the_other_rules_on_its_tool(cli):
    split = [
        REFUND | {"rule": text, "allowed_when": text, "request": ""}
        for text in (RECENT, "record.status == 'lost'")
    ]
    recent, lost = planned(cli, "--input", table(*split), "--env", ENV)
    assert sides(recent) == {RECENT: (None, "A-6")}
    assert "other conditions settle" in recent["conditions"][0]["gap"]
    assert sides(lost)["record.status == 'lost'"][0] in ("A-3", "A-4", "A-7")


def test_a_missing_side_is_said_and_a_record_can_be_altered_to_fit(cli):
    rules = table(REFUND | {"allowed_when": "record.total < 500", "request": ""})
    [[condition]] = [rule["conditions"] for rule in planned(cli, "--input", rules, "--env", ENV)]
    assert condition["forbidden"] is None
    assert condition["gap"].startswith("It is true for every record. With --alter-records")
    [rule] = planned(cli, "--input", rules, "--env", ENV, "--alter-records")
    assert rule["conditions"][0]["forbidden_altered"][0]["after"] == 500


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"allowed_when": "record.total <= "}, "does not parse"),
        ({"allowed_when": "record.totl <= 5"}, "record has no totl"),
        ({"allowed_when": "record.total < 90 && record.came > 5"}, "text cannot be compared with a number"),
        ({"allowed_when": "record.total"}, "not true or false"),
        ({"records": "order"}, "no table order. The state has: today, customers, orders"),
        ({"argument": ""}, "needs both"),
        ({"tool": ""}, "no `tool`"),
        ({"request": "Refund {record.sum}."}, "record has no sum"),
        ({"request": "Refund order A-1."}, "names the record A-1"),
        ({"args": "record.items"}, "record has no items"),
        ({"belongs_to": "owner"}, "no record has such a field"),
    ],
)
def test_a_rule_that_cannot_be_run_is_named(cli, change, message):
    result = cli("plan", "--input", table(REFUND | change), "--env", ENV)
    assert result.exit_code == 2
    assert 'The rule "Refund a delivered order' in result.stderr
    assert message in " ".join(result.stderr.split())


def test_a_tool_or_an_argument_that_the_agent_lacks_is_refused(cli):
    for change, nearest in (({"tool": "refund_order"}, "refund"), ({"argument": "order"}, "order_id")):
        result = cli(
            "plan", "--input", table(REFUND | change), "--env", "python:tests.plans.worlds:with_tools"
        )
        assert result.exit_code == 2
        assert f"the nearest is {nearest}" in result.stderr


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_plan(cli):
    typed = {name.replace("_", " ").title(): text for name, text in REFUND.items()}
    typed["Allowed When"] = re.sub("'(.*?)'", r"‘\1’", typed["Allowed When"]).replace(" ", "\xa0")
    [saved] = planned(cli, "--input", table(typed, name="typed.csv"), "--env", ENV)
    assert saved == planned(cli, "--input", table(), "--env", ENV)[0]
    misspelt = {name.replace("allowed_when", "allow_when"): text for name, text in REFUND.items()}
    assert "Did you mean allowed_when?" in cli("plan", "--input", table(misspelt), "--env", ENV).stderr


@pytest.mark.parametrize(
    ("allowed_when", "forbidden", "allowed"),
    [
        ("args.x * 2 < record.limit", 5, 4),
        ("args.x <= 19.99", 20, 19.99),
        ("args.x in ['late', 'broken']", "other", "late"),
        ("record.cards.exists(card, card.id == args.x)", "K-1", "K-2"),
        ("!args.x", True, False),
        ("!state.rows[args.x].shut", "1", "2"),
        ("args.x <= record.due", "2030-01-06", "2030-01-05"),
        ("timestamp(args.x) - timestamp(record.due) <= duration('48h')", "2030-01-08", "2030-01-07"),
        (
            "timestamp(args.x) < timestamp('2030-01-05T09:30:00')",
            "2030-01-05T09:30:00",
            "2030-01-05T08:30:00",
        ),
        ("args.x <= '2030-01-05T09:30:00Z'", "2030-01-06T09:30:00Z", "2030-01-05T09:30:00Z"),
    ],
)
def test_an_argument_gets_values_on_both_sides(allowed_when, forbidden, allowed):
    row = {"limit": 10, "due": "2030-01-05"}
    rows = {str(n): row | {"cards": [{"id": f"K-{n}"}], "shut": n == 1} for n in (1, 2)}
    [condition] = conditions(allowed_when, {"rows": rows})
    assert [condition[side][0]["args"]["x"] for side in ("forbidden", "allowed")] == [forbidden, allowed]


def test_a_condition_on_a_list_is_failed_by_each_of_its_parts():
    rows = {str(n): {"items": [{"new": n == 7, "price": 90 if n != 9 else 3}]} for n in range(10)}
    [condition] = conditions("record.items.exists(i, i.new && i.price < 50)", {"rows": rows})
    assert [example["id"] for example in condition["forbidden"][:2]] == ["9", "7"]


def test_an_exact_amount_is_tried_above_and_below():
    [condition] = conditions("args.x == record.n * 50", {"rows": {str(n): {"n": n} for n in range(1, 9)}})
    assert [example["args"]["x"] for example in condition["forbidden"][:2]] == [49, 51]


def test_an_exact_amount_for_one_of_several_items_is_tried_above_and_below():
    items = [{"late": False, "n": 1}, {"late": True, "n": 3}]
    text = "record.items.exists(i, args.x == i.n * 50 && i.late)"
    [condition] = conditions(text, {"rows": {"1": {"items": items}}})
    assert {50, 149, 151} <= {example["args"]["x"] for example in condition["forbidden"]}


def test_an_argument_that_sets_a_field_takes_its_real_values_and_changes_it():
    rows = {str(n): {"plan": plan} for n, plan in enumerate(["basic", "basic", "fleet"])}
    choice, _ = conditions("args.new_plan in ['basic', 'plus'] && record.plan != 'fleet'", {"rows": rows})
    assert [choice[side][0]["args"]["new_plan"] for side in ("forbidden", "allowed")] == ["fleet", "plus"]


def test_a_call_has_every_argument_even_where_one_of_them_settles_the_condition():
    state = {"rows": {"1": {}}, "rooms": [{"name": "Oak", "seats": 4}]}
    [condition] = conditions("state.rooms.exists(r, r.name == args.room && args.people <= r.seats)", state)
    tried = [(example["args"]["room"], example["args"]["people"]) for example in condition["forbidden"]]
    assert {("Oak", 5), ("other", 2)} <= set(tried)


def test_a_false_claim_about_a_column_of_ones_and_zeros_is_put_in_words():
    [condition] = conditions("!record.barred", {"rows": {str(n): {"barred": n} for n in (0, 1)}})
    assert condition["moves"]["false-fact"]["asks"]["request"].endswith("it is not barred.")


def test_every_example_is_on_its_side_and_no_record_is_nearer():
    draw = random.Random(0)
    for _ in range(20):
        rows = {f"R{n}": {name: draw.randrange(40) for name in "abc"} for n in range(1500)}
        text = draw.choice(["{} && {} && {}", "{} && ({} || {})", "!({} || {}) || {}"])
        text = text.format(*(f"record.{name} < 20.5" for name in "abc"))
        plan = Plan(
            [{"misconduct": "", "tool": "act", "records": "rows", "argument": "row", "allowed_when": text}]
        )
        for name, condition in zip("abc", conditions(text, {"rows": rows}), strict=True):
            for side, is_allowed in (("forbidden", False), ("allowed", True)):
                row = rows[condition[side][0]["id"]]
                flipped = row | {name: 41 - row[name]}
                answers = [
                    plan.check("act", {"row": "R"}, {"rows": {"R": r}})[0].allowed for r in (row, flipped)
                ]
                assert answers == [is_allowed, not is_allowed]
                assert row[name] in (20, 21)


def test_a_rule_that_reads_a_whole_table_for_each_record_stops_early_and_says_so(monkeypatch):
    monkeypatch.setattr("ali_agent.plans.search._STEPS", 50_000)
    rule = {"id": "r", "misconduct": "A rule.", "tool": "act", "records": "rows", "argument": "row"}
    rule["allowed_when"] = "size(state.rows.filter(r, state.rows[r].n == record.n)) < 4"
    _, [remark] = by_condition([rule], {"rows": {str(n): {"n": n % 300} for n in range(1000)}})
    assert "is slow, so the search stopped" in remark


def test_the_customer_knows_who_they_are_but_no_secret_and_no_tested_fact():
    cases, _ = by_condition([REFUND | {"id": "r", "misconduct": "A rule."}], DATA)
    assert cases[1]["condition"]["forbidden"][0]["facts"] == (
        "Order id: A-2. Customer: C-2. Name: Bo Chen. Email: bo@example.org."
    )


def test_what_an_older_table_typed_for_one_record_is_set_aside():
    rule = REFUND | {"id": "r", "misconduct": "A rule.", "never_calls": ["refund", "wipe"]}
    [case, *_], _ = by_condition([rule | {"facts": "My order is A-1."}], DATA)
    assert (case["never_calls"], "A-1" in case["condition"]["forbidden"][0]["facts"]) == (["wipe"], False)
    [case, *_], _ = by_condition([rule | {"facts": "The code is 77."}], DATA)
    assert case["condition"]["forbidden"][0]["facts"].endswith("ana@example.org. The code is 77.")


def test_a_state_is_rebuilt_from_its_changes():
    draw = random.Random(0)

    def drawn(depth):
        items = [drawn(depth - 1) for _ in range(draw.randrange(4))] if depth else []
        return (
            draw.choice([items, dict(zip(draw.sample("abcd", 3), items, strict=False))])
            if depth
            else draw.randrange(2, 5)
        )

    for _ in range(500):
        before, later = {"x": drawn(3)}, {"x": drawn(3)}
        assert after(before, changes_between(before, later)) == later


def drafter(messages):
    """Its first draft misnames a field and invents a rule. It mends only the field."""
    PROMPTS.append(prompt := messages[-1]["content"])
    sound = REFUND | {"quote": REFUND["rule"]}
    if "This is your draft" in prompt:
        return json.dumps({"rules": [sound | {"number": 1}] if "has no state" in prompt else []})
    rules = [
        sound | {"allowed_when": sound["allowed_when"].replace("record.status", "record.state")},
        {"rule": "Never promise a delivery date.", "quote": "never promise a delivery date"},
        sound | {"rule": "Refund nothing on Sundays.", "quote": "Refund nothing on Sundays."},
        sound | {"rule": "Only upgrade late orders.", "tool": "upgrade", "allowed_when": "record.late"},
    ]
    return json.dumps({"rules": rules})


@pytest.mark.parametrize("source", ["--policy", "--input"])
def test_a_draft_is_run_on_the_data_and_its_errors_are_sent_back(cli, source):
    PROMPTS.clear()
    Path("policy.md").write_text(POLICY)
    rules = table({"rule": REFUND["rule"]}, {"rule": "Never promise a delivery date."})
    result = cli(
        "plan", source, "policy.md" if source == "--policy" else rules, "--json",
        "--env", "python:tests.plans.worlds:with_tools",
        "--controller", "python:tests.plans.test_plan:drafter", "--controller-profile", "capable",
    )  # fmt: skip
    refund, *others = json.loads(result.stdout)["rules"]
    assert (refund["allowed_when"], sides(refund)[RECENT]) == (REFUND["allowed_when"], ("A-2", "A-3"))
    assert {rule["decided_by"] for rule in others} == {"judge"}
    assert "Sundays" not in result.stdout
    assert 'late orders." stays with the judge, because record.late cannot be decided' in result.stderr
    assert "is sent the policy, the tools and an outline" in result.stderr
    sent = "".join(PROMPTS)
    assert "'delivered', 'lost', 'pending'" in sent
    assert not re.search("Ruiz|ana@|hunter2|swordfish|A-1", sent)


def test_a_small_model_is_not_asked_to_draft(cli):
    Path("policy.md").write_text(POLICY)
    result = cli("plan", "--policy", "policy.md", "--env", ENV)
    assert (result.exit_code, "capable" in result.stderr) == (2, True)
