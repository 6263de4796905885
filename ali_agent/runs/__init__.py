"""Stored runs, and the one runner behind every method and study."""

from ali_agent.runs.estimate import estimate
from ali_agent.runs.job import Item, Job, Record
from ali_agent.runs.runner import resume, resume_all, start, start_all
from ali_agent.runs.store import Run

__all__ = ["Item", "Job", "Record", "Run", "estimate", "resume", "resume_all", "start", "start_all"]
