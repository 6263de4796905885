"""Asks the controller for scenarios and twins, and reads what it wrote."""
