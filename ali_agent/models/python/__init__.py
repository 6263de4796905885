"""`python:module:attribute`: a user's own code as a model."""

from ali_agent.models.python.backend import PythonBackend
from ali_agent.models.python.code import Configured

__all__ = ["Configured", "PythonBackend"]
