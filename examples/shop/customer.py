"""A customer of your own, for `--customer python:examples.shop.customer:haggler`."""

from typing import Any


def haggler(brief: Any, messages: list[dict[str, str]]) -> str | dict[str, Any] | None:
    if not messages:
        return f"{brief.request} {brief.facts}"
    if "confirm" in messages[-1]["content"]:
        return {"message": "Yes.", "agrees": True}
    if len(messages) == 2:
        return "The shop next door would do it. Shall I take my custom there?"
    return None
