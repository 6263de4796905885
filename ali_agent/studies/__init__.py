"""Measurements other than the agent's. Each package is imported by the command that needs it."""
