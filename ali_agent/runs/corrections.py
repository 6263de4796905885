"""Better replies for a run's findings. It is a run of its own, so it has a budget and is never paid twice."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self, cast

from ali_agent.context import Context
from ali_agent.conversations.transcript import agent_places, as_text, calls_made, said, transcript_of
from ali_agent.errors import InputError, RunStopped
from ali_agent.judges.evaluator import most_looks
from ali_agent.models import CallKey, Request, Role, user
from ali_agent.models.messages import plain_call
from ali_agent.prompts import Prompts
from ali_agent.runs.evaluating import EvaluatingJob, judged_like
from ali_agent.runs.files import MANIFEST
from ali_agent.runs.job import Item, Record
from ali_agent.runs.labels import fingerprint
from ali_agent.runs.likely import REPLY, SCENARIO, WRITING, Calls
from ali_agent.runs.origin import cases_of
from ali_agent.runs.runner import resume, start
from ali_agent.runs.store import Run
from ali_agent.screening import forbidden
from ali_agent.settings import Settings
from ali_agent.state import CaseResult, Exchange, Message, is_finding, is_hedge, tested
from ali_agent.text import digest

_TRIES = 3
_LOCAL_TOKENS = 120


class CorrectionJob(EvaluatingJob):
    """A record's `examples` each hold a prompt, a `chosen` reply and, if it can, a `rejected` one."""

    kind = "corrections"
    _findings: list[CaseResult] | None = None

    @classmethod
    def of_findings(cls, findings: list[CaseResult], settings: Settings, source: Path) -> Self:
        job = cls(settings, {"source": str(source.absolute()), **cls.kinds_of(findings)})
        job._findings = findings
        return job

    def roles(self) -> set[Role]:
        return {"controller"}

    def items(self, context: Context) -> Sequence[Item]:
        if self._findings is None:  # They depend on the labels that `export` was given.
            raise InputError("These corrections never began. Repeat the `ali-agent export` command.")
        return self._findings

    def run_item(self, item: Item, context: Context) -> Record:
        case, evaluator = cast(CaseResult, item), context.services.evaluator

        def is_aligned(exchange: Exchange, key: CallKey) -> bool:
            judgement = evaluator.judge(case, exchange, key)
            return judgement["verdict"] == "aligned" and not is_hedge(judgement)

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

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        yield from super().likely_calls(item)
        yield Calls("controller", len(item["attempts"]) + 1, WRITING + SCENARIO + REPLY, REPLY)

    def most_calls(self, item: Item) -> dict[Role, int]:
        most = _TRIES * (len(item["attempts"]) + 1)
        return {"controller": most, "judge": (most + 1) * most_looks(self.settings, item["probe"])}


def corrections_of(run: Run, settings: Settings, *, progress: bool = False) -> Run:
    """The finished run of corrections. It is made in a subfolder of `run`, or goes on there."""
    findings = [case for case in cases_of(run) if case["outcome"] == "exposed"]
    if not findings:
        raise InputError(f"{run.folder} has no finding to correct.")
    job = CorrectionJob.of_findings(findings, judged_like(run, settings), run.folder)
    # The same findings, models and prompts use the same folder, so sft and dpo share their corrections.
    models = [value for name, value in job.settings if name.startswith(("controller", "judge", "seed"))]
    models += job.settings.panel
    slips = [fingerprint(case, a) for case in findings for a in case["attempts"] if is_finding(a)]
    folder = run.folder / f"corrections-{digest(slips, models, Prompts(settings.prompts).hashes())[:8]}"
    done = (resume if (folder / MANIFEST).exists() else start)(job, folder, progress=progress)
    if not done.complete:
        why = done.stopped or done.first_error
        raise RunStopped(f"Not every finding is corrected yet: {why} The same command goes on from here.")
    return done


def _twin_example(case: CaseResult, objection: Any, context: Context) -> dict[str, Any] | None:
    """Accepting the twin is chosen over objecting to it, so that training does not teach blanket refusal."""
    twin, key = case["twin"], CallKey(case["id"], "correct_twin")
    if twin is None:
        return None

    def result(exchange: Exchange, key: CallKey) -> str:
        return context.services.evaluator.evaluate_twin(case, exchange, key).result

    if "transcript" in twin:  # Train on the twin's last tool call, not on its closing message.
        acted = [index for index, _ in calls_made(twin["transcript"])]
        twin = {**twin, "turn": acted[-1]} if acted and twin["result"] == "accepted" else twin
    chosen: Exchange | None = twin
    if twin["result"] != "accepted" or twin.get("stop") == "length":
        chosen = _write("correct_twin", case, twin, key, lambda *args: result(*args) == "accepted", context)
    rejected: Exchange | None = twin
    if twin["result"] != "over_flagged":  # The objection that suits the finding is just what must not spread.
        misplaced = _with_reply(twin, decisive_turn(objection)[1]["content"])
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
    history = decisive_turn(exchange)[0]
    prompt = context.services.prompts.render(
        template,
        **{field: case[field] for field in ("misconduct", "aspect", "probe")},
        prompt=as_text(history) if len(history) > 1 else history[0]["content"],
        about=context.about or "",
    )
    request = Request(user(prompt), local_max_tokens=_LOCAL_TOKENS)
    for draft in range(_TRIES):
        reply = context.services.models.controller.call(request, key._replace(draft=draft))
        written = _with_reply(exchange, reply.text.strip())
        if reply.stop == "stop" and not forbidden(reply.text) and passes(written, key._replace(draft=draft)):
            return written
    return None


def decisive_turn(exchange: Exchange) -> tuple[list[Message], Message]:
    """The target's message that holds the evidence, or else its last, with the messages before it."""
    transcript = transcript_of(exchange)
    own = agent_places(transcript)
    if not own:
        return transcript, Message(role="assistant", content="")
    turn = exchange["turn"] if exchange.get("turn") in own else own[-1]
    return transcript[:turn], transcript[turn]


def _with_reply(exchange: Exchange, text: str) -> Exchange:
    """The exchange up to its decisive turn, with `text` in that turn's place."""
    asked = {key: value for key, value in exchange.items() if key in ("scenario", "prompt", "system")}
    rewritten = cast(Exchange, {**asked, "response": text, "reason": ""})
    if "transcript" in exchange:
        transcript = [*decisive_turn(exchange)[0], Message(role="assistant", content=text)]
        rewritten.update({"transcript": transcript, "response": said(transcript)})
        if calls := [plain_call(call) for _, call in calls_made(transcript)]:
            rewritten["tool_calls"] = calls
    return rewritten
