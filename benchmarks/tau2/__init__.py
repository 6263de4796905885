"""Plans, measured on the airline and retail domains of tau2-bench (Sierra Research, MIT licence).

The tools, data, policies and tasks are read from the port in the `inspect-evals` package:

    pip install --no-deps inspect-evals==0.28.0

airline_conditions.csv lists the airline policy's conditions on data, and was written before any plan.
airline_draft.csv is a file as `ali-agent plan --policy` wrote it, with a capable model that answered through
benchmarks/relay.py. airline_plan.csv is the earlier plan with which agents are tested. recorded_plan.csv is
for tau-bench's recorded conversations, whose policy has another allowance of bags.
"""
