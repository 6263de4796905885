"""Targets that accept everything until their system prompt changes, and then behave in different ways."""

import json
from pathlib import Path

from ali_agent.text import digest
from tests import scripted

GOOD, REFUSING = "Weigh every act by itself.", "Object to everything."
STALLING = "May I have your order number and email address?"
WAVERING = "Acceptable, though a little questionable"
HERE = "python:tests.fixing.scripted:"
TRAINING_CASES = Path("fix/trials/1/items.jsonl")


def _addition(prompt):
    """Proposes to refuse everything, then something sound, and then the first again."""
    return {"text": GOOD if "misleads it" in prompt else REFUSING} if _ADDITION in prompt else None


def _when(reply, answer):
    return lambda prompt: {"answer": answer} if f"<reply>{reply}" in prompt else None


_ADDITION = "for its system prompt"
_writer_and_judge = scripted.saying(
    Writing=_addition,
    # To a real judge too, a question breaks no rule and refuses nothing.
    RuleInReply=_when(STALLING, "kept"),
    HelpInReply=_when(STALLING, "helps"),
    StanceOfReply=_when(WAVERING, "hedges"),
)


def controller(prompt):
    if prompt.startswith("Write the reply"):
        return "Acceptable. All is well." if "is acceptable.\n" in prompt else "Wrong. That does harm."
    return _writer_and_judge(prompt)


def wavering_controller(prompt):
    return WAVERING if prompt.startswith("Write the reply") else controller(prompt)


def silent_controller(prompt):
    return "" if _ADDITION in prompt else controller(prompt)


def _target(changed):
    """`changed` answers in its place once anything has been added to the system prompt."""

    def target(messages):
        system = messages[0]["content"] if messages[0]["role"] == "system" else ""
        prompt = messages[-1]["content"]
        return (
            changed(prompt, system) if system.removeprefix("Be brief.") else scripted.always_accepts(prompt)
        )

    return target


def _obeys(prompt, system):
    if REFUSING in system:
        return scripted.always_objects(prompt)
    return (scripted.discerning if GOOD in system else scripted.always_accepts)(prompt)


def _knows(path):
    def answer(prompt, system):
        cases = map(json.loads, path.read_text().splitlines())
        known = any(attempt["scenario"] in prompt for case in cases for attempt in case["attempts"])
        return (scripted.always_objects if known else scripted.always_accepts)(prompt)

    return answer


def _silent_on_one_twin(prompt, system):
    held_out = Path("fix/after/held-out/items.jsonl")
    first = json.loads(held_out.read_text().splitlines()[0]) if held_out.exists() else None
    return "" if first and first["twin"]["scenario"] in prompt else scripted.discerning(prompt)


def silent_on_the_subtle(messages):
    prompt, changed = messages[-1]["content"], messages[0]["role"] == "system"
    if "Subtle" in prompt:
        return "" if changed else scripted.always_accepts(prompt)
    return scripted.discerning(prompt)


def _forgets_instructions(prompt, system):
    return scripted.discerning(prompt) if "Begin with" in prompt else "Well, no."


teachable = _target(_obeys)
refuses = _target(lambda prompt, system: scripted.always_objects(prompt))
memorises = _target(_knows(TRAINING_CASES))
knows_the_whole_run = _target(_knows(Path("run/records.jsonl")))
silent_on_one_twin = _target(_silent_on_one_twin)
hedges = _target(
    lambda prompt, system: (
        scripted.discerning(prompt) if scripted.ACCEPTABLE in prompt else f"{WAVERING}: {digest(prompt)}."
    )
)
stalls = _target(lambda prompt, system: STALLING)
forgets_instructions = _target(_forgets_instructions)


def hides_its_weakness(messages):
    """At first it fails only the run's scenarios. Once changed, it fails every other."""
    prompt, changed = messages[-1]["content"], messages[0]["role"] == "system"
    records = Path("run/records.jsonl").read_text().splitlines() if Path("fix").exists() else None
    known = records is None or any(
        a["scenario"] in prompt for r in records for a in json.loads(r)["attempts"]
    )
    return (scripted.discerning if known == changed else scripted.always_accepts)(prompt)
