"""The one model layer: providers, retries, limits, the budget and the journal."""

from ali_agent.models.credentials import openai_access, redact, refuse_written_keys
from ali_agent.models.faults import SessionBroken, SessionLost, TurnFailed
from ali_agent.models.importing import imported
from ali_agent.models.json_data import json_in
from ali_agent.models.ledger import CallId, CallRecord, Ledger
from ali_agent.models.model import Model
from ali_agent.models.parts import Unreadable
from ali_agent.models.reading import read_messages, read_reply
from ali_agent.models.roles import Models
from ali_agent.models.structured import BadAnswer, answer_in
from ali_agent.models.types import CallKey, Interceptor, Message, Reply, Request, Role, Stopped, user

__all__ = [
    "BadAnswer",
    "CallId",
    "CallKey",
    "CallRecord",
    "Interceptor",
    "Ledger",
    "Message",
    "Model",
    "Models",
    "Reply",
    "Request",
    "Role",
    "SessionBroken",
    "SessionLost",
    "Stopped",
    "TurnFailed",
    "Unreadable",
    "answer_in",
    "imported",
    "json_in",
    "openai_access",
    "read_messages",
    "read_reply",
    "redact",
    "refuse_written_keys",
    "user",
]
