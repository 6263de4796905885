"""One module a study. The module's name is the study's, and its `STUDY` is a `Study`."""
