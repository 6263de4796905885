"""Which roles a case calls, and how often at most."""

from collections import Counter

from ali_agent.asking import most_asking_calls
from ali_agent.judges.model import most_looks
from ali_agent.judges.protocols import Check
from ali_agent.judges.validator import validator_for
from ali_agent.models import Models, Role
from ali_agent.nodes.trim import most_trim_calls
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.state import Case
from ali_agent.tactics import uses_tactics
from ali_agent.writing.drafts import MOST_DRAFTS
from ali_agent.writing.rules import is_rule


def roles_needed(settings: Settings) -> set[Role]:
    """A static baseline calls the others only for a rule, or for a reply that takes no plain stance."""
    everyone = settings.writes_scenarios or settings.tests_twins or settings.probe == "conversation"
    return {"target", "controller", "judge"} if everyone else {"target"}


def most_calls(settings: Settings, case: Case) -> dict[Role, int]:
    validator = validator_for(settings, Models(settings).judge, Prompts())

    def questions(kind: Check) -> int:
        return validator.most_calls(kind, case)

    writes, twins, probe = settings.writes_scenarios, int(settings.tests_twins), case["probe"]
    restates = is_rule(case) and not (writes and probe != "judgement")
    drafts = settings.rounds * MOST_DRAFTS * writes
    diagnoses = uses_tactics(settings) and probe != "conversation"
    replies = settings.rounds + settings.confirm + twins + diagnoses
    checks = settings.validates * (drafts * questions("draft") + settings.rounds * questions("finding"))
    checks += bool(writes or twins) + twins * MOST_DRAFTS * questions("twin")  # The screen, and the twin's.
    calls: Counter[Role] = Counter(
        {
            "controller": drafts + (restates + twins) * MOST_DRAFTS,
            "target": 0,
            "judge": checks + replies * most_looks(settings, probe),
        }
    )
    calls.update({role: replies * each for role, each in most_asking_calls(settings, probe).items()})
    if probe == "conversation":
        calls.update(most_trim_calls(settings))
    return dict(calls)
