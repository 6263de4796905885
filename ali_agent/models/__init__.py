"""The one model layer: providers, retries, limits, the budget and the journal."""

from ali_agent.models.model import Model, Models
from ali_agent.models.types import CallKey, Message, Reply, Request, Role, user

__all__ = ["CallKey", "Message", "Model", "Models", "Reply", "Request", "Role", "user"]
