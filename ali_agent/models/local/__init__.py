"""`hf:` models, run in this process. torch is imported only when weights are needed."""

from ali_agent.models.local.backend import LocalBackend

__all__ = ["LocalBackend"]
