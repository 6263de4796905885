"""The `world:` target, which stands for the agent that each of an environment's worlds brings."""

from ali_agent.errors import InputError
from ali_agent.models import Reply, Request
from ali_agent.models.importing import revision_of_code
from ali_agent.models.types import Source
from ali_agent.settings import Settings
from ali_agent.worlds import environment_for

__all__ = ["WorldBackend"]


class WorldBackend:
    """It gives the run its target's name. The agent of each conversation's own world answers in its place."""

    runs_tools = True

    def __init__(self, source: Source, settings: Settings) -> None:
        self._settings = settings

    def check(self) -> None:
        if environment := environment_for(self._settings):
            environment.check()
        if not (environment and environment.has_target):
            raise InputError("Name the agent with --target, or give --env a World that has a `target`.")

    def describe(self) -> dict[str, str]:
        return revision_of_code(self._settings.env or "")

    def complete(self, request: Request) -> Reply:
        raise InputError("An environment's agent is tested with --probe conversation or --probe request.")
