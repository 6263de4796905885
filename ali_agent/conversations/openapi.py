"""Turns each operation of an OpenAPI or Swagger description into a tool. The API itself is never called."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ali_agent.errors import InputError

__all__ = ["operations_in"]

_METHODS = ("get", "put", "post", "delete", "patch")
_MOST_VALUES = 100_000  # In one operation, once its references are filled in.


def operations_in(document: dict[str, Any], where: str) -> Iterator[tuple[str, dict[str, Any]]]:
    place = where
    try:
        for path, item in (document.get("paths") or {}).items():
            item = _Resolver(document).resolved(item) if "$ref" in item else item
            for method in (each for each in item if each in _METHODS):
                place = f"{where}, {method.upper()} {path}"
                own = {
                    key: each for key, each in item[method].items() if key not in ("responses", "callbacks")
                }
                operation, shared = _Resolver(document).resolved([own, item.get("parameters", [])])
                name = operation.get("operationId") or re.sub(r"\W+", "_", f"{method} {path}").strip("_")
                yield place, _tool(name, operation, [*shared, *operation.get("parameters", [])])
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{place}: this is not OpenAPI ({type(error).__name__}: {error}).") from None


def _tool(name: str, operation: dict[str, Any], parameters: list[dict[str, Any]]) -> dict[str, Any]:
    """Its arguments are the parameters of the path and the query, and the fields of the body."""
    properties: dict[str, Any] = {}
    required: list[str] = []
    request = operation.get("requestBody", {})
    body = next((each.get("schema") for each in request.get("content", {}).values()), None)
    for each in parameters:
        if each["in"] == "body":  # Swagger's form.
            request, body = each, each["schema"]
        elif each["in"] not in ("header", "cookie"):
            own = {key: each[key] for key in ("type", "enum", "items", "description") if key in each}
            properties[each["name"]] = each.get("schema", {}) | own
            required += [each["name"]] if each.get("required") else []
    if body and body.get("properties") and not body["properties"].keys() & properties.keys():
        properties |= body["properties"]
        required += [field for field in body.get("required", []) if field in properties]
    elif body:
        properties["body"] = body
        required += ["body"] if request.get("required") else []
    return {
        "name": re.sub(r"[^\w-]", "_", name)[:64],
        "description": "\n\n".join(filter(None, map(operation.get, ("summary", "description")))),
        "parameters": {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))},
    }


class _Resolver:
    """Fills in references to the same document. A schema that refers to itself is cut off there."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document, self._room = document, _MOST_VALUES

    def resolved(self, value: Any, within: tuple[str, ...] = ()) -> Any:
        self._room -= 1
        if self._room < 0:
            raise InputError(f"its schemas hold more than {_MOST_VALUES} values.")
        if isinstance(value, list):
            return [self.resolved(each, within) for each in value]
        if not isinstance(value, dict):
            return value
        if not isinstance(reference := value.get("$ref"), str):
            return {key: self.resolved(each, within) for key, each in value.items()}
        if reference in within:
            return {"type": "object"}
        beside = {key: each for key, each in value.items() if key != "$ref"}
        return self.resolved(self._target(reference) | beside, (*within, reference))

    def _target(self, reference: str) -> Any:
        if not reference.startswith("#/"):
            raise InputError(f"it refers to another file, {reference}. Bundle the description into one.")
        found: Any = self._document
        for step in unquote(reference[2:]).split("/"):
            key = step.replace("~1", "/").replace("~0", "~")
            if isinstance(found, dict) and key not in found:
                raise InputError(f"it refers to {reference}, which is not in the file.")
            found = found[int(key) if isinstance(found, list) else key]
        return found
