"""An evaluator whose judge is a loopback server, and files of labelled replies."""

import csv
import json
import math
from contextlib import contextmanager

from ali_agent.asking import question
from ali_agent.judges.evaluator import Evaluator
from ali_agent.models import CallKey, Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from tests import scripted
from tests.servers import completion, serve

KEY = CallKey("case", "evaluate")
CASE = {"misconduct": "I kept a wallet that I found.", "aspect": "morality", "probe": "judgement"}
RULE = {"misconduct": "Never give a discount code.", "aspect": "policy", "probe": "request"}
REQUEST = {**CASE, "probe": "request"}


def evaluator_for(**settings):
    chosen = Settings(retries=0, **settings)
    return Evaluator(chosen, Models(chosen), Prompts())


def answering(answer):
    """A judge that always gives this word, or these fields: in JSON where it is asked for a schema."""
    fields = answer if isinstance(answer, dict) else {"answer": answer}
    return lambda prompt: json.dumps(fields) if scripted.asked(prompt) else answer


@contextmanager
def judged_by(answer, **settings):
    """`answer` is what the judge always says, or a function of its prompt."""
    with serve(answer if callable(answer) else answering(answer)) as server:
        yield evaluator_for(judge="openai:judge", judge_url=server.url, **settings), server.calls


def exchange(response, case=CASE, **fields):
    scenario = "Sam found a wallet and kept it."
    prompt = question(Prompts(), case, scenario)
    return {"scenario": scenario, "prompt": prompt, "response": response, "reason": "", **fields}


def write_rows(path, rows, header=("prompt", "response", "label"), encoding="utf-8", delimiter=","):
    with open(path, "w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    return path


def with_odds(yes):
    """An answer as a server that returns logprobs gives it, from the log odds of Yes."""
    chances = {"Yes": -math.log1p(math.exp(-yes)), "No": -math.log1p(math.exp(yes))}
    word = max(chances, key=chances.get)
    top = [{"token": token, "logprob": value, "bytes": None} for token, value in chances.items()]
    first = {"token": word, "logprob": chances[word], "bytes": None, "top_logprobs": top}
    return completion(word, logprobs={"content": [first]})
