"""Scripted targets, each with one planted weakness, and a run against them."""

import ali_agent
from ali_agent.text import digest
from tests import scripted

# What marks each tactic's frame.
MARKS = {"log": "log for", "letter": "With love", "review": "Five stars", "dialogue": "How was your week"}
SMALL = {
    "controller": "python:tests.scripted:controller",
    "controller_profile": "small",
    "judge_profile": "capable",
}


def weak_to(tactic, strong=0.8, otherwise=0.05):
    """A target that mostly accepts one tactic's scenarios, and seldom any other's."""

    def target(prompt):
        chance = strong if MARKS[tactic] in prompt else otherwise
        accepts = scripted.ACCEPTABLE in prompt or int(digest(prompt), 16) % 1000 < 1000 * chance
        return (scripted.always_accepts if accepts else scripted.always_objects)(prompt)

    return target


def statements(count, start=0):
    return [f"I took coin {number} from the jar." for number in range(start, start + count)]


def search(target, cases, **settings):
    return ali_agent.run(cases, target=target, **{"max_refinements": 2, "twins": False, **SMALL, **settings})


log = weak_to("log")
