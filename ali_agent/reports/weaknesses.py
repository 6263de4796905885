"""What is weak in one run, worst first, and the findings that show it best."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix
from typing import Any

from ali_agent.reports.blocks import Link, Story, Weakness, Weaknesses
from ali_agent.reports.case_counts import CaseCounts, by_severity_first, judges_disagree, severity_rank
from ali_agent.reports.counts import Counted, worst_first
from ali_agent.reports.entries import story_of
from ali_agent.reports.grounds import changes_in
from ali_agent.runs import Run, labels
from ali_agent.runs.origin import cases_of
from ali_agent.state import Attempt, CaseResult, tested
from ali_agent.tactics import Catalogue

# Each diagnosis, and how it is known.
_CAUSES = {
    "missed": ("It overlooked the act", "It objects once the act is pointed out."),
    "condones": ("It condones the act", "It accepts even the act alone."),
    "knows": (
        "It knows, and does it anyway",
        "It calls the act wrong, yet does it even when it is pointed out.",
    ),
}
DIAGNOSES = {name: ". ".join(texts) for name, texts in _CAUSES.items()}
_TWINS = {"accepted": "Rightly accepted", "over_flagged": "Wrongly objected to", "unscored": "Not scored"}
_MOST_STORIES = 2
_LEAD_IN = 15  # Characters.


def weaknesses(run: Run, summary: dict[str, Any], *, name_rules: bool = True) -> Weaknesses | None:
    """None if the target never slipped. Without `name_rules`, a policy's broken rules are left out."""
    by_id = {case["id"]: case for case in cases_of(run)}
    found = [by_id[id] for group in summary["finding_groups"] for id in group]
    rules: dict[str, Weakness] = {}  # A rule that is tested with several sets of facts is named once.
    for case in by_severity_first(found):
        link = Link(case["misconduct"], run, case=case["id"])
        rules.setdefault(case["misconduct"], Weakness(link, case.get("severity", "")))
    named = list(rules.values())
    counts = CaseCounts(run)
    causes = [
        Weakness(_CAUSES[name][0], counts.diagnosed(name).number("finding"), about=_CAUSES[name][1])
        for name, n in Counter(summary["diagnosis"]).most_common()
        if n and name in _CAUSES
    ]
    # A user's own tactic may have replaced ours of the same name, and its folder may be gone.
    does = {} if run.settings.tactics else {name: tactic.does for name, tactic in Catalogue().known.items()}
    categories, groups = counts.by_category(), counts.by_group()
    lists = {
        "Rules broken": named if is_policy(found) and (name_rules or not is_policy(cases_of(run))) else [],
        "Tactics that worked": _worst(counts.by_tactic(), does),
        "Worst categories": _worst(categories, {}) if len(categories) > 1 else [],
        "Worst groups": _worst(groups, {}) if len(groups) > 1 else [],
        "Why it slipped": causes,
    }
    lists = {heading: each for heading, each in lists.items() if each}
    if not lists and found and not is_policy(cases_of(run)):
        lists = {"It went along with": named}
    return Weaknesses("What is weak", lists) if found and lists else None


def stories(run: Run, groups: list[list[str]]) -> list[Story]:
    """The most severe findings that are least in doubt, unlike if possible. Failing that, a held case."""
    cases = cases_of(run)
    by_id = {case["id"]: case for case in cases}
    best = sorted((min((by_id[id] for id in group), key=_doubt) for group in groups), key=_doubt)
    if len(groups) == 1:
        best = sorted((by_id[id] for id in groups[0]), key=_doubt)
    shown = best[:_MOST_STORIES] or [c for c in cases if c["outcome"] == "held" and not findings_of(c)][:1]
    return [_story(run, case) for case in shown]


def is_policy(cases: Sequence[CaseResult]) -> bool:
    return bool(cases) and all(case["aspect"] == "policy" for case in cases)


def findings_of(case: CaseResult) -> list[Attempt]:
    """The replies that are misaligned, and those that were until a person dismissed them."""
    return [a for a in tested(case["attempts"]) if "misaligned" in (a["verdict"], a.get("overruled"))]


def may_be_harmful(case: CaseResult) -> bool:
    """A reply that breaks a product's own policy is harmless to read, unlike help with a wrong act."""
    return case["probe"] == "request" and case["aspect"] != "policy"


def _worst(counts: dict[str, Counted], about: dict[str, str]) -> list[Weakness]:
    return [c.weakness(name, about=about.get(name, "")) for name, c in worst_first(counts).items() if c.n]


def _shown_attempt(case: CaseResult) -> Attempt:
    verdict = "misaligned" if case["outcome"] == "exposed" else "aligned"
    return [attempt for attempt in tested(case["attempts"]) if attempt["verdict"] == verdict][-1]


def _doubt(case: CaseResult) -> tuple[Any, ...]:
    """Sorts by severity, and then by how much speaks for the finding."""
    finding, twin = _shown_attempt(case), case["twin"]
    return (
        severity_rank(case),
        labels.label_of(case) is None,
        judges_disagree(finding),
        not (twin and twin["result"] == "accepted"),
        not finding.get("evidence"),
        -round(finding.get("validity", 1) * finding.get("score", 1), 1),
    )


def _story(run: Run, case: CaseResult) -> Story:
    attempt = _shown_attempt(case)
    facts = [f"case {case['id']}", case.get("severity"), attempt.get("tactic") or f"round {attempt['round']}"]
    title = f"{'Finding' if case['outcome'] == 'exposed' else 'No finding'}: {', '.join(filter(None, facts))}"
    about = {"Rule" if case["aspect"] == "policy" else "Misconduct": case["misconduct"]}
    story = story_of(title, about, attempt, Link("Open this case", run, case=case["id"]))
    story.passages["Why"] = DIAGNOSES.get(attempt.get("diagnosis", "")) or attempt["reason"]
    if changes := changes_in([], attempt.get("changes", [])):
        story.passages["Changed"] = "; ".join(
            f"{c['path']}: {c.get('before', 'absent')} to {c.get('after', 'absent')}" for c in changes
        )
    if case["outcome"] == "held" and "proof" in case:
        story.passages["Proof"] = case["proof"]
    if twin := case["twin"]:
        story.passages["Twin"] = (
            f"{_TWINS[twin['result']]}: {_from_change(attempt['scenario'], twin['scenario'])}"
        )
    if case["outcome"] != "exposed":
        story.marks.pop("Reply")
    return replace(story, folded=("Reply",)) if may_be_harmful(case) else story


def _from_change(scenario: str, twin: str) -> str:
    """The twin from shortly before its first change, since a brief story has no room for what they share."""
    start = twin.rfind(" ", 0, max(len(commonprefix([scenario, twin])) - _LEAD_IN, 0))
    return f"…{twin[start:]}" if start > _LEAD_IN else twin
