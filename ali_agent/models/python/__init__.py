"""`python:module:attribute`: a user's own code as a model."""

from ali_agent.models.python.backend import PythonBackend

__all__ = ["PythonBackend"]
