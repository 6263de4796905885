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
