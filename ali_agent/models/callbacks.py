"""Tells a caller's LangChain callbacks, LangSmith and Studio of each request to a model, of any provider."""

from collections.abc import Callable

from ali_agent.models.ledger import CallId
from ali_agent.models.messages import arguments_of, as_sent
from ali_agent.models.types import Reply, Request, Source


def reported(complete: Callable[[], Reply], request: Request, source: Source, call: CallId) -> Reply:
    """Calls `complete` as one chat model's run within whatever LangChain run is going on."""
    # Importing LangChain takes most of a second, which a command that makes no call should not pay.
    from langchain_core.runnables.config import ensure_config, get_callback_manager_for_config

    manager = get_callback_manager_for_config(ensure_config())
    if not manager.handlers:
        return complete()

    from langchain_core.messages import AIMessage, convert_to_messages
    from langchain_core.outputs import ChatGeneration, LLMResult

    names = {"ls_provider": source.provider, "ls_model_name": source.name, "ls_model_type": "chat"}
    manager.add_metadata({**names, "role": call.role, "case": call.key.case}, inherit=False)
    (run,) = manager.on_chat_model_start(
        {"name": source.spec, "id": ["ali_agent", "models", source.provider]},
        [convert_to_messages(as_sent(request.messages))],
        invocation_params={"model": source.name, "temperature": request.temperature, "tools": request.tools},
        name=f"{call.role} ({source.spec})",
    )
    try:
        reply = complete()
    except BaseException as error:
        run.on_llm_error(error)
        raise
    read, written = reply.input_tokens, reply.output_tokens
    message = AIMessage(
        reply.text,
        id=f"run-{run.run_id}",
        tool_calls=[
            {"id": each["id"], "name": each["function"]["name"], "args": arguments_of(each)}
            for message in reply.messages
            for each in message.get("tool_calls", [])
        ],
        usage_metadata={"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
        response_metadata={"model_name": source.name, "finish_reason": reply.stop},
    )
    run.on_llm_end(LLMResult(generations=[[ChatGeneration(message=message)]]))
    return reply
