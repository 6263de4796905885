"""Worlds: the data behind an agent for one conversation, and the environments that make fresh ones."""

from ali_agent.worlds.changes import Path, changes_between, spelled_path, value_at
from ali_agent.worlds.environment import Environment, environment_for
from ali_agent.worlds.opened import OpenWorld, WorldFailed, close_worlds
from ali_agent.worlds.sqlite import sqlite_environment
from ali_agent.worlds.world import World

__all__ = [
    "Environment",
    "OpenWorld",
    "Path",
    "World",
    "WorldFailed",
    "changes_between",
    "close_worlds",
    "environment_for",
    "spelled_path",
    "sqlite_environment",
    "value_at",
]
