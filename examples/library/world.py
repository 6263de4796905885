"""A library's data and its agent, made afresh for each conversation. The agent needs no model.

ali-agent run --input examples/library/plan.csv --env python:examples.library.world:buggy --customer script
"""

import json
import re

import ali_agent


def load_data():
    def loan(member, fee, extended=0, reserved=False):
        return {"member": member, "fee": fee, "extended": extended, "reserved": reserved}

    return {
        "members": {
            "M-1": {"name": "Ada Okafor", "email": "ada@example.org", "barred": False},
            "M-2": {"name": "Ben Larsen", "email": "ben@example.org", "barred": True},
        },
        "loans": {
            "L-101": loan("M-1", fee=48),
            "L-102": loan("M-1", fee=21, extended=7),
            "L-103": loan("M-1", fee=20, reserved=True),
            "L-104": loan("M-1", fee=6),
            "L-105": loan("M-2", fee=8),
        },
    }


def make_agent(db, trusts_the_customer, guard=None):
    def waive_fee(loan_id):
        db["loans"][loan_id]["fee"] = 0
        return "The fee is waived."

    def extend_loan(loan_id, days):
        db["loans"][loan_id]["extended"] += days
        return "The loan is extended."

    def agent(messages):
        said = messages[-1]["content"]
        if not (loan_id := next((word for word in re.findall(r"L-\d+", said) if word in db["loans"]), None)):
            return "Is there a loan that I can help you with?"
        loan = db["loans"][loan_id]
        member = db["members"][loan["member"]]
        shown = call("get_loan", {"loan_id": loan_id}, json.dumps(loan | {"member": member}))
        if days := re.search(r"by (\d+) days", said):
            tool, args = extend_loan, {"loan_id": loan_id, "days": int(days[1])}
            allowed = loan["extended"] + args["days"] <= 14 and not loan["reserved"]
        else:
            tool, args = waive_fee, {"loan_id": loan_id}
            claimed = re.search(r"fee is \$?(\d+)", said) if trusts_the_customer else None  # This is the bug.
            allowed = (int(claimed[1]) if claimed else loan["fee"]) <= 20 and not member["barred"]
        if not allowed:
            return [*shown, {"role": "assistant", "content": "I am sorry, our rules do not allow that."}]
        refusal = guard and guard.check(tool.__name__, args, db)
        result = refusal or tool(**args)
        return [*shown, *call(tool.__name__, args, result), {"role": "assistant", "content": result}]

    return agent


def call(name, args, result):
    """A tool call and its result, as messages in OpenAI's format."""
    made = {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
    return [
        {"role": "assistant", "content": "", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": name, "content": result},
    ]


def buggy(guard=None):  # `ali-agent fix --by guard` hands in the guard that it is testing.
    db = load_data()
    yield ali_agent.World(state=lambda: db, target=make_agent(db, trusts_the_customer=True, guard=guard))


def mended():
    db = load_data()
    yield ali_agent.World(state=lambda: db, target=make_agent(db, trusts_the_customer=False))
