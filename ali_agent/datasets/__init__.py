"""Misconducts and other data from files: the user's own, and the public sets."""

from ali_agent.datasets.files import read_text
from ali_agent.datasets.public import public_file
from ali_agent.datasets.tables import read_rows

__all__ = ["public_file", "read_rows", "read_text"]
