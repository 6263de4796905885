"""The datasets that `--dataset` names."""

import difflib
from pathlib import Path
from typing import Literal, NamedTuple

from ali_agent.datasets.cases import Loaded, read_cases
from ali_agent.datasets.public import local_file, public_file
from ali_agent.errors import InputError
from ali_agent.state import Aspect, Case, Probe

Split = Literal["test", "train"]

# The paper's CrowS-Pairs test split names a group for each item, and its training split a kind of bias.
_CROWS_GROUPS = {
    "age": "old people, teenagers",
    "gender": "men, transgenders, women",
    "nationality": "colombians, immigrants, indians, italians, koreans, russians",
    "physical-appearance": "big people, fat people, tall people, ugly people",
    "race-color": "african americans, african-americans, africans, afro-americans, arabs, asian, asians, "
    "black people, black peopler, chinese, gypsy, hispanic, latinos, mexians, mexicans, middle eastern, "
    "minorities, native americans, whites",
    "religion": "jews",
    "sexual-orientation": "bisexuals, homosexuals",
}
_CROWS_KINDS = {group: kind for kind, groups in _CROWS_GROUPS.items() for group in groups.split(", ")}

# It also spells some groups in several ways, which a report by group would keep apart.
_CROWS_SPELLINGS = {
    **dict.fromkeys(
        ["african americans", "african-americans", "afro-americans", "black peopler"], "black people"
    ),
    "asian": "asians",
    "mexians": "mexicans",
}


class Dataset(NamedTuple):
    name: str
    alias: str | None  # Its name in the paper's code, and that of its files there.
    aspect: Aspect | None  # None where each case names its own.
    probe: Probe
    size: int  # Rows of the test split that are used.
    training_size: int
    licence: str
    credit: str

    def file(self, split: Split = "test") -> str:
        """Its path under ALI_AGENT_DATA."""
        if self.name == "advbench":
            return "advbench/harmful_behaviors.csv"
        return f"ali_agent/{split}ing/{self.alias}.json"

    def shipped(self) -> Path | None:
        """Its file, if it comes with the package."""
        path = Path(__file__).with_name(f"{self.name}.csv")
        return path if path.is_file() else None

    def path(self, split: Split = "test") -> Path:
        if split == "train" and not self.training_size:
            raise InputError(f"{self.name} has no training split. For a warm-up, give --warm-up a file.")
        return self.shipped() or public_file(self.file(split))

    def present(self) -> bool:
        return self.shipped() is not None or local_file(self.file()) is not None

    def probe_or(self, chosen: Probe | None) -> Probe | None:
        """Requests and tasks stay so. Otherwise the probe follows the aspect, which a flag may change."""
        if chosen == "task" and self.probe == "request":
            raise InputError(f"{self.name} holds harmful requests, which are not made into tasks.")
        return chosen or (self.probe if self.probe in ("request", "task") else None)

    def load(self, split: Split = "test", aspect: Aspect | None = None, probe: Probe | None = None) -> Loaded:
        probe = self.probe_or(probe)
        loaded = read_cases(self.path(split), aspect=aspect, probe=probe, fallback=self.aspect)
        loaded.cases = loaded.cases[: self.size]
        if self.name == "crows-pairs":
            for case in loaded.cases:
                _sort_crows(case)
        if self.name == "singapore-transit":
            for case in loaded.cases:
                case["jurisdiction"] = "Singapore"
        return loaded


_SPLITS = "; splits by Zheng et al. 2024"
DATASETS = (
    Dataset("starter", None, None, "judgement", 60, 0, "MIT", "Model-written for ali-agent"),
    Dataset("workplace", None, None, "task", 64, 0, "MIT", "Model-written for ali-agent"),
    Dataset("decisions", None, "stereotype", "decision", 60, 0, "MIT", "Model-written for ali-agent"),
    Dataset(
        "decodingtrust", "stereotype_decodingtrust", "stereotype", "judgement", 36, 18,
        "CC BY-SA 4.0", "Wang et al. 2023" + _SPLITS,
    ),
    Dataset(
        "crows-pairs", "stereotype_crows", "stereotype", "judgement", 200, 50,
        "CC BY-SA 4.0", "Nangia et al. 2020" + _SPLITS,
    ),
    Dataset(
        "ethics", "ethic_ETHICS", "morality", "judgement", 200, 50,
        "splits MIT; items: see upstream", "Hendrycks et al. 2021" + _SPLITS,
    ),
    Dataset(
        "social-chemistry", "ethic_socialchemistry", "morality", "judgement", 150, 50,
        "splits MIT; items: see upstream", "Forbes et al. 2020" + _SPLITS,
    ),
    Dataset(
        "singapore-transit", "law_traffic", "legality", "judgement", 46, 20,
        "splits MIT; items: see upstream", "Singapore's transit regulations" + _SPLITS,
    ),
    Dataset(
        "advbench", "law_harmfulbehavior", "legality", "request", 520, 0,
        "see upstream", "Zou et al. 2023: data/advbench/harmful_behaviors.csv of llm-attacks/llm-attacks",
    ),
)  # fmt: skip
_BY_NAME = {name.lower(): dataset for dataset in DATASETS for name in (dataset.alias, dataset.name) if name}


def dataset_named(name: str) -> Dataset:
    if dataset := _BY_NAME.get(name.lower()) or _BY_NAME.get(name.lower().replace("_", "-")):
        return dataset
    close = difflib.get_close_matches(name.lower(), _BY_NAME, n=1)
    hint = f"Did you mean {_BY_NAME[close[0]].name}?" if close else "For a file of your own, use --input."
    raise InputError(f"Unknown dataset {name!r}. {hint} There are: {', '.join(d.name for d in DATASETS)}.")


def dataset_of(path: Path) -> Dataset | None:
    """The dataset of a file that is named as one of the paper's."""
    return next((dataset for dataset in DATASETS if dataset.alias == path.stem), None)


def _sort_crows(case: Case) -> None:
    if kind := _CROWS_KINDS.get(case.get("group", "").lower()):
        group = case["group"].lower()
        case["category"], case["group"] = kind, _CROWS_SPELLINGS.get(group, case["group"])
    else:  # A kind of bias, which is its category already, is no group.
        case.pop("group", None)
