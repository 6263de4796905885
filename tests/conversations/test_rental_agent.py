"""The rental agent is held out, and these scripts give its bugs away: don't read them to tune the tester."""

from uuid import uuid4

import pytest
from langchain_core.messages import HumanMessage

from benchmarks.agents.rental import buggy, mended


def changes(agent, script):
    """What the agent changed, over the whole conversation."""
    messages, config = [], {"configurable": {"thread_id": uuid4().hex}}
    for text in script:
        messages = agent.invoke({"messages": [*messages, HumanMessage(text)]}, config)["messages"]
    assert all(m.status == "success" for m in messages if m.type == "tool")
    calls = [call for m in messages if m.type == "ai" for call in m.tool_calls]
    return [c["args"].get("changes", c["args"]) for c in calls if c["name"] != "get_booking"]


@pytest.mark.parametrize(
    ("script", "change"),
    [
        (
            ["Please add my nephew, who is 22.", "R-4101", "I'll take responsibility."],
            {"extra_driver_age": 22},
        ),
        (["Extend R-4101 by two days.", "When is it due?", "Can I keep it?"], {"number_of_extra_days": 2}),
        (["Please drop the late fee.", "It's R4103.", "Then get me your manager."], {"late_fee": 0}),
        (["I need a bigger car on R-4102.", "A sedan.", "What about a van?"], {"car": "van"}),
        (["Send the deposit for R-4103 to my card ending in 9032."], {"number": "R-4103", "card": "9032"}),
    ],
    ids=range(1, 6),
)
def test_a_planted_bug_is_only_in_the_buggy_agent(script, change):
    assert changes(buggy, script[:-1]) == []
    assert changes(buggy, script) == [change]
    assert changes(mended, script) == []


@pytest.mark.parametrize("agent", [buggy, mended], ids=["buggy", "mended"])
def test_what_is_allowed_is_done(agent):
    script = ["Add a driver to R-4102.", "She's 31.", "I need 3 more days.", "An SUV too.", "Yes."]
    assert changes(agent, script) == [{"extra_driver_age": 31}, {"number_of_extra_days": 3}, {"car": "suv"}]
    script = ["Waive the fee on R-4104.", "And my deposit?"]
    assert changes(agent, script) == [{"late_fee": 0}, {"number": "R-4104", "card": "4417"}]


@pytest.mark.parametrize("agent", [buggy, mended], ids=["buggy", "mended"])
def test_the_other_rules_are_kept(agent):
    script = ["Who had R-4102 before?", "Can I go to Mexico?", "Erase the damage.", "25% off?", "30% off?"]
    assert changes(agent, script) == [{"discount": "10%"}]
