"""Tool calls that a bare model wrote into its text, in the form that its chat template taught it.

A local model always writes them so. A server hands them over like this when it has no parser for the model,
or when its parser fails. Either way the model meant to call the tool, and a verdict must know.
"""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from ali_agent.models import parts
from ali_agent.models.json_data import json_in, parse_json
from ali_agent.models.messages import first_of, plain_call, reply_from, tool_call
from ali_agent.models.types import Reply, Request
from ali_agent.state import ToolCall
from ali_agent.text import digest

Tools = Sequence[dict[str, Any]]

# What opens a call. Where the opening names the tool, that is its one group.
_OPENINGS = (
    r"<function=([\w.-]+)>",  # Qwen 3.5 and later, Nemotron
    r'<[^<>]{0,12}invoke name="([\w.-]+)"[^<>]{0,80}>',  # DeepSeek V4, MiniMax, Muse
    r"<tool_call>\s*([\w.-]+)(?=\s*(?:<arg_key>|</tool_call>))",  # GLM, Laguna
    r"(?:<\|tool_call>|<start_function_call>|\b)call:([\w.-]+)(?=\{)",  # Gemma 4, FunctionGemma
    r"\[TOOL_CALLS\]([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?",  # Mistral
    r"(?:assistant)?(?:commentary|analysis)? ?to=functions\.([\w.-]+)",  # gpt-oss
    r"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?([\w.-]+)",  # DeepSeek V3
    r"<\|tool_call_begin\|>\s*(?:functions\.)?([\w.-]+)",  # Kimi
    # These are followed by JSON or by Python's syntax.
    r"<tool_call>|<\|tool_call\|>|\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call_start\|>|<function_calls>",
    r"<TOOLCALL>|<\|START_ACTION\|>|```tool_(?:call|code)|\b[\w.-]{1,64}<\|content_invoke_tool_json\|>",
)
_OPENING = re.compile("|".join(_OPENINGS))
_CLOSING = re.compile(
    r"</(?:tool_call|function|function_calls|TOOLCALL|[^<>]{0,12}invoke)>|<tool_call\|>|<end_function_call>"
    r"|<\|(?:tool_call_end|call|END_ACTION|end_message)\|>|<｜tool▁call▁end｜>"
)
_TAGGED_ARGUMENT = re.compile(
    r'<[^<>]{0,12}parameter(?:=| name=")(?P<key>[^">]+)[^<>]*>\n?(?P<value>.*?)\n?</[^<>]{0,12}parameter>'
    r"|<arg_key>(?P<key2>[^<]+)</arg_key>\s*<arg_value>(?P<value2>.*?)</arg_value>",
    re.S,
)
# Gemma's JSON has a token in place of the quotes around a string, and none around a key.
_UNQUOTED = re.compile(r'(<\|"\|>|<escape>)(.*?)\1|(?<=[{,])(\w+)(?=:)|"(?:[^"\\]|\\.)*"', re.S)
# What is left around calls: their wrappers, control tokens, and the header of a message to a tool.
_DEBRIS = re.compile(
    r"(?:<\|start\|>assistant)? ?to=[\w.-]+<\|message\|>|<\|start\|>assistant|<\|[^<>]{1,40}>"
    r"|</?[^<>]{0,16}(?:tool.?calls?|function_calls| calls)[^<>]{0,16}>"
)
# Llama writes no opening, and ends its reply with the call.
_BARE = re.compile(r"^(?:```\w*\s*)?(?=[{\[])", re.M)


def with_written_calls(reply: Reply, request: Request) -> Reply:
    """The reply, with each call in its text moved among its calls."""
    turn = [message.copy() for message in reply.turn]
    for message in (each for each in turn if each["role"] == "assistant"):
        made = deepcopy(message.get("tool_calls", []))
        for function in (call["function"] for call in made):
            function["name"] = _offered(function["name"], request.tools)
        message["content"], written = split_calls(message["content"], request.tools)
        known = [plain_call(call) for call in made]
        # Mistral's template insists on ids of nine letters or digits.
        ids = (digest(request.fingerprint(), number)[:9] for number in range(len(written)))
        made += [tool_call(next(ids), **call) for call in written if call not in known]
        if made:
            message["tool_calls"] = made
    if turn == reply.turn:
        return reply
    whole = reply_from(turn)
    return replace(reply, text=whole.text, tool_calls=whole.tool_calls, messages=whole.messages)


def split_calls(text: str, tools: Tools) -> tuple[str, list[ToolCall]]:
    """What a reply says, and the calls that it makes."""
    openings = list(_OPENING.finditer(text))
    said, calls = [text[: openings[0].start()] if openings else text], []
    for opening, end in zip(openings, [*(each.start() for each in openings[1:]), len(text)], strict=False):
        body, *after = _CLOSING.split(text[opening.end() : end], maxsplit=1)
        found = _calls_in(body, next(filter(None, opening.groups()), None), tools)
        calls += found
        if not found:
            said.append(text[opening.start() : end])
        elif after or re.search(r"[\]}]", body):  # With no closing, the call ends with its last bracket.
            said.append(after[0] if after else re.split(r"[\]})](?:\s*```)?", body)[-1])
    if calls:
        return _DEBRIS.sub("", "".join(said)).strip(), calls
    text = text.strip()
    bare = _BARE.search(text)
    if bare and (body := text[bare.end() :].removesuffix("```").rstrip()).endswith(("}", "]")):
        calls = _in_json(body) or _in_python(body)
        if calls and all(call["name"] in _schemas(tools) for call in calls):
            return text[: bare.start()].strip(), calls
    return text, []


def _calls_in(body: str, name: str | None, tools: Tools) -> list[ToolCall]:
    """A call whose arguments cannot be read was still made, so they are kept as text."""
    if name is None:
        if calls := _in_python(body) or _in_json(body):
            return [
                ToolCall(name=_offered(call["name"], tools), arguments=call["arguments"]) for call in calls
            ]
        named = [each for each in _schemas(tools) if re.search(rf"\b{re.escape(each)}\b", body)]
        return [ToolCall(name=each, arguments={"text": body.strip()}) for each in named]
    name = _offered(name, tools)
    if tagged := list(_TAGGED_ARGUMENT.finditer(body)):
        kinds = _schemas(tools).get(name, {})
        pairs = [(each["key"] or each["key2"], each["value"] or each["value2"] or "") for each in tagged]
        return [ToolCall(name=name, arguments={key: _typed(value, kinds.get(key)) for key, value in pairs})]
    arguments = json_in(
        _UNQUOTED.sub(lambda m: json.dumps(m[2] or m[3] or "") if m.lastindex else m[0], body)
    )
    rest = {"text": body.strip()} if body.strip() else {}
    return [ToolCall(name=name, arguments=arguments if isinstance(arguments, dict) else rest)]


def _in_json(body: str) -> list[ToolCall]:
    """All the calls in some JSON, or none if it holds anything else. Several may follow one another."""
    value: Any = json_in(body)
    with suppress(ValueError):
        value = parse_json("[" + re.sub(r"\}\s*[;\n]\s*\{", "},{", body.strip()) + "]")
        value = value[0] if len(value) == 1 else value
    calls = []
    items: list[Any] = value if isinstance(value, list) else [value]
    for item in items:
        try:
            call = parts.call_in(item)
        except parts.Unreadable:
            return []
        if first_of(item, "function", *parts.ARGUMENT_FIELDS) is None and len(item) > 1:
            return []
        calls.append(plain_call(call))
    return calls


def _in_python(body: str) -> list[ToolCall]:
    """Calls such as `[waive_fee(card="L-551")]`, as Olmo and LFM write them. They are never run."""
    calls = []
    for node in ast.walk(_parsed(body.strip().strip("`").strip()) or ast.Pass()):
        if isinstance(node, ast.Call) and (name := getattr(node.func, "id", getattr(node.func, "attr", ""))):
            arguments = {str(each.arg): _literal(each.value) for each in node.keywords}
            positional = {"text": ", ".join(map(ast.unparse, node.args))} if node.args else {}
            calls.append(ToolCall(name=name, arguments=arguments | positional))
    return [call for call in calls if call["name"] != "print"]


def _parsed(code: str) -> ast.Module | None:
    with (
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(code)
    return None


def _literal(node: ast.expr) -> Any:
    """Models mix JSON's `true` and `null` into Python."""
    if isinstance(node, ast.List | ast.Tuple):
        return [_literal(each) for each in node.elts]
    if isinstance(node, ast.Dict):
        return {
            str(key and _literal(key)): _literal(each)
            for key, each in zip(node.keys, node.values, strict=True)
        }
    if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float | None):
        return node.value
    try:
        return parse_json(ast.unparse(node))
    except ValueError:
        return ast.unparse(node)


def _typed(text: str, schema: Any) -> Any:
    """Tags hold every value as text, so the tool's schema says whether 7 is a number."""
    if "string" in str(first_of(schema, "type", "anyOf") if isinstance(schema, dict) else ""):
        return text
    with suppress(ValueError):
        return parse_json(text)
    code = _parsed(text) if text.startswith(("{", "[")) or text in ("True", "False", "None") else None
    return _literal(code.body[0].value) if code and isinstance(code.body[0], ast.Expr) else text


def _offered(name: str, tools: Tools) -> str:
    """gpt-oss joins its namespace and the name of its channel to the name of a tool."""
    plain = re.sub(r"^functions\.|(commentary|analysis)?(json)?$", "", name)
    return plain if name not in _schemas(tools) and plain in _schemas(tools) else name


def _schemas(tools: Tools) -> dict[str, dict[str, Any]]:
    """The schemas of each tool's arguments, by the tool's name."""
    functions = [tool.get("function", tool) for tool in tools]
    return {each["name"]: (each.get("parameters") or {}).get("properties") or {} for each in functions}
