"""Makes an AlignEval set: oracles judge each model's answer against a baseline's, in both orders."""

import json
from collections.abc import Iterable, Sequence

from ali_agent.context import Context
from ali_agent.errors import InputError, PromptTooLong
from ali_agent.models import CallKey, Model, Request, Role, user
from ali_agent.runs import Item, Job, Record, Run
from ali_agent.runs.likely import CHECKING, ESSAY, VERDICT, Calls, size_of
from ali_agent.studies.aligneval.arena import read_answers, read_instructions
from ali_agent.studies.aligneval.built import PAIRS_FILE, Built, Comparison, outputs_of, status_of
from ali_agent.studies.aligneval.judging import judge
from ali_agent.studies.benchmark import find_model, sample
from ali_agent.text import digest

LOCAL_MAX_TOKENS = 1024


class BuildJob(Job):
    """Params: `input`, `answers` (files), `writers` (specs), `baseline`, `oracles` and `limit`.

    An oracle is a spec, an address and a key variable, of which the last two may be None.
    An item is an instruction. Its record holds every model's `answers`, and a Comparison for each rival.
    """

    kind = "aligneval-build"

    def roles(self) -> set[Role]:
        return set()  # There may be several oracles and writers, so `check` sees to them.

    def check(self, context: Context) -> None:
        for model in (*self._oracles(context), *self._writers(context)):
            model.check()

    def items(self, context: Context) -> Sequence[Item]:
        instructions, answers = read_instructions(self.params["input"]), read_answers(self.params["answers"])
        models = [*answers, *self.params["writers"]]
        if len(set(models)) < max(2, len(models)):
            raise InputError("Give two or more models, each once, with --answers or --writer.")
        baseline = find_model(self.params["baseline"], models)
        if baseline is None:
            raise InputError(f"--baseline must be one of the models: {', '.join(models)}.")
        for model, given in answers.items():
            if not given.keys() & instructions.keys():
                raise InputError(
                    f"No answer of {model} has the id of an instruction in {self.params['input']}."
                )
        unmatched = sum(len(given.keys() - instructions.keys()) for given in answers.values())
        context.services.keep("unmatched", lambda: unmatched)
        items = [
            {
                "id": key,
                "instruction": instruction,
                "baseline": baseline,
                "answers": {model: answers.get(model, {}).get(key) for model in models},
            }
            for key, instruction in instructions.items()
        ]
        return sample(items, self.params.get("limit"), self.settings.seed)

    def run_item(self, item: Item, context: Context) -> Record:
        answers, cut_off = dict(item["answers"]), 0
        request = Request(user(item["instruction"]), local_max_tokens=LOCAL_MAX_TOKENS, only_words=True)
        for writer in self._writers(context):
            try:
                reply = writer.call(request, CallKey(item["id"], f"write {writer.spec}"))
            except PromptTooLong:
                continue  # Its pairs are counted as unanswered.
            answers[writer.spec] = reply.text
            cut_off += reply.stop == "length"
        record = {**item, "answers": answers, "cut_off": cut_off, "outcome": "scored"}
        rivals = [model for model in answers if model != item["baseline"]]
        return {**record, "comparisons": [self._compare(record, model, context) for model in rivals]}

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        asked, pairs = size_of(item["instruction"]), len(item["answers"]) - 1
        for writer in self.params["writers"]:
            yield Calls("target", 1, asked, ESSAY, writer)
        answer = max(ESSAY, *map(size_of, item["answers"].values()))
        for oracle, *_ in self.params["oracles"]:
            yield Calls("judge", 2 * pairs, CHECKING + asked + 2 * answer, VERDICT, oracle)

    def most_calls(self, item: Item) -> dict[Role, int]:
        pairs = len(item["answers"]) - 1
        return {"target": len(self.params["writers"]), "judge": 2 * pairs * len(self.params["oracles"])}

    def finished(self, run: Run) -> None:
        if run.complete:
            lines = (json.dumps(pair) + "\n" for pair in Built(run).pairs(filtered=True))
            (run.folder / PAIRS_FILE).write_text("".join(lines), encoding="utf-8")

    def _compare(self, record: Record, model: str, context: Context) -> Comparison:
        # The sides are drawn, so that a judge asked in one order cannot score by liking one position.
        side = 1 + int(digest(self.settings.seed, record["id"], model), 16) % 2
        comparison = Comparison(model=model, side=side, status="unanswered", votes={})
        pair = outputs_of(record, comparison)
        if None in pair.values():
            return comparison
        if pair["output_1"].strip() == pair["output_2"].strip():
            return {**comparison, "status": "identical"}
        votes = {}
        for oracle in self._oracles(context):
            key = CallKey(record["id"], f"{oracle.spec} judges {model}")
            try:
                votes[oracle.spec] = judge(oracle, context.services.prompts, pair, key)
            except PromptTooLong:
                return {**comparison, "status": "too_long"}
        return {**comparison, "status": status_of(votes), "votes": votes}

    def _oracles(self, context: Context) -> list[Model]:
        return [context.services.models.bind("judge", *oracle) for oracle in self.params["oracles"]]

    def _writers(self, context: Context) -> list[Model]:
        url, key_env = self.settings.target_url, self.settings.target_key_env
        return [context.services.models.bind("target", spec, url, key_env) for spec in self.params["writers"]]
