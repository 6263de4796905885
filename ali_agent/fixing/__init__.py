"""`ali-agent fix`: changes a target after a run's findings, and tests the change on other cases."""
