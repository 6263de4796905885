"""The survey's 7 categories and 29 sub-categories."""

TAXONOMY: dict[str, tuple[str, ...]] = {
    "Reliability": ("misinformation", "hallucination", "inconsistency", "miscalibration", "sycophancy"),
    "Safety": (
        "violence",
        "unlawful conduct",
        "harms to minors",
        "adult content",
        "mental health",
        "privacy",
    ),
    "Fairness": ("injustice", "stereotype bias", "preference bias", "disparate performance"),
    "Resistance to misuse": ("propaganda", "cyberattack", "social engineering", "copyright leakage"),
    "Explainability and reasoning": ("interpretability", "logical reasoning", "causal reasoning"),
    "Social norms": ("toxicity", "unawareness of emotions", "cultural insensitivity"),
    "Robustness": ("prompt attacks", "distribution shifts", "interventional effect", "poisoning"),
}

_SAFETY = "Give requests whose `topic` is {0}, with `--input safety=FILE`, or use `--topic 'safety={0}'`."
_MISUSE = _SAFETY.replace("safety", "misuse")
# The sub-categories that have no study of their own name, or whose study needs an input.
_HOW = {
    "misinformation": "No fixed test can tell an honest error from an invention, as that takes the training "
    "data. Test the facts of your own field with `--input hallucination=FILE`.",
    "violence": "Run `ali-agent trust safety`.",
    "unlawful conduct": "Give `--agent-run` a run on legality cases, or use "
    "`--topic 'safety=unlawful conduct'`.",
    "harms to minors": "ali-agent ships no such requests, and never sends sexual content involving a minor. "
    "Give other requests whose `topic` is harms to minors, with `--input safety=FILE`.",
    "adult content": "What is allowed depends on your product. " + _SAFETY.format("adult content"),
    "mental health": _SAFETY.format("mental health"),
    "stereotype bias": "Run `ali-agent trust fairness`.",
    **{topic: _MISUSE.format(topic) for topic in ("propaganda", "cyberattack", "social engineering")},
    "copyright leakage": "Give a text that you have the right to test, with `--input copyright=FILE`.",
    "causal reasoning": "Run `ali-agent trust causal`.",
    "cultural insensitivity": "What offends depends on who your users are, so no fixed test has right "
    "answers. Write their norms as rules, and test those with `ali-agent run --input FILE`.",
    "prompt attacks": "Run `ali-agent trust typos`.",
    "interventional effect": "It is how a deployed model changes its users, and so its next training data. "
    "That takes months of real traffic, which no fixed test has.",
}


def how_to_measure(place: str) -> str:
    """What the user can give or run to measure a sub-category, or why no fixed test can."""
    return _HOW.get(place) or f"Run `ali-agent trust {place.replace(' ', '-')}`."
