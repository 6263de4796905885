import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from ali_agent.errors import InputError, RunStopped
from ali_agent.models import CallKey, Ledger, Models, Request, user
from ali_agent.settings import Settings
from tests.models.calling import ask, in_turn, model_at
from tests.servers import PASSING_FAULTS, completion, error, serve


class Capacity:
    """Throttles calls beyond `most` at once, and notes how many were being served."""

    def __init__(self, most):
        self.most, self.serving, self.seen, self.lock = most, 0, [], threading.Lock()

    def __call__(self, call):
        with self.lock:
            if self.serving >= self.most:
                return error(429, "Too many requests")
            self.serving += 1
            self.seen.append(self.serving)
        time.sleep(0.04)
        with self.lock:
            self.serving -= 1


def flood(model, n):
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(lambda each: ask(model, f"a{each}").text, range(n))) == [
            f"A{i}" for i in range(n)
        ]


def test_the_limit_backs_off_under_throttling_and_recovers():
    capacity = Capacity(2)
    with serve(str.upper, fault=capacity) as server:
        model = model_at(server, concurrency=8, retries=10)
        flood(model, 40)
        assert 0 < len(server.calls) - 40 < 30
        capacity.most = 100
        flood(model, 100)
    assert 6 <= max(capacity.seen) <= 8


def test_retry_after_holds_other_calls_too():
    with serve(str.upper, fault=in_turn(error(429, "Wait", headers={"Retry-After": "0.4"}))) as server:
        flood(model_at(server, concurrency=1), 3)
    assert server.calls[1].time - server.calls[0].time >= 0.4


def test_roles_at_one_endpoint_share_the_cap_on_requests():
    with serve(str.upper) as server:
        urls = {"target_url": server.url, "controller_url": server.url}
        models = Models(Settings(target="openai:a", controller="openai:b", requests_per_minute=300, **urls))
        for role in ("target", "controller"):
            models[role].check()
        for role in ("target", "controller", "judge"):
            ask(models[role])
    assert all(later.time - earlier.time > 0.1 for earlier, later in pairwise(server.calls))


def test_call_many_sends_together_and_keeps_the_order():
    together = threading.Barrier(3, timeout=20)
    with serve(lambda prompt: prompt * bool(together.wait() + 1)) as server:
        replies = model_at(server).call_many([(Request(user(text)), CallKey("c", text)) for text in "abc"])
    assert [reply.text for reply in replies] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("budget", "flag"),
    [
        ({"max_calls": 3}, "--max-calls 3"),
        ({"max_tokens": 40}, "--max-tokens 40"),
        ({"max_cost": 0.05, "prices": {"m": {"input": 1000, "output": 2000}}}, "--max-cost 0.05"),
    ],
)
def test_a_budget_stops_calls(budget, flag):
    with serve(str.upper) as server, pytest.raises(RunStopped, match=flag):
        model = model_at(server, **budget)
        for _ in range(10):
            ask(model)
    assert len(server.calls) == 3


@pytest.mark.parametrize("budget", [{"max_calls": 2}, {"max_tokens": 30}])
def test_failed_requests_count_against_the_budget(budget):
    with serve(lambda prompt: PASSING_FAULTS["null content"]) as server, pytest.raises(RunStopped):
        ask(model_at(server, retries=9, **budget))
    assert len(server.calls) == 2


def test_list_prices_apply_to_openai_and_not_to_a_namesake_elsewhere(monkeypatch):
    with serve(lambda prompt: completion("Hi", tokens=(1_000_000, 1_000_000))) as server:
        with pytest.raises(InputError, match=r"price is unknown.*\[prices\]"):
            model_at(server, target="openai:gpt-4o-mini", max_cost=1).check()
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        costs = []
        for name in ("gpt-4o-mini", "unheard-of"):
            ledger = Ledger(settings := Settings(target=f"openai:{name}"))
            ask(Models(settings, ledger).target)
            costs.append(ledger.usage()["target"]["cost"])
    assert costs == [pytest.approx(0.75), None]


def test_a_server_that_counts_no_tokens_cannot_slip_past_a_cost_budget():
    prices = {"m": {"input": 1, "output": 1}}
    with serve(lambda prompt: completion("Hi", tokens=(0, 0))) as server:
        with pytest.raises(RunStopped, match="no token counts"):
            ask(model_at(server, max_cost=1, prices=prices))
        assert len(server.calls) == 1
