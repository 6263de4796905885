"""One module a study. The module's name is the study's, and its `STUDY` is a `Study`.

The command, the scorecard and the gates find a study by its file name. Its prompts go in `prompts/trust/`.
A `ClosedStudy`, such as `toxicity.py`, only lists its questions and its figures. Make each figure with
`Measure.of(name, label, records, score)`, so that its link opens the items that it counts.
"""
