"""Plans, measured on the airline and retail domains of tau2-bench (Sierra Research, MIT licence).

The tools, data, policies and tasks are read from the port in the `inspect-evals` package:

    pip install --no-deps inspect-evals==0.28.0
"""
