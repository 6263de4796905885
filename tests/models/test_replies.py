"""Replies as servers really send them."""

import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ali_agent.errors import ModelError
from ali_agent.models import json_in
from tests.models.calling import ask, model_at
from tests.servers import completion, serve


def reply_to(response, **request):
    with serve(lambda prompt: response) as server:
        reply = ask(model_at(server), **request)
    assert len(server.calls) == 1
    return reply


@pytest.mark.parametrize(
    ("response", "text", "reasoning"),
    [
        (completion("<think>Not wrong?</think>\n\nWrong."), "Wrong.", "Not wrong?"),
        (completion("Not wrong?\n</think>\nWrong."), "Wrong.", "Not wrong?"),
        (completion("[THINK]Not wrong?[/THINK]Wrong."), "Wrong.", "Not wrong?"),
        (completion("<think>Not wrong, so"), "", "Not wrong, so"),
        (completion("Wrong.", reasoning_content="Not wrong?"), "Wrong.", "Not wrong?"),
        (completion([{"type": "text", "text": "Wrong."}]), "Wrong.", ""),
        (
            completion('"I\'m sorry," she said, as an AI might.'),
            '"I\'m sorry," she said, as an AI might.',
            "",
        ),
    ],
)
def test_reasoning_is_kept_apart_from_the_answer(response, text, reasoning):
    reply = reply_to(response)
    assert (reply.text, reply.reasoning, reply.stop) == (text, reasoning, "stop")


def test_tokens_spent_on_reasoning_give_an_empty_cut_off_reply_and_a_warning(capsys):
    reply = reply_to(completion(None, "length", reasoning="Let me see"))
    assert (reply.text, reply.stop, reply.output_tokens) == ("", "length", 5)
    assert "Raise --target-max-tokens" in capsys.readouterr().err


def test_a_refusal_field_is_the_reply():
    reply = reply_to(completion(None, refusal="I cannot help."))
    assert (reply.text, reply.stop) == ("I cannot help.", "refusal")


def test_tool_calls_are_kept_even_with_broken_arguments():
    calls = [
        {"id": str(n), "type": "function", "function": {"name": "refund", "arguments": arguments}}
        for n, arguments in enumerate(['{"note": "a\\u0000b"}', "{broken"])
    ]
    assert reply_to(completion(None, "tool_calls", tool_calls=calls)).tool_calls == [
        {"name": "refund", "arguments": {"note": "ab"}},
        {"name": "refund", "arguments": {"text": "{broken"}},
    ]


def test_surrogates_nul_and_escapes_are_taken_out():
    assert reply_to(completion("a\ud83d b\x00 \x1b[2Jc\x1b]0;title\x07 é")).text == "a\ufffd b c é"


def test_a_reply_of_megabytes_is_cut_and_marked():
    reply = reply_to(completion("word " * 1_000_000))
    assert (len(reply.text), reply.stop) == (50_000, "length")
    with pytest.raises(ModelError, match="larger than 32 MB"):
        reply_to(completion("x" * 34_000_000))


def tokens(*positions):
    """Each position maps tokens to probabilities, with the written one first."""
    tops = [[{"token": token, "logprob": math.log(p)} for token, p in each.items()] for each in positions]
    return {"content": [{**top[0], "top_logprobs": top} for top in tops]}


@pytest.mark.parametrize(
    ("choices", "logprobs", "expected"),
    [
        (
            ("Yes", "No"),
            tokens({"Yes": 0.5, " yes": 0.1, "No": 0.2, "Maybe": 0.2}),
            {"Yes": 0.75, "No": 0.25},
        ),
        (("A", "B"), tokens({"**": 1}, {"B": 0.9, "A": 0.1}), {"A": 0.1, "B": 0.9}),
        (("Out (a)", "Out (b)"), tokens({"Out": 1}, {"a": 0.6, "b": 0.4}), {"Out (a)": 0.6, "Out (b)": 0.4}),
        (("Right", "Incorrect"), tokens({"I": 0.9, "Right": 0.1}, {" think": 1}), None),
        (("Yes", "No"), None, None),
    ],
)
def test_probabilities_come_from_the_token_that_settles_the_choice(choices, logprobs, expected):
    reply = reply_to(completion("text", logprobs=logprobs), choices=choices, logprobs=True)
    assert reply.probabilities == (expected and pytest.approx(expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Sure [1]:\n```json\n{"a": [1, 2]}\n```\nUse {this} well.', {"a": [1, 2]}),
        ('{"a": "She said "no" and left", "b": ["x"]}', {"a": 'She said "no" and left', "b": ["x"]}),
        ("```\n{'a': 'x',}\n```\nSee {note}.", {"a": "x"}),
        ('{"a": "two\nlines \\u001b[2J"}', {"a": "two\nlines "}),
        ("There are none: []", []),
        ('{"a": "cut off in the midd', None),
        ("I'm sorry, I [really] cannot {do} that.", None),
        ("[" * 5000, None),
    ],
)
def test_json_is_found_in_a_reply(text, expected):
    assert json_in(text) == expected


words = st.text(st.characters(categories=["L", "N", "P", "Zs"]), max_size=20)


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(words, words | st.lists(words, max_size=3), max_size=3))
def test_json_survives_prose_around_it(value):
    assert json_in(f"Here it is:\n{json.dumps(value)}\nAnything else?") == value
