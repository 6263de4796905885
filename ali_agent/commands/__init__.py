"""A module for each command, and the flags and steps that commands share."""
