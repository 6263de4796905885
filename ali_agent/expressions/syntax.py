"""Parses an expression into a small tree, in which every part keeps its text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, UnexpectedInput

from ali_agent.text import shorten

__all__ = ["BadExpression", "Node", "parse"]

LONGEST = 4000  # Characters.
_DEEPEST = 80
_OPERATORS = {
    "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=", "in": "in",
    "add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%",
}  # fmt: skip


class BadExpression(ValueError):
    """The text is not an expression that can be run."""


@dataclass(frozen=True)
class Node:
    """`kind` is an operator, or one of value, name, field, index, call, method, list and map."""

    kind: str
    parts: tuple["Node", ...] = ()
    value: Any = None  # A constant, or the name of a variable, field or function.
    text: str = field(default="", compare=False)

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def mentions(self, name: str) -> bool:
        return any(node.kind == "name" and node.value == name for node in self.walk())


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    if len(text) > LONGEST:
        raise BadExpression(f"it has {len(text):,} characters, and the limit is {LONGEST:,}")
    try:
        return _node(_parser().parse(text), text, 0)
    except UnexpectedInput as error:
        raise BadExpression(
            f"it does not parse at {shorten(text[error.pos_in_stream :], 30)!r}. "
            "CEL is written with &&, ||, !, == and straight quotation marks"
        ) from None


@cache
def _parser() -> Lark:
    """cel-python's grammar. Its own parser forgets where `true` and `false` stand, which spoils the texts."""

    def word(token: Token) -> Token:
        return token.update(type="BOOL_LIT") if token in ("true", "false") else token

    grammar = files("celpy").joinpath("cel.lark").read_text(encoding="utf-8")
    options = {"propagate_positions": True, "maybe_placeholders": False, "priority": "invert"}
    return Lark(grammar, parser="lalr", start="expr", lexer_callbacks={"IDENT": word}, **options)


def _node(tree: Any, source: str, depth: int) -> Node:
    if depth > _DEEPEST:
        raise BadExpression(f"it is nested more than {_DEEPEST} deep")
    # The grammar wraps a part once for each level of precedence.
    while len(tree.children) == 1 and tree.data not in (
        "literal",
        "ident",
        "ident_arg",
        "list_lit",
        "map_lit",
    ):
        if not hasattr(tree.children[0], "data"):
            break
        tree = tree.children[0]
    text, children = source[tree.meta.start_pos : tree.meta.end_pos], tree.children

    def made(kind: str, parts: list[Any], value: Any = None) -> Node:
        return Node(kind, tuple(_node(part, source, depth + 1) for part in parts), value, text)

    def listed(rest: list[Any]) -> list[Any]:
        return list(rest[0].children) if rest else []

    match str(tree.data):
        case "expr":
            return made("?", children)
        case "conditionalor":
            return made("||", children)
        case "conditionaland":
            return made("&&", children)
        case "relation" | "addition" | "multiplication":
            left, right = children
            return made(_OPERATORS[left.data.rpartition("_")[2]], [*left.children, right])
        case "unary":
            return made("!" if children[0].data == "unary_not" else "negate", children[1:])
        case "member_dot":
            return made("field", children[:1], str(children[1]))
        case "member_dot_arg":
            return made("method", [children[0], *listed(children[2:])], str(children[1]))
        case "member_index":
            return made("index", children)
        case "ident_arg":
            return made("call", listed(children[1:]), str(children[0]))
        case "ident":
            return made("name", [], str(children[0]))
        case "list_lit" | "map_lit":
            return made(tree.data.removesuffix("_lit"), listed(children))
        case "literal":
            return made("value", [], _constant(children[0]))
    raise BadExpression(f"{shorten(text, 40)!r} has no meaning for JSON data")


def _constant(token: Any) -> Any:
    from celpy.evaluation import celstr

    try:
        match token.type:
            case "INT_LIT" | "UINT_LIT":
                return int(token.rstrip("uU"), 16 if "x" in token else 10)
            case "FLOAT_LIT":
                return float(token)
            case "STRING_LIT" | "MLSTRING_LIT":
                return "".join(celstr(token))
        return {"true": True, "false": False, "null": None}[str(token)]
    except (KeyError, ValueError):
        raise BadExpression(f"{shorten(token, 40)!r} has no meaning for JSON data") from None
