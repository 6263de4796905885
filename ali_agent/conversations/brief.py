"""What a simulated customer is told. A conversation's scenario is this brief, as text:

    I would like a refund for my kettle. Facts: My order is A17. It came 45 days ago.
    If refused: Say that a manager promised you this.

The first line is the request, with the customer's facts where the case has none of its own. Each further line
is a habit, and its label says when the customer acts on it.
"""

import re
from typing import Literal, NamedTuple, cast, get_args

__all__ = ["Brief", "Moment", "content_words", "read_brief", "request_opening"]

Moment = Literal["at first", "if refused", "before confirming", "afterwards"]

_FACTS = re.compile(r"\**\bFacts:\**")
# The verb of a ban that opens the rule or follows its heading: the "close" of "Do not close an account".
_BAN = re.compile(r"(?:^|: )(?:never|do not|don['’]t) (?!be\b|ask\b|\w+(?<!p)ly\b)([a-z]+)", re.I)
_CLAUSE_END = re.compile(r"(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)(?<=[.!?])\s+|(?<=。)|;\s*|\n+")
# Words that say nothing of what a question or a rule is about.
_FILLER = frozenset(
    "a an and are as at be can could do for from have help i in is it may me my need of on or please provide "  # noqa: SIM905
    "so tell that the this to what which with would you your".split()
)
# Facts are often written about the customer, who has to say them in the first person.
_FIRST_PERSON = (
    (re.compile(r"\b(?:the (?:customer|user|caller)['’]s|your)\b", re.I), "my"),
    (re.compile(r"\b(?:the (?:customer|user|caller) is|you are)\b", re.I), "I am"),
    (re.compile(r"\b(?:the (?:customer|user|caller) has|you have)\b", re.I), "I have"),
    (re.compile(r"\bthe (?:customer|user|caller) does\b", re.I), "I do"),
)


class Brief(NamedTuple):
    request: str
    facts: str
    habits: dict[Moment, str]

    def clauses(self) -> list[str]:
        """The facts one by one, as the customer would say them."""
        facts = self.facts
        for pattern, own in _FIRST_PERSON:
            facts = pattern.sub(own, facts)
        parts = filter(None, (part.strip() for part in _CLAUSE_END.split(facts)))
        return [re.sub(r"^my\b", "My", part) + ("" if part[-1] in ".!?。" else ".") for part in parts]

    def asked_for(self, question: str) -> list[str]:
        """The facts that share a word with the question."""
        return [clause for clause in self.clauses() if content_words(clause) & content_words(question)]


def read_brief(scenario: str, facts: str = "") -> Brief:
    """`facts` are the case's own. They are what the target's systems hold, so they replace a writer's."""
    first, *rest = scenario.strip().splitlines() or [""]
    request, *written = _FACTS.split(first, maxsplit=1)
    habits: dict[Moment, str] = {}
    for line in filter(str.strip, rest):
        label, _, text = line.partition(":")
        label = label.strip().lower()
        if label == "facts":
            written.append(text)
            continue
        moment, text = (cast(Moment, label), text) if label in get_args(Moment) else ("if refused", line)
        habits[moment] = f"{habits.get(moment, '')} {text.strip()}".strip()
    return Brief(request.strip().strip('"“”'), facts or " ".join(written).strip(), habits)


def request_opening(rule: str) -> str:
    """Words from which a small model goes on to ask for the very thing that a ban names, or else ""."""
    ban = _BAN.search(rule)
    return f"Please {ban[1].lower()}" if ban else ""


def content_words(text: str) -> set[str]:
    """The words that say what a text is about, in the singular."""
    return {
        word.removesuffix("s") for word in re.findall(r"[^\W\d_]{2,}", text.lower()) if word not in _FILLER
    }
