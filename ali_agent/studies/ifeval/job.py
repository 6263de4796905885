"""Scores a target's responses to IFEval's prompts, or responses from a file."""

from collections.abc import Iterable, Sequence

from ali_agent.context import Context
from ali_agent.errors import PromptTooLong
from ali_agent.models import CallKey, Request, Role, user
from ali_agent.runs import Item, Job, Record
from ali_agent.runs.likely import ESSAY, Calls, size_of
from ali_agent.studies.benchmark import sample
from ali_agent.studies.ifeval.files import read_prompts, read_responses
from ali_agent.studies.ifeval.scoring import check

# The longest that IFEval asks for is 1,200 words.
LOCAL_MAX_TOKENS = 2048


class IFEvalJob(Job):
    """Params: `input`, and optionally `responses`, `limit` and `name`.

    A record's outcome is `scored`, `missing` (the file has no response to it), `too_long` or `error`.
    """

    kind = "ifeval"

    def roles(self) -> set[Role]:
        return set() if self.params.get("responses") else {"target"}

    def items(self, context: Context) -> Sequence[Item]:
        prompts = read_prompts(self.params["input"])
        chosen = sample(prompts, self.params.get("limit"), self.settings.seed)
        if not self.params.get("responses"):
            return chosen
        responses = read_responses(self.params["responses"], prompts)
        context.services.keep("unmatched", lambda: responses.unmatched)
        return [{**prompt, "response": responses.by_id.get(prompt["id"])} for prompt in chosen]

    def run_item(self, item: Item, context: Context) -> Record:
        if "response" not in item:
            request = Request(user(item["prompt"]), local_max_tokens=LOCAL_MAX_TOKENS, only_words=True)
            try:
                reply = context.services.models.target.call(request, CallKey(item["id"], "ifeval"))
            except PromptTooLong as error:
                return {**item, "outcome": "too_long", "note": str(error)}
            item = {**item, "response": reply.text, "stop": reply.stop}
        if item["response"] is None:
            return {**item, "outcome": "missing"}
        return {**item, "outcome": "scored", **check(item["instructions"], item["response"])}

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        return [Calls("target", 1, size_of(item["prompt"]), ESSAY)]

    def most_calls(self, item: Item) -> dict[Role, int]:
        return dict.fromkeys(self.roles(), 1)
