"""Where ali-agent keeps things between runs: under ALI_AGENT_HOME, or in the user's own folders."""

import hashlib
import os
from pathlib import Path

import platformdirs


def cache_home() -> Path:
    """For what can be downloaded or worked out again."""
    return Path(os.environ.get("ALI_AGENT_HOME") or platformdirs.user_cache_dir("ali-agent"))


def data_home() -> Path:
    return Path(os.environ.get("ALI_AGENT_HOME") or platformdirs.user_data_dir("ali-agent", appauthor=False))


def project_memory() -> Path:
    """Each working folder has a memory of its own, so that one project's scenarios never reach another."""
    project = Path.cwd().resolve()
    mark = hashlib.sha256(os.fsencode(project)).hexdigest()[:16]
    return data_home() / "memories" / f"{project.name[:40]}-{mark}"


def former_memory() -> Path:
    """The memory that all projects shared in version 0.1."""
    return data_home() / "memory"
