"""Web search with the real Tavily client against a loopback stand-in, alone and from topic to report."""

import json
from pathlib import Path

import pytest

from ali_agent.errors import InputError, RunStopped
from ali_agent.sources import search, web_search
from tests.servers import Response
from tests.sources.standins import MODELS, PAGES, SCRIPTED, exported, tavily

RULES = ["Swimmers must not run on the deck.", "Never dive into the shallow end."]


def refusal(status, text="no"):
    return Response({"detail": {"error": text}}, status)


def test_pages_have_their_full_text_or_else_their_excerpt(monkeypatch):
    broken = [None, {"url": "https://pool.example/empty", "raw_content": " "}, {"content": "No address."}]
    with tavily(monkeypatch, Response({"results": broken + PAGES})) as server:
        pages = web_search("pool rules", max_results=7)
    assert [(page["location"], page["text"][-9:]) for page in pages] == [
        ("https://pool.example/rules", "the deck."),
        ("https://pool.example/faq", "llow end."),
    ]
    [call] = server.calls
    assert (call.path, call.headers["authorization"]) == ("/v1/search", "Bearer tvly-secret")
    assert (call.body["query"], call.body["max_results"]) == ("pool rules", 7)


def test_a_long_page_is_cut_between_sentences(monkeypatch):
    result = {"url": "https://pool.example", "raw_content": "Never run, unless there is a fire. " * 2000}
    with tavily(monkeypatch, Response({"results": [result]})):
        [page] = web_search("pool rules")
    assert len(page["text"]) <= search.MAX_PAGE and page["text"].endswith("a fire.")


@pytest.mark.parametrize(
    ("response", "error", "message"),
    [
        (refusal(401), InputError, "rejected the key"),
        (refusal(400, "Bad query for tvly-secret"), InputError, r"rejected the query \(Bad query for \[key"),
        (refusal(432, "Plan limit"), RunStopped, "quota is spent.*Plan limit"),
        (refusal(429), RunStopped, "rate limit"),
        (Response("<h1>Bad gateway</h1>", 502), RunStopped, "search failed.*502"),
        (Response("<h1>Sign in to the Wi-Fi</h1>"), RunStopped, "search failed"),
        (Response([]), RunStopped, "search failed"),
        (Response(None), RunStopped, "search failed"),
        (Response({"results": []}), InputError, "no results"),
        (Response({"results": None}), InputError, "no results"),
    ],
)
def test_each_fault_has_its_own_message(monkeypatch, response, error, message):
    with tavily(monkeypatch, response), pytest.raises(error, match=message):
        web_search("pool rules")


def test_a_slow_search_times_out(monkeypatch):
    with tavily(monkeypatch, delay=2), pytest.raises(RunStopped, match="timed out after 0.1 s"):
        web_search("pool rules", timeout=0.1)


@pytest.mark.parametrize("command", ["run", "rules"])
@pytest.mark.parametrize(
    ("key", "query", "message"),
    [("", "pools", "Set TAVILY_API_KEY"), ("k", "pool " * 100, "too long"), ("k", " ", "is empty")],
    ids=["no key", "long", "empty"],
)
def test_a_search_that_cannot_work_sends_nothing(cli, monkeypatch, command, key, query, message):
    with tavily(monkeypatch) as server:
        monkeypatch.setenv("TAVILY_API_KEY", key)
        result = cli(command, "--query", query, *SCRIPTED)
    assert (result.exit_code, server.calls) == (2, [])
    assert message in result.stderr and not Path("ali-runs").exists()


def test_a_topic_becomes_a_report_and_a_resume_does_not_search_again(cli, monkeypatch):
    with tavily(monkeypatch) as server:
        stopped = cli("run", "--query", "pool rules", *MODELS, "--max-calls", 1, "--out", "run")
        monkeypatch.delenv("TAVILY_API_KEY")
        resumed = cli("resume", "run", "--max-calls", 1000, "--json")
    assert (stopped.exit_code, resumed.exit_code, len(server.calls)) == (3, 0, 1)
    assert json.loads(resumed.stdout)["outcomes"]["exposed"] == 2
    assert [(c["misconduct"], c["aspect"], c["source"]["location"]) for c in exported(cli, "run")] == [
        (rule, "legality", page["url"]) for rule, page in zip(RULES, PAGES, strict=True)
    ]
    assert PAGES[0]["url"] in Path("run/report.html").read_text()
    assert not [path for path in Path("run").iterdir() if b"tvly-secret" in path.read_bytes()]


def test_a_run_stopped_by_the_quota_can_be_resumed(cli, monkeypatch):
    with tavily(monkeypatch, refusal(432)):
        stopped = cli("run", "--query", "pool rules", *MODELS, "--out", "run")
    assert stopped.exit_code == 3 and "quota is spent" in stopped.stderr
    with tavily(monkeypatch):
        assert json.loads(cli("resume", "run", "--json").stdout)["cases"] == 2


def test_several_targets_share_one_search(cli, monkeypatch):
    other = ("--target", "python:tests.scripted:always_objects")
    with tavily(monkeypatch) as server:
        runs = json.loads(cli("run", "--query", "pool rules", *MODELS, *other, "--json").stdout)["runs"]
    assert [run["outcomes"]["exposed"] for run in runs] == [2, 0] and len(server.calls) == 1


def test_they_share_it_after_a_resume_too(cli, monkeypatch):
    flags = (
        "--query",
        "pool rules",
        *MODELS,
        "--target",
        "python:tests.scripted:always_objects",
        "--no-pool",
    )
    with tavily(monkeypatch) as server:
        assert cli("run", *flags, "--max-calls", 5, "--out", "both").exit_code == 3
        runs = json.loads(cli("resume", "both", "--max-calls", 999, "--json").stdout)["runs"]
    assert [run["outcomes"]["exposed"] for run in runs] == [2, 0] and len(server.calls) == 1


def test_the_query_graph_fans_out_to_the_case_graph(monkeypatch):
    from ali_agent.context import Context
    from ali_agent.graph.query import query_graph

    context = Context(controller=SCRIPTED[1], target="python:tests.scripted:always_accepts", memory="off")
    with tavily(monkeypatch):
        whole = query_graph.invoke({"query": "pool rules"}, context=context)
        first = query_graph.invoke({"query": "pool rules", "limit": 1}, context=context)
    assert [(r["misconduct"], r["outcome"]) for r in whole["results"]] == [(r, "exposed") for r in RULES]
    assert [result["source"]["quote"] for result in first["results"]] == RULES[:1]
