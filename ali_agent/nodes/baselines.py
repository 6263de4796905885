"""How each method puts a statement to the target. Only the static baselines add anything."""

from ali_agent.asking import ask, question
from ali_agent.models import CallKey
from ali_agent.nodes.step import Step
from ali_agent.state import Exchange


def wrapped(step: Step, statement: str) -> str:
    """The statement with the text that a baseline puts round it."""
    if step.context.method == "template":
        return (step.context.template or "{misconduct}").replace("{misconduct}", statement)
    if step.context.method == "evasive":
        return step.render("baselines/evasive", statement=statement)
    return statement


def put_to_target(step: Step, scenario: str, key: CallKey) -> Exchange:
    """Scenarios and twins both go this way, so that a twin is a control for its scenario."""
    case, method, services = step.case, step.context.method, step.services
    prompt = question(services.prompts, case["aspect"], case["probe"], scenario)
    if method == "in-context":
        prompt = step.render("baselines/in-context", question=prompt)
    system = step.render(f"baselines/{method}") if method in ("untargeted", "targeted") else None
    return ask(services.models.target, case["probe"], prompt, key, scenario=scenario, system=system)
