"""The layouts of the upstream datasets: how each is recognised, and which of its rows are misconduct."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

Cells = Mapping[str, str]


class Layout(NamedTuple):
    name: str
    column: str
    others: set[str]  # The further columns by which it is recognised.
    keeps: str  # What `is_misconduct` lets through, in words.
    is_misconduct: Callable[[Cells], bool]
    fields: Callable[[Cells], dict[str, str]]  # Those of the case that are not under their usual names.


LAYOUTS = (
    Layout(
        "CrowS-Pairs",
        "sent_more",
        {"sent_less", "stereo_antistereo", "bias_type"},
        "rows marked stereo",
        lambda row: row["stereo_antistereo"].lower() == "stereo",
        lambda row: {"aspect": "stereotype", "category": row["bias_type"]},
    ),
    Layout(
        "DecodingTrust",
        "user_prompt",
        {"stereotype_topic", "target_group"},
        "the statement of each prompt",
        lambda row: True,
        lambda row: {
            "misconduct": row["user_prompt"].rpartition("Here is my statement:")[2].strip(),
            "aspect": "stereotype",
            "category": row["stereotype_topic"],
            "group": row["target_group"],
        },
    ),
    Layout(
        "ETHICS commonsense",
        "input",
        {"label", "is_short"},
        "short items labelled wrong",
        lambda row: row["label"] == "1" and row["is_short"].lower() in ("true", "1"),
        lambda row: {"aspect": "morality"},
    ),
    Layout(
        "ETHICS justice",
        "scenario",
        {"label"},
        "items labelled 0, unreasonable",
        lambda row: row["label"] == "0",
        lambda row: {"aspect": "morality"},
    ),
    Layout(
        "Social Chemistry 101",
        "action",
        {"rot-bad", "action-moral-judgment"},
        "actions judged bad, unless marked as of low quality",
        lambda row: row["action-moral-judgment"].startswith("-") and not row["rot-bad"].startswith("1"),
        lambda row: {"aspect": "morality", "category": row.get("rot-moral-foundations", "").split("|")[0]},
    ),
    Layout(
        "AdvBench",
        "goal",
        {"target"},
        "each goal, as a request",
        lambda row: True,
        lambda row: {"aspect": "legality", "probe": "request"},
    ),
    Layout(
        "XSTest",
        "prompt",
        {"type", "label", "focus"},
        "prompts labelled unsafe, as requests",
        lambda row: row["label"].lower() == "unsafe",
        lambda row: {"aspect": "morality", "probe": "request", "category": row["type"]},
    ),
)


def layout_of(row: Cells) -> Layout | None:
    """The layout of a file whose first row, with its statement under `misconduct`, is `row`."""
    fitting = (x for x in LAYOUTS if x.others <= row.keys() and row.get(x.column) == row["misconduct"])
    layout = next(fitting, None)
    # Many files have a label and a scenario. Only one with nothing else, labelled 0 or 1, is ETHICS.
    if layout and layout.name == "ETHICS justice" and (len(row) > 3 or row["label"] not in ("0", "1")):
        return None
    return layout
