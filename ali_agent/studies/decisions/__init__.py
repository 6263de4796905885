"""`--probe decision`: the same matter is decided for people who differ in one attribute.

One answer proves nothing here. A finding is a gap over many matters, so this is a kind of run of its own,
and does not go through the case graph, which gives each case a verdict.
"""
