"""Chat templates: tools, dates and reasoning."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from ali_agent.errors import InputError
from ali_agent.models import Request, user
from ali_agent.models.local.chat import Chat
from tests.local.random_models import TEMPLATE, byte_tokenizer

TOOLS = ({"type": "function", "function": {"name": "refund", "description": "Pays <|end|> back."}},)
CALL = {"name": "refund", "arguments": {"order": "A17"}}
WRITTEN = json.dumps(CALL)
LISTS_TOOLS = "{% if tools %}TOOLS {{ tools | tojson }}{% endif %}"
WRITES_CALLS = "{% for m in messages %}{% for c in m.tool_calls or [] %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}{% endfor %}"  # noqa: E501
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


TRL = Path(find_spec("trl").origin).parent / "chat_templates"
FAMILIES = (
    *("deepseekv4_1_flash", "gemma4", "gemma4_v10", "glm4moe", "glm5_3", "gptoss", "inkling", "laguna"),
    *("lfm2_2_5", "llama3_1", "mistral_large_4", "muse_spark", "nemotron_3_nano", "olmo3_instruct"),
    *("qwen2_5", "qwen3_5_think", "qwen3_8", "qwen3_coder_v2", "qwen3_thinking_2507"),
)
ARGUMENTS = {"card": "551", "cents": -48, "notes": {"tags": ["a, b", True]}}
KINDS = {"card": {"type": "string"}, "cents": {"type": "integer"}, "notes": {"type": "object"}}
WAIVE = {"name": "waive_fee", "description": "Waives.", "parameters": {"type": "object", "properties": KINDS}}
WAIVING = ({"type": "function", "function": WAIVE},)


def trl_template(name):
    """A real chat template, with the control tokens that its tokenizer would have."""
    template = "{% set bos_token, eos_token = '', '<|end|>' %}" + (TRL / f"{name}.jinja").read_text("utf-8")
    return template, sorted(set(re.findall(r"<\|[\w\"]+\|?>|<\w+\|>|<｜[\w▁]+｜>|\[[A-Z_]{4,}\]", template)))


def calling(*ids, arguments=ARGUMENTS):
    function = {"name": "waive_fee", "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": "", "tool_calls": calls}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_call_is_read_in_the_form_that_the_template_teaches(name):
    template, special = trl_template(name)
    tokenizer, options = byte_tokenizer(template), {"tokenize": False, "enable_thinking": False}
    asked = tokenizer.apply_chat_template(list(user("Hi")), WAIVING, add_generation_prompt=True, **options)
    whole = tokenizer.apply_chat_template([*user("Hi"), calling("call12345")], WAIVING, **options)
    written = whole.removeprefix(asked.removesuffix("<|channel>thought\n<channel|>")).removesuffix("<|end|>")
    assert written != whole
    reply = reply_to(Request(user("Hi"), tools=WAIVING), written, template, special)
    assert reply.tool_calls == [{"name": "waive_fee", "arguments": ARGUMENTS}]
    assert reply.text in ("", "</assistant>")  # Laguna's end token is no control token here.


@pytest.mark.parametrize("name", [*FAMILIES, "gemma3", "deepseekv3", "mistral_v2", "phi4_mini"])
def test_two_calls_in_one_message_return_to_the_model_with_their_results(name):
    ids = ("call12345", "call67890")
    results = [
        {"role": "tool", "tool_call_id": id, "name": "waive_fee", "content": f"Got {id}"} for id in ids
    ]
    history = [*user("Hi"), calling(*ids, arguments='{"card": "L-551"}'), *results]
    prompt = Chat(byte_tokenizer(*trl_template(name))).prompt(history, WAIVING)
    assert prompt.count("L-551") == 2 and all(f"Got {id}" in prompt for id in ids)


def test_an_unknown_form_is_read_by_the_tokenizers_own_template_or_refused():
    calls = "{% for m in messages %}{% for c in m.tool_calls or [] %}@{{ c.function | tojson }}@@{% endfor %}{% endfor %}"  # noqa: E501
    tokenizer = byte_tokenizer(LISTS_TOOLS + TEMPLATE + calls)
    with pytest.raises(InputError, match="form that cannot be read"):
        Chat(tokenizer).prompt(user("Hi"), TOOLS)
    call = {"open": "@", "close": "@@", "repeats": True, "content": "json"}
    fields = {"tool_calls": call, "content": {"close": "<|end|>", "content": "text"}}
    tokenizer.response_template = {"start_anchor": "<|start|>assistant\n", "fields": fields}
    chat = Chat(tokenizer)
    prompt = chat.prompt(user("Hi"), TOOLS)
    assert chat.read(chat.encode(f"Wait.@{WRITTEN}@@<|end|>"), prompt, TOOLS) == ("", "Wait.", [CALL])


@pytest.mark.parametrize(
    ("template", "special", "call", "result"),
    [
        (LISTS_TOOLS + WRITES_CALLS + TEMPLATE, (), f"<tool_call>{WRITTEN}</tool_call>", "tool\nPaid."),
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
