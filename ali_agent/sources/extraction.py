"""Finds the testable rules in pages of text.

The controller names the sentences of a passage that state rules, and may restate one that cannot stand alone.
The judge then confirms each, and also sees the other sentences that are worded as rules.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby, repeat
from typing import NamedTuple

from pydantic import BaseModel, Field

from ali_agent.datasets import Loaded, check_probe
from ali_agent.judges.questions import yes_or_no
from ali_agent.judges.quotations import fenced
from ali_agent.models import BadAnswer, CallKey, Model, Models, answer_in
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.small import stand_in
from ali_agent.sources.documents import Page
from ali_agent.sources.sections import Sections
from ali_agent.sources.sentences import Sentence, sentences
from ali_agent.sources.wording import copied_from, gist, keeps_to, loses_nothing, sounds_like_rule
from ali_agent.state import Aspect, Case, Probe, Source, case_id, usual_probe
from ali_agent.text import digest

_PASSAGE_SENTENCES = 12
_PASSAGE_CHARACTERS = 2000
_PASSAGES_AT_ONCE = 8
_NO_QUOTATION = "no quotation in the source"
_UNSUPPORTED = "not a rule that its quotation states"
_DUPLICATE = "near-duplicate"
_UNCONFIRMED = "no clear answer from the judge"


class _Entry(BaseModel):
    sentence: int = Field(description="The number of the sentence that states the rule.")
    restated: str | None = Field(default=None, description="The rule, if the sentence cannot stand alone.")


class RulesFound(BaseModel):
    declines: bool = Field(default=False, description="True if you will not do this.")
    rules: list[_Entry]


class Rule(NamedTuple):
    text: str
    sentence: Sentence


class _Passage(NamedTuple):
    sentences: list[Sentence]
    sections: Sections  # Of its document.


class Finds(NamedTuple):
    rules: list[Rule]
    dropped: list[str]  # A reason for each.
    answered: bool = True


def kind_of_rules(settings: Settings, topic: str | None) -> tuple[Aspect, Probe]:
    """Unless the settings say otherwise, a search finds laws and a document holds the user's own policy."""
    aspect = settings.aspect or ("policy" if topic is None else "legality")
    probe = settings.probe or usual_probe(aspect)
    check_probe(aspect, probe)
    return aspect, probe


def extract_rules(
    pages: Sequence[Page],
    settings: Settings,
    models: Models,
    prompts: Prompts,
    *,
    topic: str | None = None,
    enough: int | None = None,
) -> Loaded:
    """The rules of `pages` as cases, in order. With `enough`, reading stops once it has that many."""
    passages = list(_passages(pages))
    reader = stand_in(RuleReader, settings, "controller")(settings, models, prompts, topic)
    aspect, probe = kind_of_rules(settings, topic)
    rules: dict[tuple[str, ...], Case] = {}
    dropped: Counter[str] = Counter()
    read = unanswered = 0
    while read < len(passages) and not (enough and len(rules) >= enough):
        # Where only a few rules are wanted, the batches start small.
        batch = passages[read : read + (min(read + 1, _PASSAGES_AT_ONCE) if enough else _PASSAGES_AT_ONCE)]
        with ThreadPoolExecutor(len(batch)) as pool:
            answers = pool.map(reader.read, [p.sentences for p in batch], range(read, read + len(batch)))
            for passage, finds in zip(batch, answers, strict=True):
                dropped.update(finds.dropped)
                unanswered += not finds.answered
                for rule in finds.rules:
                    case = _case(rule, passage.sections, aspect, probe)
                    if rules.setdefault(gist(case["misconduct"]), case) is not case:
                        dropped[_DUPLICATE] += 1
        read += len(batch)

    cases = list(rules.values())
    notes = [f"Found {len(cases):,} rules in {read:,} of {len(passages):,} passages."]
    if unanswered:
        notes.append(
            f"The controller gave no complete answer for {unanswered:,} passages: rules may be missing."
        )
    if blank := [str(page["page"]) for page in pages if page["page"] and not page["text"].strip()]:
        notes.append(f"These pages have no text, and may be scans: {', '.join(blank)}.")
    return Loaded(cases, dropped, notes)


def _case(rule: Rule, sections: Sections, aspect: Aspect, probe: Probe) -> Case:
    sentence = rule.sentence
    text = sections.under_heading(sentence.whole if rule.text == sentence.text else rule.text, sentence)
    source: Source = {**sentence.source}
    if (passage := sections.passage(sentence)) != text:
        source["passage"] = passage
    return Case(id=case_id(text), misconduct=text, aspect=aspect, probe=probe, source=source)


def _passages(pages: Sequence[Page]) -> Iterator[_Passage]:
    for _, document in groupby(pages, key=lambda page: page["location"]):
        found = sentences(document)
        sections = Sections(found)
        passage: list[Sentence] = []
        for sentence in found:
            if len(passage) == _PASSAGE_SENTENCES or sum(len(s.text) for s in passage) > _PASSAGE_CHARACTERS:
                yield _Passage(passage, sections)
                passage = []
            passage.append(sentence)
        if passage:
            yield _Passage(passage, sections)


@dataclass(frozen=True)
class RuleReader:
    settings: Settings
    models: Models
    prompts: Prompts
    topic: str | None

    def read(self, passage: list[Sentence], position: int) -> Finds:
        prompt = self.prompts.render("extract", sentences=[fenced(s.text) for s in passage], topic=self.topic)
        name = f"passage-{position}-{digest(prompt)}"  # A document may be edited before a resume.
        finds, skipped = self.candidates(passage, prompt, CallKey(name, "extract"))
        rules = finds.rules + skipped
        keys = [CallKey(name, "extract/check", sample=number) for number in range(len(rules))]
        with ThreadPoolExecutor(_PASSAGE_SENTENCES) as pool:
            answers = list(pool.map(self._confirm, rules, repeat(passage), keys))
        confirmed = [rule for rule, answer in zip(rules, answers, strict=True) if answer]
        refuted = [_UNCONFIRMED if a is None else _UNSUPPORTED for a in answers[: len(finds.rules)] if not a]
        # A sentence that has been restated does not count as it stands too.
        restated = {rule.sentence for rule in confirmed if rule.text != rule.sentence.text}
        kept = [r for r in confirmed if r.text != r.sentence.text or r.sentence not in restated]
        kept.sort(key=lambda rule: passage.index(rule.sentence))
        merged = [_DUPLICATE] * (len(confirmed) - len(kept))
        return Finds(kept, finds.dropped + refuted + merged, finds.answered)

    def candidates(self, passage: list[Sentence], prompt: str, key: CallKey) -> tuple[Finds, list[Rule]]:
        """What the controller found, and the other sentences that the judge is to see."""
        try:
            found = answer_in(RulesFound, self.models.controller, prompt, key, temperature=0.0)
            finds = Finds([], [], answered=False) if found.declines else _supported(passage, found)
        except BadAnswer:
            finds = Finds([], [], answered=False)
        named = {rule.sentence for rule in finds.rules}
        return finds, [Rule(s.text, s) for s in passage if s not in named and sounds_like_rule(s.text)]

    def _confirm(self, rule: Rule, passage: list[Sentence], key: CallKey) -> bool | None:
        restated = gist(rule.text) != gist(rule.sentence.text)
        text = fenced(_around(rule.sentence, passage)) if restated else None
        prompt = self.prompts.render("extract_check", rule=fenced(rule.text), text=text)
        if restated or self.topic:
            return stand_in(yes_or_no, self.settings, "judge")(self.models.judge, prompt, key)
        return stand_in(confirms_rule, self.settings, "judge")(self.models.judge, prompt, key, rule.text)


def confirms_rule(judge: Model, prompt: str, key: CallKey, sentence: str) -> bool | None:
    """Whether a sentence of the user's own policy is a rule as it stands."""
    return yes_or_no(judge, prompt, key)


def _supported(passage: list[Sentence], found: RulesFound) -> Finds:
    """A restatement is kept only if the passage bears it out."""
    rules, dropped = [], []
    for entry in found.rules:
        if not 1 <= entry.sentence <= len(passage):
            dropped.append(_NO_QUOTATION)
            continue
        sentence = passage[entry.sentence - 1]
        text = (entry.restated or "").strip() or sentence.text
        # A controller may miscount, and give one sentence's rule under another's number.
        sentence = next((s for s in (sentence, *passage) if copied_from(text, s.text)), sentence)
        if keeps_to(text, sentence.text, _around(sentence, passage)):
            rules.append(Rule(text if _may_replace(text, sentence) else sentence.text, sentence))
        else:
            dropped.append(_UNSUPPORTED)
    return Finds(rules, dropped)


def _may_replace(restatement: str, sentence: Sentence) -> bool:
    """Otherwise the rule is kept in the document's own words, with all that they depend on."""
    is_new = gist(restatement) != gist(sentence.text)
    return is_new and not sentence.has_exception and loses_nothing(restatement, sentence.whole)


def _around(sentence: Sentence, passage: list[Sentence]) -> str:
    """The sentence between its neighbours, which may say what "it" is or make an exception."""
    place = passage.index(sentence)
    return " ".join(neighbour.text for neighbour in passage[max(place - 1, 0) : place + 2])
