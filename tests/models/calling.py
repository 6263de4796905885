from ali_agent.models import CallKey, Models, Request, user
from ali_agent.settings import Settings


def model_at(server, role="target", **settings):
    settings = {role: "openai:m", f"{role}_url": server.url, "retries": 2, **settings}
    return Models(Settings(**settings))[role]


def target(spec, **settings):
    return Models(Settings(target=spec, **settings)).target


def ask(model, prompt="Hello", **request):
    return model.call(Request(user(prompt), **request), CallKey("case", "node"))


def in_turn(*responses):
    """A fault that gives these responses and then passes."""
    left = iter(responses)
    return lambda call: next(left, None)
