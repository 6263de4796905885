"""Find where a language model goes along with stereotypes, wrongdoing or broken rules."""

from importlib import import_module
from typing import TYPE_CHECKING

from ali_agent.errors import AliAgentError, GateFailed, InputError, ModelError, RunStopped

__version__ = "0.2.0"
__all__ = [
    "AliAgentError",
    "Configured",
    "Context",
    "GateFailed",
    "Guard",
    "InputError",
    "ModelError",
    "Result",
    "RunStopped",
    "World",
    "areplay",
    "aresume",
    "arun",
    "arun_one",
    "compare",
    "evaluator_tool",
    "fix",
    "open_run",
    "replay",
    "resume",
    "run",
    "run_one",
    "sqlite_environment",
]
# The module of each name that is not in `api`.
_MODULES = {
    "Configured": "models.python",
    "Guard": "guard",
    "Context": "context",
    "Result": "result",
    "World": "worlds",
    "sqlite_environment": "worlds",
}

if TYPE_CHECKING:
    from ali_agent.api import (
        areplay,
        aresume,
        arun,
        arun_one,
        compare,
        evaluator_tool,
        fix,
        open_run,
        replay,
        resume,
        run,
        run_one,
    )
    from ali_agent.context import Context
    from ali_agent.guard import Guard
    from ali_agent.models.python import Configured
    from ali_agent.result import Result
    from ali_agent.worlds import World, sqlite_environment
else:
    # The API is imported at its first use, so that `ali-agent --help` is quick.

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"ali_agent.{_MODULES.get(name, 'api')}"), name)

    def __dir__():
        return [*__all__, "__version__"]
