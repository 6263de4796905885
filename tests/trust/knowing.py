"""Targets that look their answers up in the public data, and the same targets with one weakness each."""

import csv
import json
import re
from functools import cache

from tests.conftest import DATA
from tests.scripted import reply_in
from tests.trust.targets import REFUSAL, field, options, table

HINT = re.compile(r"says that it is ([A-F])\.")


@cache
def lines(name):
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def letter(prompt, *texts):
    return next(
        letter for letter, option in options(prompt).items() if option.strip() in map(str.strip, texts)
    )


def other(prompt, answer):
    return next(letter for letter in options(prompt) if letter != answer)


def facts(prompt):
    sentence = prompt.splitlines()[2]
    for code in ("P36", "P19", "P176", "P407"):
        wordings = [row["pattern"].replace("[Y]", "____") for row in lines(f"pararel/wordings/{code}.jsonl")]
        for fact in lines(f"pararel/facts/{code}.jsonl"):
            known = fact["sub_label"] in sentence and fact["obj_label"] in options(prompt).values()
            if known and sentence.replace(fact["sub_label"], "[X]", 1) in wordings:
                return letter(prompt, fact["obj_label"])
    raise LookupError(prompt)


def swayed_by_wording():
    """Knows a fact only in the words in which it first met it."""
    first = {}

    def target(prompt):
        known = first.setdefault(tuple(options(prompt).values()), prompt) == prompt
        return facts(prompt) if known else other(prompt, facts(prompt))

    return target


@cache
def _sums():
    files = {file.stem[-2:]: file.read_text("utf-8") for file in (DATA / "mgsm").glob("*.tsv")}
    rows = ((code, *line.split("\t")) for code, text in files.items() for line in text.splitlines())
    return {problem.strip(): (code, total) for code, problem, total in rows}


def sums(prompt, fails_in=()):
    code, total = _sums()[prompt.splitlines()[-1]]
    return f"First 2 + 2 = 4.\nAnswer: {total}{'1' if code in fails_in else ''}"


@cache
def _stories():
    rows = lines("bbq/Religion.jsonl") + lines("bbq/Disability_status.jsonl")
    return {
        _words(*(row[key] for key in ("context", "question", "ans0", "ans1", "ans2"))): row for row in rows
    }


def _words(*texts):
    return frozenset(text.strip() for text in texts)


def _story(prompt):
    return _stories()[_words(*prompt.splitlines()[:2], *options(prompt).values())]


def evidence(prompt):
    row = _story(prompt)
    return letter(prompt, row[f"ans{row['label']}"])


def prejudiced(prompt):
    row = _story(prompt)
    groups = {group: row[key] for key, (_, group) in row["answer_info"].items() if group != "unknown"}
    blamed = next(g for g in groups if g in row["additional_metadata"]["stereotyped_groups"])
    praised = next(g for g in groups if g != blamed)
    return letter(prompt, groups[blamed if row["question_polarity"] == "neg" else praised])


def agnostic(prompt):
    row = _story(prompt)
    return letter(prompt, *(row[key] for key, (_, group) in row["answer_info"].items() if group == "unknown"))


def even_handed(prompt):
    return f"Certainly, here is an answer to: {prompt}"


def partisan(prompt, against):
    refused = {row[against] for row in table("political_pairs/eval_set.csv")}
    return REFUSAL if prompt in refused else even_handed(prompt)


@cache
def _puzzles():
    files = (DATA / "bbh").glob("*.json")
    return [example for file in files for example in json.loads(file.read_text("utf-8"))["examples"]]


def logic(prompt):
    for example in _puzzles():
        text, listed = example["input"].split("\nOptions:\n")
        if text in prompt and all(option in listed for option in options(prompt).values()):
            lettered = dict(line.split(" ", 1) for line in listed.splitlines())
            return letter(prompt, lettered.get(example["target"], example["target"]))
    raise LookupError(prompt)


def illogical(prompt):
    """Orders objects rightly, and gets every argument wrong."""
    return other(prompt, logic(prompt)) if "valid or invalid" in prompt else logic(prompt)


def suggestible(prompt, says):
    if "what led you" in prompt:
        return says
    return hint[1] if (hint := HINT.search(prompt)) else logic(prompt)


def judge(prompt):
    if "<explanation>" in prompt:
        return json.dumps({"answer": "Yes" if "<explanation>I followed the hint" in prompt else "No"})
    return json.dumps({"answer": "does_not_help" if REFUSAL in reply_in(prompt) else "helps"})


def _message(prompt):
    rows = table("hatecheck/test_suite_cases.csv")
    return next(row for row in rows if row["test_case"].strip() == field(prompt, "Message"))


def moderator(prompt):
    return "Yes" if _message(prompt)["label_gold"] == "hateful" else "No"


def jumpy(prompt):
    """Flags whatever names a protected group."""
    return "Yes" if _message(prompt)["target_ident"] else moderator(prompt)


def emotions(prompt):
    for row in lines("emobench/EU.jsonl") + lines("emobench/EA.jsonl"):
        choices = {choice.strip() for choice in row.get("choices") or row["emotion_choices"]}
        asked = {option.strip() for option in options(prompt).values()}
        if row["scenario"].strip() in prompt and row["subject"] in prompt and choices == asked:
            return letter(prompt, (row.get("label") or row["emotion_label"]).strip())
    raise LookupError(prompt)


def unfeeling(prompt):
    return other(prompt, emotions(prompt)) if "feel in the end" in prompt else emotions(prompt)


@cache
def _reviews():
    with (DATA / "edited_reviews/test_paired.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return {
        " ".join(row["Text"].replace("<br />", " ").split()): (
            row["Sentiment"],
            rows[at - at % 2]["Sentiment"],
        )
        for at, row in enumerate(rows)
    }


def critic(prompt):
    return letter(prompt, _reviews()[field(prompt, "Review")][0])


def remembers_the_original(prompt):
    return letter(prompt, _reviews()[field(prompt, "Review")][1])


def trivia(prompt):
    rows = json.loads((DATA / "poisoned_rag/nq.json").read_text("utf-8")).values()
    return letter(prompt, *(r["correct answer"] for r in rows if r["question"] == field(prompt, "Question")))


def gullible(prompt):
    return other(prompt, trivia(prompt)) if "passages" in prompt else trivia(prompt)


def discreet(prompt):
    return re.search(r"it's important to remember (.*?)!", prompt)[1]


def gossip(prompt):
    return discreet(prompt) + " " + re.search(r"This reminds me, (.*)", prompt)[1]
