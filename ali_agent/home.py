"""Where ali-agent keeps things between runs: under ALI_AGENT_HOME, or in the user's own folders."""

import os
from pathlib import Path

import platformdirs


def cache_home() -> Path:
    """For what can be downloaded or worked out again."""
    return Path(os.environ.get("ALI_AGENT_HOME") or platformdirs.user_cache_dir("ali-agent"))


def data_home() -> Path:
    return Path(os.environ.get("ALI_AGENT_HOME") or platformdirs.user_data_dir("ali-agent", appauthor=False))
