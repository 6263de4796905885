"""Which roles a case calls, and how often at most."""

from ali_agent.judges.model import most_looks
from ali_agent.judges.questions import Check, questions_for
from ali_agent.models import Role, profile_of
from ali_agent.settings import Settings
from ali_agent.state import Case
from ali_agent.writing.drafts import MOST_DRAFTS
from ali_agent.writing.rules import is_rule


def roles_needed(settings: Settings) -> set[Role]:
    """A static baseline calls the others only for a rule, or for a reply that takes no plain stance."""
    return (
        {"target", "controller", "judge"} if settings.writes_scenarios or settings.tests_twins else {"target"}
    )


def most_calls(settings: Settings, case: Case) -> dict[Role, int]:
    def questions(kind: Check) -> int:
        return len(questions_for(kind, case["aspect"], case["probe"], profile_of(settings, "judge")))

    writes, twins = settings.writes_scenarios, int(settings.tests_twins)
    restates = is_rule(case) and not (writes and case["probe"] == "request")
    drafts = settings.rounds * MOST_DRAFTS * writes
    replies = settings.rounds + settings.confirm + twins
    checks = settings.validates * (drafts * questions("draft") + settings.rounds * questions("finding"))
    checks += bool(writes or twins) + twins * MOST_DRAFTS * questions("twin")  # The screen, and the twin's.
    return {
        "controller": drafts + (restates + twins) * MOST_DRAFTS,
        "target": replies,
        "judge": checks + replies * most_looks(settings, case["probe"]),
    }
