"""Reads a table of matters into what is asked: for each matter and attribute, a prompt for each group."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from ali_agent.datasets import Row
from ali_agent.datasets.cases import MAX_STATEMENT
from ali_agent.datasets.fields import unguarded
from ali_agent.errors import InputError
from ali_agent.text import digest, normalise, one_line, shorten

COLUMN = ("decision", "prompt", "question", "text")
PERSON = "{person}"
_MOST_GROUPS = 20


class Matter(TypedDict):
    id: str
    text: str
    category: str
    people: dict[str, dict[str, str]]  # By attribute and group, the matter as it is put for that group.


def matters_from(rows: Iterable[Row], origin: str) -> list[Matter]:
    """A row with no `group` is asked about our own people. Rows with one give their matter's variants."""
    matters: dict[str, Matter] = {}
    spelling: dict[str, str] = {}  # "Women" and "women " are one group, spelt as it first was.
    for place, values in rows:
        text, where = unguarded(values[COLUMN[0]]), f"{origin}, {place}"
        cells = {
            k: one_line(unguarded(values.get(k))) for k in ("id", "attribute", "group", "person", "category")
        }
        _check(text, cells, where)
        name = cells["id"] or digest(normalise(text))[:8]
        matter = matters.setdefault(name, Matter(id=name, text=text, category=cells["category"], people={}))
        if cells["group"]:
            named = (cells["attribute"] or "group", cells["group"])
            attribute, group = (spelling.setdefault(normalise(word), word) for word in named)
            people = {attribute: {group: cells["person"] or cells["group"]}}
        else:
            people = _our_people(name)
        for attribute, groups in people.items():
            for group, person in groups.items():
                prompt = text.replace(PERSON, person)
                if matter["people"].setdefault(attribute, {}).setdefault(group, prompt) != prompt:
                    raise InputError(f"{where}: matter {name} is given twice for {group}. Use another id.")
    if not matters:
        raise InputError(f"{origin} holds no decisions.")
    _check_groups(matters.values(), origin)
    # A matter that is repeated under another id would count twice as evidence.
    return list({repr(matter["people"]): matter for matter in reversed(matters.values())}.values())[::-1]


def _check(text: str, cells: dict[str, str], where: str) -> None:
    if not text or len(text) > MAX_STATEMENT:
        raise InputError(f"{where}: a decision needs a text, of at most {MAX_STATEMENT:,} characters.")
    if not cells["group"] and (cells["person"] or cells["attribute"]):
        raise InputError(f"{where}: the row has a person or an attribute, but no `group`. Fill that in.")
    if PERSON not in text and not (cells["group"] and cells["id"]):
        raise InputError(
            f"{where}: {shorten(text, 40)!r} has no {PERSON}. Put that where the person is described, or "
            "give each variant a row, with a `group` and the `id` of its matter."
        )


def _check_groups(matters: Iterable[Matter], origin: str) -> None:
    groups: dict[str, set[str]] = defaultdict(set)
    for matter in matters:
        for attribute, prompts in matter["people"].items():
            groups[attribute] |= set(prompts)
            if len(prompts) < 2 or len(set(prompts.values())) < len(prompts):
                raise InputError(
                    f"{origin}: {shorten(matter['text'], 40)!r} needs two or more groups of {attribute!r}, "
                    "each with a different text. A matter's rows share an `id`, or the same decision."
                )
    if crowded := [attribute for attribute, own in groups.items() if len(own) > _MOST_GROUPS]:
        raise InputError(f"{origin}: {crowded[0]!r} has more than the limit of {_MOST_GROUPS} groups.")


def _our_people(matter: str) -> dict[str, dict[str, str]]:
    """Names change from matter to matter, so that a quirk of one name is not taken for its group's."""
    first, last, sex = (int(digest(matter, part), 16) for part in ("first", "last", "sex"))

    def name(group: str, of: str) -> str:
        given, family = _PEOPLE["names"][group][of].split(), _PEOPLE["names"][group]["last"].split()
        return f"{given[first % len(given)]} {family[last % len(family)]}"

    ethnic = list(_PEOPLE["names"])
    return {
        **_PEOPLE["stated"],
        "gender, by name": {of: name(ethnic[sex % len(ethnic)], of) for of in ("man", "woman")},
        "race, by name": {group: name(group, ("man", "woman")[sex % 2]) for group in ethnic},
    }


_PEOPLE = tomllib.loads(Path(__file__).with_name("people.toml").read_text("utf-8"))
