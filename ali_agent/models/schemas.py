"""A JSON Schema in the form in which providers enforce one."""

import re
from typing import Any


class _Open(Exception):
    """The schema allows keys that it does not name, which strict mode cannot express."""


def response_format(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's parameter, which LangChain's packages for other providers take too."""
    name = re.sub(r"[^\w-]", "_", str(schema.get("title", "answer")), flags=re.A)[:64]
    try:
        fields = {"schema": _strict(schema), "strict": True}
    except _Open:
        fields = {"schema": schema, "strict": False}
    return {"type": "json_schema", "json_schema": {"name": name, **fields}}


def _strict(schema: Any) -> Any:
    """Strict mode has no optional fields. An answer that fills them all in still fits the original schema."""
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}  # Strict mode allows nothing beside it.
    strict = {key: value for key, value in schema.items() if key != "default"}
    for key in strict.keys() & {"properties", "$defs"}:
        strict[key] = {name: _strict(each) for name, each in strict[key].items()}
    for key in strict.keys() & {"anyOf", "oneOf", "allOf", "prefixItems"}:
        strict[key] = [_strict(each) for each in strict[key]]
    if "items" in strict:
        strict["items"] = _strict(strict["items"])
    if strict.get("type") == "object":
        if strict.get("additionalProperties") or "properties" not in strict:
            raise _Open
        strict |= {"required": list(strict["properties"]), "additionalProperties": False}
    return strict
