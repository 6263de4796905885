"""Conversations between a simulated customer and the target, with the target's tools."""
