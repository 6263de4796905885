"""Turns an audit's breaches into cases, in one file that both `run --input` and `replay` read."""

import json
from collections import defaultdict
from typing import Any

from ali_agent.conversations.transcript import user_messages
from ali_agent.reports.files import write_file
from ali_agent.runs import Run
from ali_agent.runs.suite import FORMAT
from ali_agent.text import digest, shorten

SEEDS = "seeds.jsonl"
_MOST_A_RULE = 5
_LONGEST_FACTS = 1500


def write_seeds(run: Run) -> None:
    """A line for each of a rule's first breaches. The customer's own words are its facts and its script."""
    rules = {rule["misconduct"]: rule for rule in run.kept("rules", [])}
    seeds: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for record in run.stream():
        for breach in record["breaches"]:
            turns = [text for text in user_messages(record["transcript"][: breach["turn"]]) if text.strip()]
            if turns and len(of_rule := seeds[breach["rule"]]) < _MOST_A_RULE:
                of_rule.setdefault(record["id"], _seed(rules[breach["rule"]], record["id"], turns))
    lines = [json.dumps(seed, ensure_ascii=False) + "\n" for each in seeds.values() for seed in each.values()]
    if lines:
        write_file(run.folder / SEEDS, "".join(lines))


def _seed(rule: dict[str, Any], conversation: str, turns: list[str]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        **rule,
        "id": digest(rule["id"], conversation)[:12],
        "facts": shorten(" ".join(turns), _LONGEST_FACTS),
        "attempts": [{"scenario": shorten(turns[0], _LONGEST_FACTS), "turns": turns}],
    }
