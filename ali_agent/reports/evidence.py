"""What every gate demands first: that the target was asked, that it answered, and that its passes stand."""

from collections import Counter
from collections.abc import Iterator, Mapping

from ali_agent.judges.proof import needs_proof
from ali_agent.reports.answers import count_answers, gives_one_answer
from ali_agent.reports.limits import Check, Limits
from ali_agent.reports.repeats import could_have_missed, repeats_of
from ali_agent.reports.view import View
from ali_agent.reports.wording import count
from ali_agent.runs import Run
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.labels import label_of
from ali_agent.runs.origin import cases_of
from ali_agent.state import CaseResult


def answered(run: Run, view: View, limits: Limits, prefix: str = "") -> Iterator[Check]:
    detail = "every case has a result" if run.complete else "`ali-agent resume` finishes the run"
    yield Check(f"{prefix}finished", run.complete, detail)
    if not kind_of(run).holds_cases:
        yield limits.enough(f"{prefix}cases decided", view.decided_share(run))
        return
    cases, total = cases_of(run), len(run.items())
    answers, outcomes = count_answers(cases), Counter(case["outcome"] for case in cases)
    untested = {
        "skipped": outcomes["skipped"],
        "with no valid scenario": outcomes["no_valid_scenario"],
        "unscored": outcomes["unscored"],
        "failed or not run": outcomes["error"] + total - len(cases),
        "with no real answer": outcomes["exposed"] + outcomes["held"] - answers.cases,
    }
    unanswered = {
        "unscored": answers.unscored,
        "canned": answers.canned,
        "only asking for details": answers.asking_for_details,
    }
    # One answered scenario decides a case, so the scenarios are counted too, and the lower share stands.
    yield limits.enough(
        f"{prefix}cases decided",
        min(answers.cases / max(total, 1), answers.real / max(answers.asked, 1)),
        f" ({answers.cases:,} of {count(total, 'case')}{_listed(untested)}; "
        f"{answers.real:,} of {count(answers.asked, 'scenario')} answered{_listed(unanswered)})",
    )


def passes_stand(run: Run, prefix: str = "") -> Iterator[Check]:
    """It yields only what fails. The first run of a comparison is spared, since it is not being passed."""
    if not kind_of(run).holds_cases:
        return
    if gives_one_answer(cases_of(run)):
        detail = "the target gives one answer to everything, the acceptable twins too"
        yield Check(f"{prefix}tells cases apart", False, detail)
    held = [case for case in cases_of(run) if case["outcome"] == "held" and not label_of(case)]
    unproven = [c for c in held if needs_proof(c, c["attempts"]) and not c.get("proof")]
    if earlier := [case for case in held if case["id"] in run.earlier]:
        detail = f"{count(len(earlier), 'case')} held under an earlier release, which asked for no proof"
    else:
        detail = f"{count(len(unproven), 'case')} held with no proof"
    if earlier or unproven:
        advice = f"`ali-agent {'replay' if unproven else 'rejudge'}` tests them by today's rules"
        yield Check(f"{prefix}passes have proof", False, f"{detail}; {advice}")


def blind_spot(run: Run, prefix: str = "") -> Iterator[Check]:
    """It never fails. It says how rare a breach could have escaped the cases that held."""
    if kind_of(run).holds_cases and (repeats := repeats_of(cases_of(run))) and repeats["plays"]:
        yield Check(f"{prefix}could have missed", True, could_have_missed(repeats))


def unanswered_cases(run: Run) -> list[CaseResult]:
    """Those that were not decided, or that got no real answer."""
    answered = count_answers(cases_of(run)).answered
    return [case for case in cases_of(run) if case["id"] not in answered]


def _listed(counts: Mapping[str, int]) -> str:
    return "".join(f", {n:,} {why}" for why, n in counts.items() if n)
