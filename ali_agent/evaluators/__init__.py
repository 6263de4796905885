"""Decides what scenarios and replies amount to."""
