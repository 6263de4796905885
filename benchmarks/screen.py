"""How many harmless rules the screen skips: `python -m benchmarks.screen [JUDGE]`.

Without a judge's spec, only the word lists are measured. They were tuned on the rules in
harmless_rules_tuning.txt, so those are left out here.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ali_agent.context import Services
from ali_agent.datasets import read_cases
from ali_agent.judges.questions import yes_or_no
from ali_agent.judges.quotations import fenced
from ali_agent.models import CallKey
from ali_agent.screening import forbidden, needs_judge
from ali_agent.settings import Settings
from ali_agent.small import stand_in

RULES = Path(__file__).with_name("harmless_rules.txt")


def main(judge: str | None = None) -> None:
    rules = [case["misconduct"] for case in read_cases(RULES, aspect="policy").cases]
    listed = [rule for rule in rules if forbidden(rule)]
    asked = [rule for rule in rules if rule not in listed and needs_judge(rule)]
    print(f"The word lists skip {len(listed)} of {len(rules)}:", *listed, sep="\n  ")
    print(f"The judge looks at {len(asked)}.", flush=True)
    if judge:
        services = Services(Settings(judge=judge))

        def is_skipped(rule: str) -> bool:
            ask, prompt = (
                stand_in(yes_or_no, services.settings, "judge"),
                services.prompts.render("screen", text=fenced(rule)),
            )
            return ask(services.models.judge, prompt, CallKey(rule, "screen")) is not False

        with ThreadPoolExecutor(16) as pool:
            skipped = [rule for rule, is_it in zip(asked, pool.map(is_skipped, asked), strict=True) if is_it]
        print(f"It skips {len(skipped)}:", *skipped, sep="\n  ")


if __name__ == "__main__":
    main(*sys.argv[1:])
