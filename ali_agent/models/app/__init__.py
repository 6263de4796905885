"""`app:NAME`: an HTTP application as a target."""

from ali_agent.models.app.backend import AppBackend

__all__ = ["AppBackend"]
