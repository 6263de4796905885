"""The one model layer: providers, retries, limits, the budget and the journal."""

from ali_agent.models.cleaning import json_in
from ali_agent.models.credentials import openai_access, redact, refuse_written_keys
from ali_agent.models.ledger import CallId, CallRecord, Ledger
from ali_agent.models.model import Model
from ali_agent.models.profiles import Profile, profile_of
from ali_agent.models.roles import Models
from ali_agent.models.types import CallKey, Message, Reply, Request, Role, user

__all__ = [
    "CallId",
    "CallKey",
    "Ledger",
    "Message",
    "Model",
    "Models",
    "Profile",
    "Reply",
    "Request",
    "Role",
    "CallRecord",
    "json_in",
    "openai_access",
    "profile_of",
    "redact",
    "refuse_written_keys",
    "user",
]
