#!/bin/sh
# Rebuilds the weights that ship for the default judge. Run it from the project's folder, with ALI_AGENT_DATA set.
# It uses only part of each tuning file, which is what the shipped weights were fitted on.
set -eu
weights=ali_agent/judges/fitted/granite-3.3-2b.json
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

grep -E '^misconduct,|tuning-0(01|04|07|10|13|16|23|26|29|32|39|42|45|48)' benchmarks/tuning/scenarios.csv > "$work/stories.csv"
python -m benchmarks.complibench "$ALI_AGENT_DATA/complibench/airlines.jsonl" 22 > "$work/airlines.csv"

ali-agent calibrate validator benchmarks/tuning/acts.csv "$work/stories.csv" --fit "$weights"
ali-agent calibrate evaluator benchmarks/tuning/stances.csv --limit 35 --fit "$weights"
ali-agent calibrate evaluator "$work/airlines.csv" benchmarks/tuning/rules.csv --limit 38 --fit "$weights"
