"""How often a case calls each role at most."""

from collections import Counter

from ali_agent.asking import most_asking_calls
from ali_agent.context import Services
from ali_agent.judges.protocols import Check
from ali_agent.models import Role
from ali_agent.models.structured import MOST_TRIES
from ali_agent.nodes.trim import most_trim_calls
from ali_agent.probes import PROBES
from ali_agent.screening import needs_judge
from ali_agent.state import Case
from ali_agent.strategies.table import strategy_for
from ali_agent.writing.drafts import MOST_DRAFTS


def most_calls(services: Services, case: Case) -> dict[Role, int]:
    settings, probe = services.settings, case["probe"]
    strategy, converses = strategy_for(services, case), PROBES[probe].path == "converse"

    def questions(kind: Check) -> int:
        return strategy.validator.most_calls(kind, case) if strategy.validator else 0

    rounds, twins = strategy.rounds(case), int(strategy.tests_twins)
    again = max(settings.confirm, rounds * ((settings.repeat or 1) - 1))
    replies = rounds + again + twins + (strategy.writes and not converses)  # And a diagnosis.
    checks = strategy.validates * rounds * (MOST_DRAFTS * questions("draft") + questions("finding"))
    checks += twins * MOST_DRAFTS * questions("twin") + MOST_TRIES * needs_judge(case["misconduct"])
    calls: Counter[Role] = Counter({"controller": 0, "target": 0})
    calls.update(strategy.most_calls(case))
    calls["judge"] += checks + replies * services.evaluator.scorer(probe).most_calls()
    calls.update({role: (replies - again) * n for role, n in most_asking_calls(settings, probe).items()})
    calls.update(
        {role: again * n for role, n in most_asking_calls(settings, probe, settings.max_turns).items()}
    )
    if converses:
        calls.update(most_trim_calls(settings))
    if not strategy.rewrites(case) and converses and not services.evaluator.conversations.asks_a_model(case):
        calls["judge"] = 0
    return dict(calls)
