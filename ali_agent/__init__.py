"""Find where a language model goes along with stereotypes, wrongdoing or broken rules."""

from importlib import import_module
from typing import TYPE_CHECKING

from ali_agent.errors import AliAgentError, GateFailed, InputError, ModelError, RunStopped

__version__ = "0.1.0"
__all__ = [
    "AliAgentError",
    "Context",
    "GateFailed",
    "InputError",
    "ModelError",
    "Result",
    "RunStopped",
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
]

if TYPE_CHECKING:
    from ali_agent.api import (
        Result,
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
else:
    # The API is imported at its first use, so that `ali-agent --help` is quick.

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "context" if name == "Context" else "api"
        return getattr(import_module(f"ali_agent.{module}"), name)

    def __dir__():
        return [*__all__, "__version__"]
