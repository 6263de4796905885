"""OpenTelemetry: the tool calls of an agent that we can see only through its spans."""
