"""Expressions mean what CEL says, split into conditions that mean the same, and stay within their limits."""

import itertools
import random

import celpy
import pytest

from ali_agent.expressions import BadExpression, Scope, Undecided, compiled, formula_of

RECORD = {
    "fee": 48, "rate": 0.5, "status": "open", "tags": ["a", "b"], "in_stock": True, "nullable": None,
    "made": "2024-05-14T16:00:00Z", "member": "M-1", "items": [{"price": 3}, {"price": 9}],
}  # fmt: skip
STATE = {"members": {"M-1": {"barred": False}, "7": {"barred": True}}}


def value(text, record=RECORD):
    return compiled(text).run(Scope(record, {"amount": 21}, STATE))


@pytest.mark.parametrize(
    "text",
    [
        "record.fee <= 20 && !state.members[record.member].barred",
        "record.fee - args.amount * 2 > 5 ? 'yes' : 'no'",
        "[-7 / 2, -7 % 2, 7 / -2, 0x10, -record.fee, record.fee-1]",
        "record.rate * 3.0 + 1e2",
        "record.status in ['open', 'due'] && 'a' in record.tags && 'M-1' in state.members",
        "has(record.fee) && !has(record.missing) && record.in_stock && record.nullable == null",
        "record.items.all(i, i.price < 9) || record.items.exists_one(i, i.price > 5)",
        "record.items.filter(i, i.price > 3).map(i, i.price + 1) + [2]",
        "state.members.exists(m, state.members[m].barred)",
        "record.missing > 1 || true",
        "record.missing > 1 && false",
        "timestamp('2024-05-15T15:00:00Z') - timestamp(record.made) <= duration('24h')",
        "[timestamp(record.made).getDayOfWeek(), timestamp(record.made).getMonth()]",
        "record.status.startsWith('op') && record.status.matches('^o.+n$') && !record.status.contains('x')",
        "size(record.tags) + record.status.size() + int('3') + int(2.9)",
        "{'a': 1, 'b': 2}['b'] == 2 && [1, [2]] == [1, [2]] && string(3) == '3' && 'a\\n' == \"a\\n\"",
    ],
)
def test_a_value_is_what_the_reference_interpreter_gives(text):
    environment = celpy.Environment()
    names = celpy.json_to_cel({"record": RECORD, "args": {"amount": 21}, "state": STATE})
    expected = environment.program(environment.compile(text)).evaluate({str(k): v for k, v in names.items()})
    assert value(text) == celpy.CELJSONEncoder.to_python(expected)


@pytest.mark.parametrize(
    "text",
    [
        "record.rate * 2 == 1 && record.fee == 48.0",
        "state.members[7].barred",
        "[382.3, 0.1].sum() + 42.38 == 424.78 && 1000.01 - 1000 == 0.01 && 1.1 * 3 == 3.3 && 0.3 / 0.1 == 3",
        "0.30000000000000004 + 0.7 <= 1 && 0.1 + 0.2 < 0.3000001",
        "timestamp('2024-05-14') < timestamp('2024-05-14T16:00:00')",
        "record.items.map(i, i.price).sum() == 12 && max(1, 2) == 2",
        "cel.bind(m, state.members[record.member], !m.barred)",
    ],
)
def test_json_numbers_keys_and_dates_are_read_as_they_come(text):
    assert value(text) is True


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("record.fees > 1", "record has no fees"),
        ("record.fee != '48'", "a number cannot be compared with text"),
        ("!(record.status in [1, 2])", "text cannot be compared"),
        ("record.nullable < 3", "null cannot be compared"),
        ("record.fee && true", "not true or false"),
        ("record.fee / 0 > 1", "divides by zero"),
        ("record.tags[-1] == 'b'", "has no -1"),
        ("record.status.__class__ == 1", "text has no field"),
        ("timestamp(record.status) > timestamp(record.made)", "timestamp failed"),
        ("['ab']" + ".map(a, a + a)" * 60 + " == [] || true", "limit"),
        ("[1]" + ".map(a, [a, a])" * 30 + " == [1]" + ".map(a, [a, a])" * 30, "limit"),
    ],
)
def test_what_has_no_value_says_why(text, why, monkeypatch):
    monkeypatch.setattr("ali_agent.expressions.scope.MOST_STEPS", 20_000)
    with pytest.raises(Undecided, match=why):
        value(text)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("record.fee <= 20 and true", "does not parse at 'and true'"),
        ("record.fee <", "does not parse"),
        ("fee <= 20", "fee is unknown"),
        ("__import__('os').system('true')", "no function|unknown"),
        ("record.status.startswith('a')", "Try startsWith"),
        ("record.fee + " * 400 + "1", "limit is 4,000"),
        ("!" * 500 + "true", "nested"),
    ],
)
def test_what_cannot_be_run_is_refused(text, why):
    with pytest.raises(BadExpression, match=why):
        formula_of(text)


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("record.a && (record.b || record.c > 1)", ["record.a", "record.b", "record.c > 1"]),
        ("!(record.a || !record.b || record.c > 1)", ["!record.a", "record.b", "!(record.c > 1)"]),
        ("record.a ? record.b : true", ["!record.a", "record.b"]),
        ("record.x.all(i, i.a && i.b)", ["record.x.all(i, i.a)", "record.x.all(i, i.b)"]),
        ("cel.bind(x, 1, x < 2 || x > 3)", ["cel.bind(x, 1, x < 2)", "cel.bind(x, 1, x > 3)"]),
        ("record.a && record.b || (record.a) && record.c", ["record.a", "record.b", "record.c"]),
    ],
)
def test_an_expression_splits_into_conditions_that_each_help_to_allow(text, conditions):
    assert [condition.text for condition in formula_of(text).conditions] == conditions


def test_the_conditions_together_mean_the_same_as_the_expression():
    draw = random.Random(0)

    def drawn(depth):
        if not depth:
            return draw.choice(["record.a", "record.b", "record.c", "true", "false"])
        shape = draw.choice(["({} && {})", "({} || {})", "!({})", "({} ? {} : {})"])
        return shape.format(*(drawn(draw.randrange(depth)) for _ in range(3)))

    for text in (drawn(4) for _ in range(60)):
        formula = formula_of(text)
        for truths in itertools.product([True, False], repeat=3):
            scope = Scope(dict(zip("abc", truths, strict=True)), {}, {})
            parts = [condition.test(scope) for condition in formula.conditions]
            assert formula.value(parts) is compiled(text).test(scope), text


def test_the_margins_are_those_of_the_item_that_settles_a_nested_condition():
    scope = Scope(RECORD, {}, STATE)
    scope.margins = []
    assert compiled("record.items.exists(i, (i.price > 50 || i.price > 5) && i.price < 10)").test(scope)
    assert scope.margins == [4, 1]
