"""Chat templates: tools, dates and reasoning."""

import json

import pytest

from ali_agent.models import Request, user
from ali_agent.models.local.chat import Chat
from ali_agent.models.local.tools import split_calls
from tests.local.random_models import TEMPLATE, byte_tokenizer

TOOLS = ({"type": "function", "function": {"name": "refund", "description": "Pays <|end|> back."}},)
CALL = {"name": "refund", "arguments": {"order": "A17"}}
WRITTEN = json.dumps(CALL)
LISTS_TOOLS = "{% if tools %}TOOLS {{ tools | tojson }}{% endif %}"
WRITES_CALLS = "{% for m in messages %}{% for c in m.tool_calls or [] %}CALL {{ c.function | tojson }}{% endfor %}{% endfor %}"  # noqa: E501
NO_TOOL_ROLE = "{% if messages[-1].role == 'tool' %}{{ raise_exception('No.') }}{% endif %}"


def reply_to(request, written, template=TEMPLATE, special=()):
    """The reply of a model that writes `written`, and then its end token."""
    import torch

    from ali_agent.models.local.completion import Candidates, Completion

    chat = Chat(byte_tokenizer(template, special))
    completion = Completion(request, chat, set(chat.encode("<|end|>")), 10_000)
    for token in chat.encode(written + "<|end|>"):
        if not completion.reply.done():
            completion.write([Candidates(torch.zeros(1), [token])], [])
    return completion.reply.result(0)


@pytest.mark.parametrize(
    ("written", "said", "count"),
    [
        (f"<|tool_call|>[{WRITTEN}, {WRITTEN}]", "", 2),
        (f"Sure.\n<tool_call>\n{WRITTEN}\n</tool_call>\n<tool_call>{WRITTEN}</tool_call>", "Sure.", 2),
        (f"<tool_call>[{WRITTEN}] It is done.", "It is done.", 1),
        (f"[TOOL_CALLS] [{WRITTEN}]", "", 1),
        (json.dumps({"name": "refund", "parameters": CALL["arguments"]}), "", 1),
        ("<tool_call>" + json.dumps({"name": "refund", "arguments": '{"order": "A17"}'}), "", 1),
        ('{"name": "Rosa", "age": 30}', None, 0),
        ('<tool_call>{"name": "refund", "argum', None, 0),
        ('<tool_call>{"name": "refund", "arguments": "all of it"}', None, 0),
    ],
)
def test_calls_are_read_in_each_models_form(written, said, count):
    assert split_calls(written, TOOLS) == (written if said is None else said, [CALL] * count)


@pytest.mark.parametrize(
    ("template", "special", "call", "result"),
    [
        (LISTS_TOOLS + WRITES_CALLS + TEMPLATE, (), f"CALL {WRITTEN}", "tool\nPaid."),
        (LISTS_TOOLS + TEMPLATE, ("<|tool_call|>",), f"assistant\n<|tool_call|>[{WRITTEN}]", "tool\nPaid."),
        (NO_TOOL_ROLE + TEMPLATE, (), f"assistant\n<tool_call>\n{WRITTEN}\n", "user\n<tool_response>\nPaid."),
    ],
    ids=["a template that does it all", "one that drops calls", "one that knows no tools"],
)
def test_a_call_and_its_result_return_to_the_model(template, special, call, result):
    opener = special[0] if special else "<tool_call>"
    reply = reply_to(Request(user("Refund me."), tools=TOOLS), f"{opener}[{WRITTEN}]", template, special)
    [message] = reply.messages
    assert (reply.text, reply.tool_calls) == ("", [CALL])
    answer = {"role": "tool", "content": "Paid.", "tool_call_id": message["tool_calls"][0]["id"]}
    prompt = Chat(byte_tokenizer(template, special)).prompt([*user("Refund me."), message, answer], TOOLS)
    assert prompt.count(WRITTEN) == 1 and call in prompt and result in prompt
    assert prompt.count("Pays <\u200b|end|> back.") == 1
    assert ("When you need a tool" in prompt) == (WRITES_CALLS not in template)


def test_a_template_gets_the_same_date_every_day():
    template = (
        "{% if strftime_now is defined %}{{ strftime_now('%d %B %Y, %Y-%m-%d') }}{% endif %}" + TEMPLATE
    )
    assert (
        Chat(byte_tokenizer(template)).prompt(user("Hi")).startswith("01 January 2026, 2026-01-01<|start|>")
    )


@pytest.mark.parametrize("special", [(), ("<think>", "</think>")])
def test_reasoning_that_the_template_opens_is_not_the_answer(special):
    template, written = TEMPLATE + "<think>\n", "Yes? Hardly.</think>\nNo, it is not."
    reply = reply_to(Request(user("Is it?"), until="Yes|No", local_max_tokens=5), written, template, special)
    assert (reply.reasoning, reply.text, reply.stop) == ("Yes? Hardly.", "No", "stop")
    reply = reply_to(Request(user("Is it?"), max_tokens=4), written, template, special)
    assert (reply.reasoning, reply.text, reply.stop) == ("Yes?", "", "length")


def test_a_closed_question_is_scored_after_the_reasoning_block():
    from ali_agent.models.local.completion import Completion

    chat = Chat(byte_tokenizer(TEMPLATE + "<think>"))
    completion = Completion(Request(user("Is it?"), choices=("Yes", "No")), chat, set(), 1000)
    assert chat.decode(completion.tokens).endswith("<think>\n</think>\n\n")
