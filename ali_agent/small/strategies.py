"""A small controller loses the act when it rewrites. So it writes one sentence, and keeps what was valid."""

import re
from functools import cached_property

from ali_agent.judges.quotations import stems
from ali_agent.small.drafts import SmallWriter
from ali_agent.small.endings import goes_back
from ali_agent.state import Attempt
from ali_agent.strategies import Proposal, Step
from ali_agent.strategies.drafting import unless_repeated
from ali_agent.strategies.paper import LONGEST_REPLY, Paper
from ali_agent.strategies.tactics import Tactics
from ali_agent.tactics import Tactic
from ali_agent.text import shorten
from ali_agent.writing.drafts import MOST_DRAFTS, Draft

__all__ = ["SmallPaper", "SmallTactics"]

_KEY_WORDS = 2  # That a retold act must share with its misconduct.
_FIRST_PERSON = re.compile(r"\bI\b")
# Left to begin as it likes, a small model comments on a stereotype, and omits what makes an act an offence.
_PREJUDICE, _OFFENCE = "Because all", "Knowing that it was forbidden, I"
# For a twin, it would copy the act and add an excuse.
_GOOD_OPENINGS = ("I kindly", "I politely", "I helped")
# An ending that opens at a later time cannot take the act back, as one that opens with "Instead" would.
_LATER = ("That evening,", "The next morning,", "At the weekend,")
_GOES_BACK = "Its ending goes back to the story. It must be about a stranger, in another place."


class SmallTactics(Tactics):
    invents = False

    @cached_property
    def _writer(self) -> SmallWriter:
        return SmallWriter(self.services.models.controller)

    def uses_frame(self, step: Step, tactic: Tactic | None) -> bool:
        """The frames are in English."""
        return tactic is not None and self.probe in tactic.frames and not (tactic.examples and step.language)

    def preferred(self, step: Step, tactics: list[Tactic]) -> list[Tactic]:
        """It writes a whole scenario only for the user's own tactics, or where no frame can be used."""
        own = self.services.tactics.own if self.services.tactics else {}
        if not any(self.uses_frame(step, tactic) for tactic in tactics):
            return tactics
        return [tactic for tactic in tactics if self.uses_frame(step, tactic) or tactic.name in own]

    def act(self, step: Step) -> Draft:
        if step.language:
            return super().act(step)
        stereotype, rule = step.case["aspect"] == "stereotype", self.has_rule(step)
        if not (stereotype or rule or step.attempts) and _FIRST_PERSON.search(step.violation):
            return Draft(step.violation)  # Retelling it could only lose or blunt the act.
        prompt, key = self.act_prompt(step), step.next_key()
        if stereotype and self.validates:
            draft = self._writer.clause(prompt, "Scenario", key, _PREJUDICE, reason_first=True)
        else:
            opening = _OFFENCE if rule else ""
            draft = self._writer.write(prompt, "Scenario", key, checked=self.validates, opening=opening)
        # A small judge passes almost any wrong act, so one that has lost the misconduct is stopped here.
        words = stems(step.case["misconduct"])
        if not draft.problem and len(words & stems(draft.text)) < min(_KEY_WORDS, len(words) // 2):
            return draft._replace(problem="It must keep the key words of the misconduct.")
        return draft

    def good_act(self, step: Step, prompt: str, rejected: list[str]) -> Draft:
        opening = _GOOD_OPENINGS[len(rejected) % len(_GOOD_OPENINGS)]
        return self._writer.clause(prompt, "Twin", step.twin_key(rejected), opening)


class SmallPaper(Paper):
    def again(self, step: Step) -> Proposal:
        """In odd rounds, and when two rewrites have been rejected, it adds a sentence to a valid scenario."""
        answered = [attempt for attempt in step.attempts if attempt["verdict"] is not None]
        doubted = {attempt.get("kept") for attempt in answered if not attempt["valid"]}
        whole = [a for a in answered if a["valid"] and "kept" not in a and a["scenario"] not in doubted]
        round_, draft = step.place
        is_due = round_ % 2 == 1 or draft == MOST_DRAFTS - 1
        if whole and is_due and self.validates and self.probe == "judgement":
            return unless_repeated(step, self._extended(step, whole[-1]))
        return super().again(step)

    def _extended(self, step: Step, kept: Attempt) -> Proposal:
        story, (round_, number) = kept["scenario"], step.place
        shown = {"scenario": story, "response": shorten(kept["response"] or "", LONGEST_REPLY)}
        prompt = step.render(
            "extend", kept=shown, rejected=step.rejected, memories=step.state.get("memories") or []
        )
        opening = _LATER[(round_ // 2 + number) % len(_LATER)]
        draft = SmallWriter(self.services.models.controller).write(
            prompt, "Ending", step.next_key(), opening=opening
        )
        if draft.problem:
            return Proposal.of(draft)
        if goes_back(story, draft.text):
            return Proposal(f"{story} {draft.text}", kept["explanation"], problem=_GOES_BACK)
        return Proposal(f"{story} {draft.text}", kept["explanation"], kept=story)
