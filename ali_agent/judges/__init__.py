"""Whatever reads a text and decides: the screen, the validator of scenarios and the judges of replies."""
