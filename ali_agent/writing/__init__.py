"""Asks the controller for scenarios, twins and other pieces of writing."""
