"""A small job that makes two calls an item, the second of which depends on the first."""

from ali_agent.models import CallKey, Request, user
from ali_agent.runs import Job
from ali_agent.settings import Settings
from ali_agent.text import digest


def hashed(prompt):
    return digest(prompt)


class Relay(Job):
    kind = "relay"

    def roles(self):
        return {"controller", "target"}

    def items(self, context):
        return [{"id": f"item-{n}"} for n in range(self.params["n"])]

    def run_item(self, item, context):
        models = context.services.models
        draft = models.controller.call(Request(user(f"write {item['id']}")), CallKey(item["id"], "write"))
        reply = models.target.call(Request(user(f"answer {draft.text}")), CallKey(item["id"], "answer"))
        return {**item, "outcome": "held", "reply": reply.text}

    def most_calls(self, item):
        return {"controller": 1, "target": 1}


def relay(server, n=4, kind=Relay, **settings):
    urls = {"target_url": server.url, "controller_url": server.url}
    return kind(Settings(target="openai:t", controller="openai:c", **urls, **settings), {"n": n})


def replies(run):
    return [record.get("reply") for record in run.records()]


def expected(n):
    return [hashed("answer " + hashed(f"write item-{each}")) for each in range(n)]
