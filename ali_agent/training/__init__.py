"""Fits judges to labelled data."""
