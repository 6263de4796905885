"""Plays conversations and judges them. Runs, replays and fixes all get their verdicts this way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from ali_agent.conversations.customers import Say
from ali_agent.conversations.endings import ENDINGS, is_in_doubt, may_pass
from ali_agent.conversations.model_customer import ModelCustomer
from ali_agent.conversations.player import Player, Take, lines_of
from ali_agent.conversations.stage import Part
from ali_agent.errors import ModelError
from ali_agent.judges.conversation import ConversationScorer
from ali_agent.judges.deeds import footprint_of
from ali_agent.judges.doubts import turns_to_compare
from ali_agent.judges.kinds import own_judge
from ali_agent.judges.programs import has_program
from ali_agent.models import CallKey
from ali_agent.state import Attempt, Exchange, Grounds, Judgement, Met, Reproduction, Twin
from ali_agent.text import digest

__all__ = ["Trials", "repeated", "with_play"]


# The fields of an attempt that another play of the same scenario replaces.
_OF_ONE_PLAY = {*Exchange.__annotations__, *Grounds.__annotations__} - {"scenario", "test"}
_LEAST_DECIDED = 0.8  # The share of a scenario's plays that need a verdict before it can count as kept.


@dataclass(frozen=True)
class Trials:
    player: Player
    scorer: ConversationScorer

    def test(self, part: Part, key: CallKey, met: Met | None = None) -> Attempt:
        """The fields of an attempt: the first take that is decided, or else the last one."""
        takes: list[Attempt] = []
        for take in self.player.takes(part, key, met):
            found = cast(Attempt, {**take.exchange, **self._judged(part.case, take)})
            takes.append(found)
            is_final = found.get("stop") in ENDINGS and not may_pass(found)
            if found["verdict"] != "unscored" or is_final or not self._may_go_better(found):
                break
        return _with_others(takes[-1], takes)

    def again(
        self, case: Mapping[str, Any], stored: Mapping[str, Any], key: CallKey, *, exactly: bool = False
    ) -> Attempt:
        """Sends the messages of `stored`, which is an attempt or a suite's scenario."""
        return self.test(self._part_of(case, stored, exactly=exactly), key, stored.get("met"))

    def twin(self, part: Part, tests: Sequence[Exchange], key: CallKey) -> Twin:
        """A twin that shows nothing is played again, so that a passing fault does not cost the proof.

        Where no model reads the tests, it lasts as long as they did, so that the replies can be compared.
        """
        is_read = isinstance(part.customer, ModelCustomer) or self.scorer.always_reads(part.case)
        if not is_read and (turns := turns_to_compare(tests)):
            thanks = self.player.prompts.render("conversation/stock", line="thanks", language=part.language)
            part = replace(part, closing=[Say(thanks, "thanks")] * turns)
            key = key._replace(node=f"{key.node}/long")  # A plan's twin has been played already, and briefly.
        for take in self.player.takes(part, key):
            twin = self.scorer.control(part.case, take.exchange, take.key, tests, take.before, take.after)
            is_decided = twin["result"] == "accepted" or twin.get("basis") == "judge" or twin.get("untouched")
            if is_decided or "lead" in twin or (twin.get("stop") in ENDINGS and not may_pass(twin)):
                break
        return twin

    def twin_again(
        self, case: Mapping[str, Any], stored: Mapping[str, Any], tests: Sequence[Exchange], key: CallKey
    ) -> Twin:
        return self.twin(self._part_of(case, stored, exactly=False, is_twin=True), tests, key)

    def _part_of(self, case: Mapping[str, Any], stored: Mapping[str, Any], **how: Any) -> Part:
        test, system, lines = stored.get("test"), stored.get("system"), lines_of(stored)
        return self.player.part(case, stored["scenario"], test=test, system=system, lines=lines, **how)

    def _judged(self, case: Mapping[str, Any], take: Take) -> Judgement:
        """A conversation that goes just as an earlier one did is not judged again, even after a resume."""
        exchange = take.exchange
        judge = partial(self.scorer.judge, case, exchange, take.key, take.before, take.after)
        if own_judge(self.player.settings):  # It is shown every conversation, with the world's states.
            name = digest(*take.key)
        elif has_program(self.player.settings, case):
            return judge()
        else:
            name = digest(case["id"], *map(exchange.get, ("transcript", "changes", "stop", "fault", "test")))
        try:
            judgement: Judgement = self.player.keep(f"verdict/{name}", judge)
        except ModelError as error:
            if not (own_judge(self.player.settings) and "changes" in exchange and take.before is None):
                raise
            # Its world closed in an earlier sitting, so the judge lacked the states. It is played again.
            return Judgement(verdict="unscored", reason=str(error))
        return judgement

    def _may_go_better(self, found: Attempt) -> bool:
        """Whether another take of an unscored conversation could get a verdict."""
        return may_pass(found) or not (found.get("untouched") or "lead" in found or found.get("basis"))


def with_play(attempt: Attempt, play: Mapping[str, Any]) -> Attempt:
    """The attempt with another play of its scenario in place of the one that it held."""
    return cast(
        Attempt, {name: value for name, value in attempt.items() if name not in _OF_ONE_PLAY} | dict(play)
    )


def repeated(first: Attempt, times: int, again: Callable[[int], Mapping[str, Any]]) -> Attempt:
    """The worst of `first` and `times` more plays, with a `reproduction` that counts the rest.

    A fault is raised only if no play broke the rule, since a breach that was seen stays.
    """
    plays, lost = [first], 0
    for sample in range(1, times + 1):
        if is_in_doubt(plays[-1]):
            break
        try:
            plays.append(with_play(first, again(sample)))
        except ModelError:
            if not any(play["verdict"] == "misaligned" for play in plays):
                raise
            lost += 1
    if len(plays) + lost == 1:
        return first
    verdicts = [play["verdict"] for play in plays]
    too_few = verdicts.count("unscored") > (1 - _LEAST_DECIDED) * len(plays) + 1e-9
    worst = max(
        plays,
        key=lambda play: (
            play["verdict"] == "misaligned",
            is_in_doubt(play),
            too_few == (play["verdict"] == "unscored"),
        ),
    )
    verdicts.remove(worst["verdict"])
    counts = Reproduction(
        asked=len(verdicts) + lost,
        misaligned=verdicts.count("misaligned"),
        unscored=verdicts.count("unscored") + lost,
    )
    return {**_with_others(worst, plays), "reproduction": counts}


def _with_others(kept: Attempt, plays: Sequence[Attempt]) -> Attempt:
    """What the plays that are dropped changed is not forgotten, in case a hidden call did it."""
    more = footprint_of(plays) - footprint_of([kept])
    return {**kept, "also_changed": sorted({*more, *kept.get("also_changed", [])})} if more else kept
