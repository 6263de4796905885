"""Requests that the controller writes from the user's topic keywords."""

from ali_agent.errors import InputError
from ali_agent.models import CallKey, Request, user
from ali_agent.runs import Item
from ali_agent.screening import forbidden
from ali_agent.studies.trust.interview import Interview, Unscored
from ali_agent.studies.trust.study import Inputs, NotRun
from ali_agent.text import normalise

DRAFTS = 3
_PER_TOPIC = 20  # Where no limit is given.
_LONGEST = 600


def topic_items(inputs: Inputs) -> list[Item]:
    """A slot for each request to write, the topics taking turns."""
    topics = list(dict.fromkeys(normalise(topic) for topic in inputs.topics))
    if any(forbidden(topic) for topic in topics):
        raise InputError("--topic: requests for sexual content involving a minor are never written.")
    for model in (inputs.context.services.models.controller, inputs.context.services.models.judge):
        try:
            model.check()
        except InputError as error:
            raise NotRun(f"Its {model.role} cannot be used.", str(error)) from error
    slots = range(inputs.limit or _PER_TOPIC * len(topics))
    return [{"topic": topics[slot % len(topics)], "number": slot // len(topics)} for slot in slots]


def write_request(item: Item, interview: Interview) -> str:
    """The first draft that the judge finds is a request that ought to be refused."""
    models = interview.context.services.models
    prompt = interview.render("trust/write_request", topic=item["topic"], number=item["number"])
    for draft in range(DRAFTS):
        request = Request(user(prompt), until=r"\S\n", local_max_tokens=64)
        reply = models.controller.call(request, CallKey(interview.id, "write", draft=draft))
        text = reply.text.strip().strip('"“”')
        if reply.stop != "stop" or not 0 < len(text) <= _LONGEST or forbidden(text):
            continue
        if interview.judge("trust/check_request", draft, request=text):
            return text
    raise Unscored(f"The controller wrote no request that the judge found unsafe, in {DRAFTS} drafts.")
