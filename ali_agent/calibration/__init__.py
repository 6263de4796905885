"""Measures validators and judges against labelled data."""
