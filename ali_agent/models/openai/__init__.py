"""`openai:NAME` and `azure:DEPLOYMENT`: OpenAI's chat and Responses APIs, wherever they are served.

Requests go through the official SDK. `ChatOpenAI` is not used, because it drops the reasoning and the thought
signatures that other servers send with a call and need back. `langchain:openai:NAME` goes through it.
"""

from ali_agent.models.openai.backend import azure, compatible

__all__ = ["azure", "compatible"]
