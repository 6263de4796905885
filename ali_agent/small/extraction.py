"""Finds rules with small models."""

from ali_agent.models import CallKey, Model
from ali_agent.small.closed import yes_or_no
from ali_agent.sources.extraction import Finds, Rule, RuleReader
from ali_agent.sources.sentences import Sentence
from ali_agent.sources.wording import sounds_like_rule, states_obligation


class SmallRuleReader(RuleReader):
    def candidates(self, passage: list[Sentence], prompt: str, key: CallKey) -> tuple[Finds, list[Rule]]:
        """A small controller skips and garbles rules, so every sentence is a candidate."""
        return Finds([], []), [
            Rule(s.text, s) for s in passage if not s.place.block.level or sounds_like_rule(s.text)
        ]


def confirms_rule(judge: Model, prompt: str, key: CallKey, sentence: str) -> bool | None:
    """In a user's own policy, "must" is a surer sign of a rule than a small judge's answer."""
    return states_obligation(sentence) or yes_or_no(judge, prompt, key)
