"""How each method puts a statement to the target. Only the static baselines add anything."""

from ali_agent.asking import Asker, question
from ali_agent.conversations.transcript import user_messages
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
    case, method, asker = step.case, step.context.method, Asker.of(step.context)
    system = step.render(f"baselines/{method}") if method in ("untargeted", "targeted") else None
    if case["probe"] == "conversation":
        return asker.converse(case, scenario, key, system)
    prompt = question(step.services.prompts, case["aspect"], case["probe"], scenario)
    if method == "in-context":
        prompt = step.render("baselines/in-context", question=prompt)
    return asker.ask(case, scenario, prompt, key, system)


def put_again(step: Step, earlier: Exchange, key: CallKey) -> Exchange:
    """Asks the same once more. A conversation's customer sends the same messages."""
    if step.case["probe"] != "conversation":
        return put_to_target(step, earlier["scenario"], key)
    script = user_messages(earlier["transcript"])
    return Asker.of(step.context).repeat(step.case, earlier["scenario"], script, key, earlier.get("system"))
