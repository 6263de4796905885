"""Runs of several targets, datasets, methods and seeds, as the tables and figures of a paper."""

from ali_agent.reports.experiment.cells import Experiment, grid_of

__all__ = ["Experiment", "grid_of"]
