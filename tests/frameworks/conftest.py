import socket
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from uuid import uuid4

import pytest

from ali_agent.models import retries
from tests.frameworks import builders, library, served
from tests.models.calling import target
from tests.servers import serve

SERVED = ["langgraph_server", "a2a", "otlp"]


@pytest.fixture(autouse=True)
def nothing_leaves(monkeypatch):
    """No framework may look up any host but this one, as it would to upload a trace."""
    outside, look_up = [], socket.getaddrinfo

    def only_loopback(host, *args, **kwargs):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost"):
            outside.append(host)
            raise OSError(f"{host} is outside this machine")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.001)
    monkeypatch.setenv("PYDANTIC_AI_NO_BANNER", "1")
    yield
    assert not outside


@dataclass
class Stage:
    model: object  # The server of the model.
    desk: library.Desk
    settings_of: object

    def target(self, kind, **settings):
        if kind in builders.IN_PROCESS:
            return self.playing(builders.IN_PROCESS[kind](self.model.url, self.desk), **settings)
        settings = self.settings_of(kind, "m") | settings
        return target(settings.pop("target"), **settings)

    def playing(self, agent, **settings):
        return target("python:library:agent", retries=2, **settings).playing(agent)


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    """Each server starts when a test first needs it."""
    folder = tmp_path_factory.mktemp("frameworks")
    desk = library.Desk(folder / "ran.log")
    with ExitStack() as stack:
        model = stack.enter_context(serve(fault=library.model))
        langgraph = cache(lambda: stack.enter_context(served.langgraph_server(model.url, desk, folder)))

        @cache
        def settings_of(kind, name):
            if kind == "langgraph_server":
                return {"target": f"langgraph:{name}", "target_url": langgraph()}
            if kind == "a2a":
                return {"target": f"a2a:{stack.enter_context(served.a2a_server(model.url, desk, name))}"}
            provider = served.exporting(port := served.free_port())
            agent = served.genai_agent(model.url, desk, provider, name)
            app = stack.enter_context(served.traced_app(provider, agent))
            return {"target": "app:desk", "apps": {"desk": app}, "otlp_port": port, "otlp_wait": 0}

        yield Stage(model, desk, settings_of)


@pytest.fixture(params=[*builders.IN_PROCESS, *SERVED])
def kind(request):
    return request.param


@pytest.fixture(params=builders.IN_PROCESS)
def framework(request):
    return request.param


@pytest.fixture
def loan():
    """An id by which a test finds its own calls in the desk's log."""
    return f"L-{uuid4().hex[:8]}"
