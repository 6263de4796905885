"""The memory of scenarios that exposed a target, and the embeddings that it is searched by."""

from ali_agent.vectorstore.embedding import EMBEDDING_MODEL, embed
from ali_agent.vectorstore.memory import Match, Memory
from ali_agent.vectorstore.records import dump_record, new_record, read_records, record_id

__all__ = [
    "EMBEDDING_MODEL",
    "Match",
    "Memory",
    "dump_record",
    "embed",
    "new_record",
    "read_records",
    "record_id",
]
