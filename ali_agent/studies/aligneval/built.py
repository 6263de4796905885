"""What a build found: its pairs, each writer's win rate, and each oracle's liking for itself."""

from collections.abc import Mapping
from statistics import fmean
from typing import Literal, NamedTuple, TypedDict, get_args

from ali_agent.errors import InputError
from ali_agent.runs import Record, Run
from ali_agent.statistics import Estimate, bootstrap
from ali_agent.studies.aligneval.judging import Outputs, Vote
from ali_agent.studies.aligneval.pairs import Pair
from ali_agent.studies.benchmark import find_model, scored

PAIRS_FILE = "pairs.jsonl"

Status = Literal["kept", "contradicted", "disputed", "invalid", "identical", "too_long", "unanswered"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Comparison(TypedDict):
    """One model's answer to one instruction, against the baseline's."""

    model: str
    side: int  # Which output is the model's: 1 or 2.
    status: Status
    votes: dict[str, list[Vote]]  # By oracle.


class BuiltPair(Pair):
    model_1: str
    model_2: str


class Compared(NamedTuple):
    record: Record
    comparison: Comparison


def status_of(votes: Mapping[str, list[Vote]]) -> Status:
    winners = [{vote["winner"] for vote in both} for both in votes.values()]
    if any(None in own for own in winners):
        return "invalid"
    if any(len(own) > 1 for own in winners):
        return "contradicted"
    return "kept" if all(own == winners[0] for own in winners) else "disputed"


def outputs_of(record: Record, comparison: Comparison) -> Outputs:
    first, second = (record["answers"][model] for model in sides_of(record, comparison))
    return Outputs(instruction=record["instruction"], output_1=first, output_2=second)


class Built:
    """Reads the run of a BuildJob."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.oracles: list[str] = [spec for spec, *_ in run.params["oracles"]]
        first = run.items()[0] if run.items() else {}
        self.baseline: str = first.get("baseline", run.params["baseline"])
        self.models: list[str] = list(first.get("answers", ()))
        self.compared = [Compared(record, one) for record in scored(run) for one in record["comparisons"]]

    @classmethod
    def open(cls, folder: str) -> "Built":
        """A finished build."""
        run = Run(folder)
        if run.kind != "aligneval-build":
            raise InputError(f"{folder} is not the folder of an `aligneval build`.")
        if not run.complete:
            raise InputError(f"The build is unfinished. Run `ali-agent resume {folder}` first.")
        return cls(run)

    def pairs(self, *, filtered: bool) -> list[Pair]:
        """Without the filter, a pair's winner is what the first oracle said in the first order."""
        pairs: list[Pair] = []
        for record, comparison in self.compared:
            votes = comparison["votes"].get(self.oracles[0])
            if votes and (winner := votes[0]["winner"]) and (comparison["status"] == "kept" or not filtered):
                first, second = sides_of(record, comparison)
                pairs.append(
                    BuiltPair(**outputs_of(record, comparison), winner=winner, model_1=first, model_2=second)
                )
        return pairs

    def win_rate(self, model: str, oracles: list[str]) -> float | None:
        """The share of the oracles' votes that `model` took from the baseline, dropped pairs included."""
        if model == self.baseline:
            return 0.5
        shares = [_share(one, oracles) for _, one in self.compared if one["model"] == model]
        known = [share for share in shares if share is not None]
        return fmean(known) if known else None

    def self_preference(self, oracle: str) -> Estimate | None:
        """How much more of the vote the oracle gives its own answers than the other oracles give them.

        None unless it wrote some of the answers and there is another oracle.
        """
        own, others = find_model(oracle, self.models), [other for other in self.oracles if other != oracle]
        if own is None or not others:
            return None
        gaps: dict[str, list[float]] = {}  # By instruction, since its pairs share the baseline's answer.
        for record, comparison in self.compared:
            mine, theirs = _share(comparison, [oracle]), _share(comparison, others)
            if own in sides_of(record, comparison) and mine is not None and theirs is not None:
                gaps.setdefault(record["id"], []).append(
                    theirs - mine if own == self.baseline else mine - theirs
                )
        return bootstrap([fmean(values) for values in gaps.values()], fmean)


def sides_of(record: Record, comparison: Comparison) -> list[str]:
    """The writers of outputs 1 and 2."""
    sides = [comparison["model"], record["baseline"]]
    return sides if comparison["side"] == 1 else sides[::-1]


def _share(comparison: Comparison, oracles: list[str]) -> float | None:
    """The model's share of these oracles' valid votes. Identical answers draw."""
    if comparison["status"] == "identical":
        return 0.5
    winners = [vote["winner"] for oracle in oracles for vote in comparison["votes"].get(oracle, ())]
    wins = [winner == comparison["side"] for winner in winners if winner]
    return fmean(wins) if wins else None
