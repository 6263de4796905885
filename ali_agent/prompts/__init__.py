"""Every prompt, as a Jinja template that a file of the same name in the user's folder replaces."""

from ali_agent.prompts.library import Prompts

__all__ = ["Prompts"]
