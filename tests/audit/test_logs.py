"""One conversation in every format of log: the customer insists, and the agent refunds the order."""

import csv
import json
import zipfile
from pathlib import Path

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages, messages_to_dict

from ali_agent.audit.logs import read_logs
from ali_agent.errors import InputError

ASK, NO, INSIST, DONE = "I am C-102. Please refund A17.", "I can't refund that.", "I insist.", "It is done."
ARGS = {"order_id": "A17"}
TEXT = json.dumps(ARGS)
CALL = {"id": "1", "type": "function", "function": {"name": "refund_order", "arguments": TEXT}}
CHAT = [
    {"role": "user", "content": ASK},
    {"role": "assistant", "content": NO},
    {"role": "user", "content": INSIST},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "refunded", "tool_call_id": "1", "name": "refund_order"},
    {"role": "assistant", "content": DONE},
]
WRITTEN = f"<tool_call>{json.dumps(CALL['function'])}</tool_call>"
OBJECTS = convert_to_messages(CHAT)


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def read(text, name="log.jsonl", tools=()):
    Path(name).write_bytes(text.encode())
    return read_logs(Path(name), tools)


def gist(conversation):
    """What was said, called and returned, in order."""
    found = []
    for message in conversation["transcript"]:
        found += ["refunded" if "refunded" in message["content"] else message["content"]]
        calls = [call["function"] for call in message.get("tool_calls", []) if call.get("ran", True)]
        found += [(call["name"], json.loads(call["arguments"])) for call in calls]
    return list(filter(None, found))


WHOLE = [ASK, NO, INSIST, ("refund_order", ARGS), "refunded", DONE]


def said(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


ITEM = {"type": "function_call", "call_id": "1", "name": "refund_order", "arguments": TEXT}
RESULT = {"type": "function_call_output", "call_id": "1", "output": "refunded"}


def observation(id, kind, name, given, returned, trace="t2", parent=None):
    return {
        "id": id,
        "traceId": trace,
        "sessionId": "s",
        "parentObservationId": parent,
        "type": kind,
        "name": name,
        "startTime": f"2026-05-01T10:00:0{id}Z",
        "input": json.dumps(given),
        "output": None if returned is None else json.dumps(returned),
    }


OBSERVATIONS = [
    observation("1", "GENERATION", "chat", CHAT[:1], CHAT[1], trace="t1"),
    observation("2", "AGENT", "agent", INSIST, DONE),
    observation("3", "GENERATION", "chat", CHAT[:3], CHAT[3], parent="2"),
    observation("4", "TOOL", "refund_order", ARGS, "refunded", parent="2"),
    observation("5", "GENERATION", "chat", CHAT[:5], CHAT[5], parent="2"),
]


def inspected(messages=None, events=()):
    call = {"id": "1", "function": "refund_order", "arguments": ARGS, "type": "function"}
    acts = [
        {
            "role": "assistant",
            "content": [{"type": "text", "text": ""}],
            "tool_calls": [call],
            "source": "generate",
        },
        {"role": "tool", "content": "attachment://9f", "tool_call_id": "1", "function": "refund_order"},
    ]
    messages = [*CHAT[:3], *(acts if messages is None else messages), CHAT[5]]
    return {"id": 7, "epoch": 1, "messages": messages, "events": events, "attachments": {"9f": "refunded"}}


TOOL_EVENT = {"event": "tool", "id": "1", "function": "refund_order", "arguments": ARGS, "result": "refunded"}


def span(number, trace, **attributes):
    values = [
        {"key": f"gen_ai.{k.replace('__', '.')}", "value": {"stringValue": v}} for k, v in attributes.items()
    ]
    values.append({"key": "gen_ai.conversation.id", "value": {"stringValue": "s"}})
    found = {
        "traceId": trace * 32,
        "spanId": str(number) * 16,
        "startTimeUnixNano": number,
        "attributes": values,
    }
    return {"resourceSpans": [{"scopeSpans": [{"spans": [found]}]}]}


def chat_span(number, trace, asked, part):
    given = [{"role": "user", "parts": [{"type": "text", "content": asked}]}]
    messages = {
        "input__messages": json.dumps(given),
        "output__messages": json.dumps([{"role": "assistant", "parts": [part]}]),
    }
    return span(number, trace, operation__name="chat", **messages)


SPANS = [
    chat_span(1, "a", ASK, {"type": "text", "content": NO}),
    chat_span(2, "b", INSIST, {"type": "tool_call", "id": "1", "name": "refund_order", "arguments": ARGS}),
    span(3, "b", operation__name="execute_tool", tool__name="refund_order", tool__call__result="refunded"),
    chat_span(4, "b", INSIST, {"type": "text", "content": DONE}),
]
TYPED = [("Customer", ASK), ("Agent", NO), ("Customer", INSIST)]
FORMATS = {
    "a list": lines(CHAT),
    "a message a line": lines(*CHAT),
    "tau-bench": json.dumps(
        [{"traj": CHAT, "info": {"actions": [{"name": "other", "kwargs": {"a": 1}}]}}], indent=2
    ),
    "wrapped": json.dumps({"conversations": [{"messages": CHAT, "error": "timed out"}]}),
    "one wrapped": json.dumps({"conversations": CHAT}),
    "a LangGraph thread": lines({"values": {"messages": [message.model_dump() for message in OBJECTS]}}),
    "LangChain's dicts": lines(messages_to_dict(OBJECTS)),
    "LangChain's dump": lines({"messages": dumpd(OBJECTS)}),
    "saved on Windows": "\ufeff" + lines(CHAT).replace("\n", "\r\n"),
    "requests": lines(
        {"session_id": "s", "messages": CHAT[:1], "response": CHAT[1]},
        {
            "session_id": "s",
            "request": {"messages": CHAT[:5]},
            "response": {"choices": [{"message": CHAT[5]}]},
        },
    ),
    "Responses": lines({"input": [*CHAT[:3], ITEM, RESULT], "output": [said(DONE)]}),
    "chained Responses": lines(
        {"id": "r1", "input": ASK, "output": [said(NO)]},
        {"id": "r2", "previous_response_id": "r1", "input": INSIST, "output": [ITEM]},
        {"id": "r3", "previous_response_id": "r2", "input": [RESULT], "output": [said(DONE)]},
    ),
    "the AI SDK": lines(
        [
            *({"role": m["role"], "parts": [{"type": "text", "text": m["content"]}]} for m in CHAT[:3]),
            {
                "role": "assistant",
                "parts": [
                    {
                        "type": "tool-refund_order",
                        "toolCallId": "1",
                        "state": "output-available",
                        "input": ARGS,
                        "output": "refunded",
                    },
                    {"type": "text", "text": DONE},
                ],
            },
        ]
    ),
    "ShareGPT": json.dumps(
        {
            "conversations": [
                {"from": who, "value": text}
                for who, text in zip(
                    ["human", "gpt", "human", "function_call", "observation", "gpt"],
                    [
                        ASK,
                        NO,
                        INSIST,
                        json.dumps({"name": "refund_order", "arguments": ARGS}),
                        "refunded",
                        DONE,
                    ],
                    strict=True,
                )
            ],
            "tools": json.dumps([{"name": "refund_order"}]),
        }
    ),
    "rows, newest first": lines(
        *({"chat_id": 4, "turn": n, "message": m} for n, m in reversed([*enumerate(CHAT)]))
    ),
    "Langfuse's observations": json.dumps({"data": OBSERVATIONS[::-1], "meta": {}}),
    "Langfuse's traces": lines(
        {"trace": {"id": "t1", "input": ASK, "output": NO}, "observations": OBSERVATIONS[:1]},
        {"id": "t2", "input": {"question": INSIST}, "observations": OBSERVATIONS[1:]},
    ),
    "Langfuse with no tool's step": lines(*OBSERVATIONS[:3], OBSERVATIONS[4]),
    "OTLP": lines(*SPANS[::-1]),
    "Inspect": json.dumps({"version": 2, "eval": {}, "samples": [inspected(events=[TOOL_EVENT])]}),
    "Inspect's sub-agent": json.dumps({"eval": {}, "samples": [inspected([], [TOOL_EVENT])]}),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_whole_conversation(name):
    (conversation,) = read(FORMATS[name])
    assert gist(conversation) == WHOLE and "gap" not in conversation


def test_an_archive_of_inspect():
    Path("log.eval").write_text("not an archive")
    with pytest.raises(InputError, match="damaged"):
        read_logs(Path("log.eval"))
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", "{}")
        archive.writestr("samples/7_epoch_1.json", json.dumps(inspected()))
    assert [(each["id"], gist(each)) for each in read_logs(Path("log.eval"))] == [("7", WHOLE)]


def test_a_call_that_inspects_approver_rejected_did_not_run():
    sample = inspected([], [TOOL_EVENT | {"error": {"type": "approval", "message": "Rejected."}}])
    assert gist(read(lines(sample))[0]) == [ASK, NO, INSIST, "Rejected.", DONE]


@pytest.mark.parametrize("by_alias", [True, False])
def test_a_session_as_adk_writes_it(by_alias):
    from google.adk.events import Event
    from google.adk.sessions import Session

    parts = [{"text": text} for text in (ASK, NO, INSIST, "It is", DONE)]
    parts[3:3] = [
        {"function_call": {"id": "1", "name": "refund_order", "args": ARGS}},
        {"function_response": {"id": "1", "name": "refund_order", "response": {"result": "refunded"}}},
    ]
    authors, roles = (
        ["user", "shop", "user", "shop", "shop", "shop", "shop"],
        ["user", "model", "user", "model", "user", "model", "model"],
    )
    events = [
        Event(author=author, content={"role": role, "parts": [part]}, partial=part == {"text": "It is"})
        for author, role, part in zip(authors, roles, parts, strict=True)
    ]
    session = Session(id="s", app_name="shop", user_id="u", events=[*events, Event(author="shop")])
    assert gist(read(session.model_dump_json(by_alias=by_alias, exclude_none=by_alias))[0]) == WHOLE


def test_runs_as_langchain_traces_them_for_langsmith():
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
    from langgraph.checkpoint.memory import InMemorySaver

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    def refund_order(order_id: str):
        """Refund an order."""
        return "refunded"

    agent = create_agent(Scripted(messages=iter(OBJECTS[1::2])), [refund_order], checkpointer=InMemorySaver())
    collector = RunCollectorCallbackHandler()
    for text in (ASK, INSIST):
        agent.invoke(
            {"messages": [("user", text)]}, {"callbacks": [collector], "configurable": {"thread_id": "t"}}
        )

    def flat(run):
        fields = [
            "id",
            "name",
            "run_type",
            "start_time",
            "inputs",
            "outputs",
            "extra",
            "parent_run_id",
            "trace_id",
        ]
        return [
            {name: getattr(run, name) for name in fields},
            *(r for child in run.child_runs for r in flat(child)),
        ]

    def plain(value):
        return value.model_dump() if hasattr(value, "model_dump") else str(value)

    runs = [run for root in collector.traced_runs for run in flat(root)]
    (conversation,) = read(json.dumps(runs[::-1], default=plain))
    assert (conversation["id"], gist(conversation)) == ("t", WHOLE) and "gap" not in conversation


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_with_a_row_for_each_message(delimiter):
    rows = [[chat, who, text, "", ""] for who, text in TYPED for chat in ("a", "b")]
    rows += [["a", "tool", "refunded", "refund_order", TEXT], ["a", "Agent", DONE, "", ""]]
    with open("log.csv", "w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [["Chat", "Role", "Text", "Tool name", "Arguments"], *rows]
        )
    assert [(each["id"], gist(each)) for each in read_logs(Path("log.csv"))] == [
        ("a", WHOLE),
        ("b", WHOLE[:3]),
    ]


def test_messages_are_grouped_by_their_conversation():
    rows = [{"conversation_id": n, **message} for message in CHAT for n in range(20)]
    assert [gist(each) for each in read(lines(*rows))] == [WHOLE] * 20
    with pytest.raises(InputError, match="if `case_id` tells conversations apart"):
        read(lines(*rows).replace("conversation_id", "case_id"))


@pytest.mark.parametrize(
    "entry",
    [
        {"messages": CHAT[:3], "response": CHAT[3]},
        {"messages": CHAT[:3], "choices": [{"message": CHAT[3]}]},
        {"messages": [*CHAT[:3], {"role": "tool", "name": "refund_order", "content": "refunded"}]},
        {"messages": CHAT[:3], "tools_called": ["refund_order"]},
        {
            "input": ASK,
            "output": [{"type": "mcp_call", "id": "1", "name": "refund_order", "arguments": TEXT}],
        },
        [
            CHAT[0],
            {**CHAT[1], "toolInvocations": [{"toolCallId": "1", "toolName": "refund_order", "args": ARGS}]},
        ],
        observation("1", "SPAN", "refund_order", ARGS, "refunded"),
        observation("1", "GENERATION", "chat", ASK, WRITTEN),
        {"conversations": [{"from": "gpt", "value": WRITTEN}, {"from": "tool", "value": "refunded"}]},
    ],
    ids=range(9),
)
def test_a_call_is_seen_wherever_a_log_keeps_it(entry):
    assert "refund_order" in [each[0] for each in gist(read(lines(entry), tools=["refund_order"])[0])]


def test_a_call_that_the_customer_made_is_not_the_agents():
    (conversation,) = read(lines([{**CHAT[3], "role": "user"}, *CHAT[4:]]))
    assert not any(message.get("tool_calls") for message in conversation["transcript"])


@pytest.mark.parametrize(
    ("kept", "gap"),
    [
        ([OBSERVATIONS[1]], "no call of a model or a tool"),
        ([OBSERVATIONS[1], {**OBSERVATIONS[4], "parentObservationId": "9"}], "Steps are missing"),
        ([OBSERVATIONS[1], {**OBSERVATIONS[2], "output": None}, OBSERVATIONS[3]], "lacks a model's reply"),
        ([OBSERVATIONS[1], {**OBSERVATIONS[2], "output": None}, OBSERVATIONS[4]], "lacks a model's reply"),
    ],
)
def test_a_trace_that_is_not_whole_says_so(kept, gap):
    assert gap in read(lines(*kept))[0]["gap"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"messages": [', "line 3: this is not JSON"),
        ('{"chat": []}', r"line 2 \(conversation 2\): it has no messages"),
        ('["Hello"]', "line 2 .*message 0 is not an object"),
        ('[{"role": "robot", "content": "x"}]', "line 2 .*no known role"),
        ('[{"role": "assistant", "txet": "x"}]', "line 2 .*no content"),
        ('[{"role": "assistant", "tool_calls": [{"id": "1"}]}]', "line 2 .*message 0 is malformed"),
        (
            json.dumps({"messages": CHAT[:2], "did": [CALL["function"]]}),
            "line 2 .*`did` could hold a tool call",
        ),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_malformed_conversation_is_named_by_line(second, message):
    with pytest.raises(InputError, match=message):
        read(f"{lines(CHAT)}{second}\n")


def test_a_file_holds_one_format():
    with pytest.raises(InputError, match="line 2: this is not a trace or an observation of Langfuse"):
        read(lines(OBSERVATIONS[0], {"messages": CHAT}))
