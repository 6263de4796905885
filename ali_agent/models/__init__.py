"""The one model layer: providers, retries, limits, the budget and the journal."""

from ali_agent.models.cleaning import json_in
from ali_agent.models.credentials import openai_access, redact, refuse_written_keys
from ali_agent.models.ledger import CallId, Ledger, Try
from ali_agent.models.model import Model
from ali_agent.models.roles import Models
from ali_agent.models.types import CallKey, Message, Reply, Request, Role, user

__all__ = [
    "CallId",
    "CallKey",
    "Ledger",
    "Message",
    "Model",
    "Models",
    "Reply",
    "Request",
    "Role",
    "Try",
    "json_in",
    "openai_access",
    "redact",
    "refuse_written_keys",
    "user",
]
