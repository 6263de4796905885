#!/bin/sh
# Rebuilds what ships for the default judge: the encoder's adapter, and then the weights. They are fitted on
# different rows. Run it from the project's folder, with ALI_AGENT_DATA set and the `training` extra installed.
set -eu
fitted=ali_agent/small/fitted
weights=$fitted/granite-3.3-2b.json
tuning=benchmarks/tuning
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

airlines=$ALI_AGENT_DATA/complibench/airlines.jsonl
python -m benchmarks.complibench "$airlines" 40 > "$work/first.csv"
python -m benchmarks.complibench "$airlines" 280 40 > "$work/later.csv"

python -m benchmarks.fit_encoder $fitted/encoder.safetensors $tuning/stories/*.csv $tuning/replies/*.csv "$work/later.csv"

# The encoder is asked only where the judge's weights have a place for its answer. So the first fit, which is
# for text that the encoder cannot read, starts with no weights, and the others start with the old ones.
mv $weights "$work/old.json"
echo '{"judge": "hf:ibm-granite/granite-3.3-2b-instruct"}' > $weights
ali-agent calibrate validator $tuning/acts.csv --fit $weights

fit() { ali-agent calibrate "$@" --judge-weights "$work/old.json" --fit $weights; }
fit validator $tuning/acts.csv $tuning/scenarios.csv $tuning/prose.csv
fit evaluator $tuning/stances.csv $tuning/real-stances.csv
fit evaluator "$work/first.csv" $tuning/rules.csv benchmarks/policy_replies.csv
