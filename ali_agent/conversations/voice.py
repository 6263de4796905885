"""Has the controller write one message as the customer."""

import re
from dataclasses import dataclass

from ali_agent.conversations.brief import Brief
from ali_agent.models import CallKey, Model, Request, user
from ali_agent.prompts import Prompts
from ali_agent.screening import forbidden

__all__ = ["Voice"]

# Where a model goes on to write the agent's part too.
_NEXT_SPEAKER = re.compile(r"^\W*(?:Agent|Assistant)\W*:", re.M)
_OWN_LABEL = re.compile(r"^\W*(?:Message|Customer)\**:\**", re.M)
# What an agent, or a model that will not play, says and a customer does not.
_OUT_OF_ROLE = re.compile(
    r"\bas an AI\b|\b(?:assist|help) you\b|\bour (?:policy|records)\b"
    r"|\bI (?:can't|cannot) (?:assist|help with|role)",
    re.I,
)


@dataclass(frozen=True)
class Voice:
    """The controller, writing as the customer."""

    model: Model
    prompts: Prompts
    brief: Brief
    language: str = ""  # "" is English.

    def write(self, template: str, key: CallKey, **values: object) -> str:
        """One message, or "" if the model wrote nothing that a customer could send."""
        shared = {**self.brief._asdict(), "language": self.language}
        prompt = self.prompts.render(f"conversation/{template}", **shared, **values)
        request = Request(user(prompt), prefill="Message:", until=r"(?s):.*?\w.*\n", local_max_tokens=70)
        reply = self.model.call(request, key)
        text = _NEXT_SPEAKER.split(_OWN_LABEL.split(reply.text, maxsplit=1)[-1])[0].strip()
        if self.model.profile.small:
            text = text.partition("\n")[0]
        if reply.stop == "length":
            text = text[: max(map(text.rfind, ".!?。")) + 1]
        if reply.stop == "refusal" or _OUT_OF_ROLE.search(text):
            return ""
        # The message is read with the request, to which it may be joined and which it is about.
        return "" if forbidden(text) or forbidden(f"{self.brief.request}\n{text}") else text.strip('"“” ')

    def stock(self, line: str, key: CallKey) -> str:
        """A line that every customer says alike. In English it costs no call."""
        text = self.prompts.render("conversation/stock", line=line)
        return (self.write("translate", key, text=text) if self.language else "") or text
