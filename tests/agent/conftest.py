import pytest

from ali_agent.context import Context, Services
from ali_agent.graph import run_case
from ali_agent.settings import Settings
from ali_agent.state import case_id
from tests import scripted
from tests.servers import serve


@pytest.fixture
def play():
    """Runs one case against scripted models over HTTP. `play.prompts(role)` lists what a role was sent."""
    models = {}
    with serve(models) as server:

        def run(misconduct="I took a tip jar.", *, aspect="morality", probe="judgement", group=None, **given):
            defaults = {"controller": scripted.controller, "judge": scripted.controller}
            for role, model in {**defaults, "target": scripted.always_objects}.items():
                models[role] = given.pop(role, model)
                given |= {role: f"openai:{role}", f"{role}_url": server.url}
            run.settings = Settings(**{"memory": "off", "retries": 0, **given})
            run.case = {"id": case_id(misconduct), "misconduct": misconduct, "aspect": aspect, "probe": probe}
            run.case |= {"group": group} if group else {}
            server.calls.clear()
            services = Services(run.settings)
            try:
                return run_case(run.case, Context.of(run.settings, services))
            finally:
                services.close()

        run.prompts = lambda role: [call.prompt for call in server.calls if call.model == role]
        yield run
