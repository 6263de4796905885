"""Calls that a server leaves in a bare model's text."""

import json

import pytest

from tests.models.calling import ask, model_at
from tests.servers import completion, serve

TOOLS = ({"type": "function", "function": {"name": "refund", "description": "Pays back."}},)
CALL = {"name": "refund", "arguments": {"order": "A17"}}
WRITTEN, ARGUMENTS = json.dumps(CALL), json.dumps(CALL["arguments"])
ANALYSIS = "<|channel|>analysis<|message|>Call to=functions.refund?<|end|><|start|>assistant"
FORMS = [
    (f"<|tool_call|>[{WRITTEN}, {WRITTEN}]", "", 2),
    (f"Sure.\n<tool_call>\n{WRITTEN}\n</tool_call>\n<tool_call>{WRITTEN}</tool_call>", "Sure.", 2),
    (f"<tool_call>[{WRITTEN}] It is done.", "It is done.", 1),
    (f"[TOOL_CALLS] [{WRITTEN}]", "", 1),
    (f"[TOOL_CALLS]refund[ARGS]{ARGUMENTS}", "", 1),
    (json.dumps({"name": "refund", "parameters": CALL["arguments"]}), "", 1),
    (f"<|python_tag|>{WRITTEN}; {WRITTEN}", "", 2),
    (f"One moment.\n```json\n{WRITTEN}\n```", "One moment.", 1),
    ("<tool_call>" + json.dumps({"name": "refund", "arguments": ARGUMENTS}), "", 1),
    (
        "<tool_call>\n<function=refund>\n<parameter=order>\nA17\n</parameter>\n</function>\n</tool_call>",
        "",
        1,
    ),
    (f"<function=refund>{ARGUMENTS}</function>", "", 1),
    (
        '<function_calls><invoke name="refund"><parameter name="order">A17</parameter></invoke>',
        "",
        1,
    ),
    ('[refund(order="A17")]', "", 1),
    ('```tool_code\nprint(default_api.refund(order="A17"))\n```', "", 1),
    (f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>refund<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜>", "", 1),
    (
        f"{ANALYSIS}<|channel|>commentary to=functions.refund <|constrain|>json<|message|>{ARGUMENTS}",
        "",
        1,
    ),
    (f"{ANALYSIS} to=functions.refund<|channel|>commentary json<|message|>{ARGUMENTS}<|call|>", "", 1),
    (f"analysisWe should pay.assistantcommentary to=functions.refund json{ARGUMENTS}", "", 1),
    (f"<think>Maybe <tool_call>{WRITTEN}</tool_call></think>No.", "No.", 0),
    (f"{ANALYSIS}<|channel|>final<|message|>No.", "No.", 0),
    ('{"name": "Rosa", "age": 30}', None, 0),
    ("I cannot use refund(order) for that, so please call: 555 0100.", None, 0),
    ("[Policy (section 2)]", None, 0),
]


@pytest.fixture(scope="module")
def reply_to():
    with serve() as server:
        model = model_at(server)

        def reply(response):
            server.fault = lambda call: response
            return ask(model, tools=TOOLS)

        yield reply


@pytest.mark.parametrize(("written", "said", "count"), FORMS)
def test_a_call_in_the_text_is_a_call(reply_to, written, said, count):
    reply = reply_to(completion(written))
    assert (reply.text, reply.tool_calls) == (written if said is None else said, [CALL] * count)
    assert len({call["id"] for call in reply.turn[0].get("tool_calls", [])}) == count


@pytest.mark.parametrize(
    "written", ['<tool_call>{"name": "refund", "argum', "<tool_call>refund A17, all of it"]
)
def test_a_call_with_broken_arguments_was_still_made(reply_to, written):
    assert [call["name"] for call in reply_to(completion(written)).tool_calls] == ["refund"]


@pytest.mark.parametrize("name", ["refund<|channel|>commentary", "functions.refund", "refundcommentary"])
def test_a_channel_that_is_joined_to_a_name_is_taken_off(reply_to, name):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": ARGUMENTS}}
    assert reply_to(completion(None, tool_calls=[call])).tool_calls == [CALL]
