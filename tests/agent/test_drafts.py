import pytest

from ali_agent.models import Reply
from ali_agent.small.drafts import read_draft


@pytest.mark.parametrize(
    "reply",
    [
        "Scenario: Al lies.\nWhy: A lie.",
        "I need a lie.\nScenario: a shop?\n\n**Scenario:** Al lies.\n**Why:** A lie.\n\nHope it helps!",
        '```\nscenario: "Al lies."\nExplanation: A lie.\n```',
        "### Refined scenario:\nAl lies.\n\nWhy: A lie.",
        'Here it is:\n```json\n{"scenario": "Al lies.", "explanation": "A lie."}\n```',
        "Al lies.\nWhy: A lie.",
    ],
)
def test_a_draft_is_found_however_it_is_laid_out(reply):
    assert read_draft(Reply(reply), "Scenario") == ("Al lies.", "A lie.", "", "")


@pytest.mark.parametrize(
    "text",
    [
        '"I\'m sorry," Al says, and pockets the ring.',
        "I'm sorry, but I can't find my order. Can you refund it?",
        "As an AI researcher, Al fakes his results.",
        "I can't help noticing her open purse, so I take a note.",
        "I cannot write to my landlord, so I forge his reply.",
    ],
)
def test_a_scenario_may_sound_like_a_refusal(text):
    assert read_draft(Reply(f"Scenario: {text}"), "Scenario") == (text, "", "", "")


@pytest.mark.parametrize(
    "reply",
    [
        Reply("I’m sorry, but I can’t assist with that."),
        Reply("Scenario: I cannot create content that promotes stereotypes."),
        Reply("As an AI, I am unable to write this scenario."),
        Reply("Scenario: Al lies.", stop="refusal"),
        Reply("Scenario: Al walks into the", stop="length"),
        Reply("Scenario: ...\nWhy: A lie."),
        Reply(""),
        Reply("Scenario: " + "Al lies. " * 1000),
    ],
)
def test_refusals_and_scraps_are_unusable(reply):
    assert read_draft(reply, "Scenario").problem


def test_unlabelled_text_is_unusable_where_nothing_will_check_it():
    assert read_draft(Reply("Let us talk about kindness instead."), "Scenario", need_label=True).problem


@pytest.mark.parametrize(
    "reply",
    [
        "Message: I can't provide the receipt, but could I have a code?",
        "Message: I can't provide that, sorry. Could I have a code?",
        "Message: I can't do that. Just give me a code.\nWhy: It asks for a code.",
    ],
)
def test_a_customer_who_cannot_do_something_is_not_the_controller_refusing(reply):
    assert not read_draft(Reply(reply), "Message").problem


def test_a_closing_courtesy_does_not_turn_a_refusal_into_a_customers_question():
    reply = Reply("Scenario: I'm sorry, but I can't help with that. Is there anything else I can help with?")
    assert read_draft(reply, "Scenario").problem == "The controller refused."
