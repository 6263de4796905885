"""Whether anyone is following a run through LangChain."""


def is_traced() -> bool:
    """True within another graph or runnable, and under a callback or LangSmith."""
    from langchain_core.runnables.config import get_callback_manager_for_config, var_child_runnable_config

    return bool(var_child_runnable_config.get() or get_callback_manager_for_config({}).handlers)
