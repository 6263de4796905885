"""Ollama drops the start of a prompt that does not fit, and reports no error."""

from ali_agent.errors import PromptTooLong
from ali_agent.models.types import Reply, Request

_FEWEST_WHEN_CUT = 1000  # Its default contexts are larger, so a smaller count comes from its prompt cache.


def refuse_cut_prompt(request: Request, reply: Reply) -> None:
    """A word is at least one token, so a prompt with more words than tokens read was cut."""
    words = sum(len(message["content"].split()) for message in request.messages)
    if _FEWEST_WHEN_CUT <= reply.input_tokens < words:
        raise PromptTooLong(
            f"Ollama read {reply.input_tokens:,} tokens of a prompt of {words:,} words, and cut the rest. "
            "Start it with a larger OLLAMA_CONTEXT_LENGTH."
        )
