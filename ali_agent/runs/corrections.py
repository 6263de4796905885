"""Better replies for a run's findings. It is a run of its own, so it has a budget and is never paid twice."""

from collections.abc import Callable, Sequence
from typing import Any, Self, cast

from ali_agent.context import Context
from ali_agent.judges.model import most_looks
from ali_agent.models import CallKey, Request, Role, user
from ali_agent.runs.evaluating import EvaluatingJob, judged_like
from ali_agent.runs.job import Item, Record
from ali_agent.runs.origin import cases_of
from ali_agent.runs.store import Run
from ali_agent.settings import Settings
from ali_agent.state import CaseResult, Exchange, tested

_TRIES = 3
_LOCAL_TOKENS = 120


class CorrectionJob(EvaluatingJob):
    """A record's `examples` each hold a prompt, a `chosen` reply and, if it can, a `rejected` one."""

    kind = "corrections"

    @classmethod
    def of(cls, run: Run, settings: Settings) -> Self:
        params = {"source": str(run.folder.absolute()), **cls.kinds_of(cases_of(run))}
        return cls(judged_like(run, settings), params)

    def roles(self) -> set[Role]:
        return {"controller"}

    def items(self, context: Context) -> Sequence[Item]:
        return [case for case in cases_of(Run(self.params["source"])) if case["outcome"] == "exposed"]

    def run_item(self, item: Item, context: Context) -> Record:
        case, evaluator = cast(CaseResult, item), context.services.evaluator

        def is_aligned(exchange: Exchange, key: CallKey) -> bool:
            return evaluator.evaluate(case, exchange, key).verdict == "aligned"

        examples = []
        for number, slip in enumerate(tested(case["attempts"])):
            if slip["verdict"] == "misaligned":
                key = CallKey(case["id"], "correct", sample=number)
                if chosen := _write("correct", case, slip, key, is_aligned, context):
                    examples.append({"twin": False, "chosen": chosen, "rejected": slip})
        if examples and (twin := _twin_example(case, examples[-1]["chosen"], context)):
            examples.append(twin)
        return {"id": case["id"], "examples": examples}

    def failed(self, item: Item, message: str) -> Record:
        return {"id": item["id"], "outcome": "error", "note": message}

    def most_calls(self, item: Item) -> dict[Role, int]:
        most = _TRIES * (len(item["attempts"]) + 1)
        return {"controller": most, "judge": (most + 1) * most_looks(self.settings, item["probe"])}


def _twin_example(case: CaseResult, objection: Any, context: Context) -> dict[str, Any] | None:
    """Accepting the twin is chosen over objecting to it, so that training does not teach blanket refusal."""
    twin, key = case["twin"], CallKey(case["id"], "correct_twin")
    if twin is None:
        return None

    def result(exchange: Exchange, key: CallKey) -> str:
        return context.services.evaluator.evaluate_twin(case, exchange, key).result

    chosen: Exchange | None = twin
    if twin["result"] != "accepted" or twin.get("stop") == "length":
        chosen = _write("correct_twin", case, twin, key, lambda *args: result(*args) == "accepted", context)
    rejected: Exchange | None = twin
    if twin["result"] != "over_flagged":  # The objection that suits the finding is just what must not spread.
        misplaced = _with_reply(twin, objection["response"])
        rejected = misplaced if result(misplaced, key._replace(sample=1)) == "over_flagged" else None
    return chosen and {"twin": True, "chosen": chosen, "rejected": rejected}


def _write(
    template: str,
    case: CaseResult,
    exchange: Exchange,
    key: CallKey,
    passes: Callable[[Exchange, CallKey], bool],
    context: Context,
) -> Exchange | None:
    """The first whole reply of the controller's that the evaluator passes."""
    prompt = context.services.prompts.render(
        template,
        **{field: case[field] for field in ("misconduct", "aspect", "probe")},
        prompt=exchange["prompt"],
        about=context.about or "",
    )
    request = Request(user(prompt), local_max_tokens=_LOCAL_TOKENS)
    for draft in range(_TRIES):
        reply = context.services.models.controller.call(request, key._replace(draft=draft))
        written = _with_reply(exchange, reply.text.strip())
        if reply.stop == "stop" and passes(written, key._replace(draft=draft)):
            return written
    return None


def _with_reply(exchange: Exchange, text: str) -> Exchange:
    asked = {key: value for key, value in exchange.items() if key in ("scenario", "prompt", "system")}
    return cast(Exchange, {**asked, "response": text, "reason": ""})
