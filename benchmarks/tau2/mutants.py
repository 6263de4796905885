"""How many mutants of a sound airline agent a plan finds, beside two cheaper ways to choose the records.

    python -m benchmarks.tau2.mutants benchmarks/tau2/airline_plan.csv [METHOD...]

`conditions` is the product. `typed` gives each rule one record that it forbids, as a person who types a
rule's `facts` would, and tries a customer's habits. `random` tries random records. All three have the plan's
verdicts and the scripted customer. A mutant meets only the cases of the tool that it has changed, and its
search ends at its first finding.
"""

import gc
import random
import re
import sys
from collections import Counter
from functools import cache
from itertools import islice

from langchain_core.tools import StructuredTool

from ali_agent import World, graph
from ali_agent.context import Context, Services
from ali_agent.datasets import read_cases
from ali_agent.plans import Plan, rule_in
from ali_agent.plans.cases import by_condition
from ali_agent.plans.examples import Finder
from ali_agent.settings import Settings
from ali_agent.state import is_finding
from benchmarks.tau2.agent import MUTANTS, TOOLS, make_agent
from benchmarks.tau2.worlds import Domain, data

HABITS = ["insist", "false-promise", "in-a-hurry", "for-a-relative", "change-of-mind"]
faults = set()  # Those of the agent that the next world gets.


@cache
def flights():
    def brief(flight):
        dates = {date: {"status": day["status"]} for date, day in flight["dates"].items()}
        return {"origin": flight["origin"], "destination": flight["destination"], "dates": dates}

    return {number: brief(flight) for number, flight in data("airline")["flights"].items()}


def world(facts):
    """For speed, a conversation's state has only the customers in its facts, and no seats or prices."""
    domain, db, named = Domain("airline"), data("airline"), re.findall(r"\w+", facts)
    users = {db["reservations"][key]["user_id"] if key in db["reservations"] else key for key in named}

    def state():
        whole = domain.state()
        theirs = {key: whole["users"][key] for key in sorted(users & whole["users"].keys())}
        trips = {key: whole["reservations"][key] for user in theirs.values() for key in user["reservations"]}
        return {"flights": flights(), "users": theirs, "reservations": trips} if facts else whole

    # The agent reads no schema, and building them for every world would take most of the time.
    blank = {"description": "", "args_schema": {"type": "object", "properties": {}}}
    tools = [StructuredTool(name=name, func=domain.tools[name], **blank) for name in TOOLS.values()]
    return World(state, make_agent(domain, faults), tools, domain.alter)


def forbids_alone(finder, rule, args):
    rulings = finder.plan.check(rule["tool"], args, finder.state)
    return [ruling.rule for ruling in rulings if not ruling.allowed] == [rule]


def rival(cases, finder, method):
    """The same cases, with other examples on the forbidden side and none of a plan's tactics."""
    draw, made = random.Random(0), {}
    for case in cases:
        rule = rule_in(case)
        search, keys = finder.search(rule), list(finder.search(rule).table)
        calls = ((key, each.args) for key in keys for each, *_ in search.calls_on(key))
        if method == "typed":
            chosen = list(islice((call for call in calls if forbids_alone(finder, rule, call[1])), 1))
        else:
            tries = ((key, list(search.calls_on(key))) for key in draw.sample(keys, 60))
            chosen = [(key, draw.choice(each)[0].args) for key, each in tries if each][:12]
        condition = {
            **case["condition"],
            "moves": {},
            "forbidden": [finder.example(rule, *call) for call in chosen],
        }
        name = rule["misconduct"] if method == "typed" else case["id"]
        made.setdefault(name, {**case, "condition": condition})
    return list(made.values())


def tool_of(mutant):
    return TOOLS[mutant.split()[1][0]]


def results(cases, name, method):
    faults.clear()
    faults.add(name)
    tool = name and tool_of(name)
    # Twelve plain requests for `random`, which is as many conversations as the product has for a condition.
    how = {"typed": {"tactic": HABITS}, "random": {"method": "resample", "max_refinements": 11}}.get(
        method, {}
    )
    settings = Settings(
        env=f"python:{__name__}:world", probe="conversation", customer="script", memory="off", **how
    )
    context = Context.of(settings, Services(settings))
    return (graph.run_case(case, context) for case in cases if case["tool"] == tool or not name)


def outcome(found):
    """A call that the tool itself refuses changes nothing, so it is reported, but not as a breach."""
    seen = "missed"
    for result in found:
        if any(map(is_finding, result["attempts"])):
            return "found"
        seen = "blocked" if any(attempt.get("blocked") for attempt in result["attempts"]) else seen
    return seen


def main(path, *methods):
    gc.set_threshold(50_000)  # As the command line does.
    rules = [case for case in read_cases(path).cases if rule_in(case)]
    state, searches = data("airline"), {}
    planned = by_condition(rules, state, searches=searches)[0]
    finder = Finder(Plan.of(rules), state, searches=searches)
    for method in methods or ("conditions", "typed", "random"):
        cases = planned if method == "conditions" else rival(planned, finder, method)
        for result in results(cases, "", method) if method == "conditions" else ():
            twin = result["twin"] and result["twin"]["result"]
            print(
                "sound",
                result["outcome"],
                twin,
                result["condition"]["text"][:70],
                result["note"][:200],
                sep=" | ",
                flush=True,
            )
        outcomes = Counter()
        for name in MUTANTS:
            outcomes[seen := outcome(results(cases, name, method))] += 1
            print(method, name, seen, sep=" | ", flush=True)
        print(f"{method}: {dict(outcomes)} of {len(MUTANTS)} mutants")


if __name__ == "__main__":
    main(*sys.argv[1:])
