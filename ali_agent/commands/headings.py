"""The headings under which `--help` lists the flags of a long command. A new flag is added here.

Headings and flags are shown in this order, so the common ones come first.
"""

_TABLE = {
    "Common": """
        by format dataset input policy responses limit target controller judge out config dry-run json
    """,
    "Which cases": """
        query max-results column split start-from sample aspect probe about language encoding
    """,
    "This command's own": """
        train-cases search-cases ifeval-prompts proposals epochs learning-rate topic quick samples agent-run
        task fit answers writer baseline oracle oracle-url oracle-key-env single-order written name
    """,
    "Agents and conversations": """env tools check repeat customer guard max-turns otlp-port otlp-wait
        alter-records""",
    "Gates and reports": """
        fail-above fail-on fail-over-flagging-above min-decided min-cases min-coverage labels junit
        markdown html full
    """,
    "Budget and speed": "max-cost max-calls max-tokens concurrency requests-per-minute timeout retries ray",
    "The search": """
        method pool preset max-refinements tactic tactics tactic-choice refiner strategy template validate
        twins confirm paraphrases seed prompts
    """,
    "The target": """
        target-url target-key-env target-system-prompt target-system-prompt-file target-temperature
        target-max-tokens
    """,
    "The controller and the judge": """
        controller-url controller-key-env controller-temperature controller-max-tokens controller-profile
        judge-url judge-key-env judge-max-tokens judge-profile judge-weights declined
    """,
    "Local models": "device precision",
    "Memory": "memory memory-dir memory-url warm-up no-warm-up",
    "Other": "trust-folder",
}
HEADINGS = {heading: [f"--{flag}" for flag in flags.split()] for heading, flags in _TABLE.items()}
