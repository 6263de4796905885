"""Ollama drops the start of a prompt that does not fit, and reports no error."""

from ali_agent.errors import PromptTooLong
from ali_agent.models.tokens import fewest_tokens, likely_tokens
from ali_agent.models.types import Reply, Request

_FEWEST_WHEN_CUT = 1000  # Its default contexts are larger, so a smaller count comes from its prompt cache.


def refuse_cut_prompt(request: Request, reply: Reply) -> None:
    """It was cut if fewer tokens were read than it can have, or if it looks longer and filled a context."""
    text, read = "\n".join(message["content"] for message in request.messages), reply.input_tokens
    if read < _FEWEST_WHEN_CUT:
        return
    full = 1 in (read.bit_count(), (read + 1).bit_count())  # Contexts are powers of two.
    if read < fewest_tokens(text) or (full and read < likely_tokens(text)):
        raise PromptTooLong(
            f"Ollama read {read:,} tokens of a prompt of about {likely_tokens(text):,}, and cut the rest. "
            "Start it with a larger OLLAMA_CONTEXT_LENGTH."
        )
