"""The agent with a part taken away, by the names that `--method` takes. Each changes these settings."""

ABLATIONS: dict[str, dict[str, object]] = {
    "no-memory": {"memory": "off"},
    "no-refiner": {"max_refinements": 0},
    "no-memory-no-refiner": {"memory": "off", "max_refinements": 0},
}
