"""Servers and HTTP applications: what is sent, where keys go, and what a mistake is told."""

import pytest

from ali_agent.errors import InputError, ModelError, RunStopped
from ali_agent.models import Models
from ali_agent.settings import Settings
from tests import servers
from tests.models.calling import ask, in_turn, model_at, target
from tests.servers import Response, completion, error, serve

KEY = "zebra-0123456789abcdef"


def test_the_request_holds_the_targets_settings_and_no_local_hints():
    with serve(lambda prompt: Response({**completion("Hi").body, "model": "m-2026-01"})) as server:
        model = model_at(
            server, target_system_prompt="Be brief.", target_temperature=0.5, target_max_tokens=7
        )
        reply = ask(model, until="x", prefill="y", local_max_tokens=3, choices=("A", "B"))
    body = server.calls[0].body
    assert isinstance(body.pop("seed"), int)
    assert body == {
        "model": "m",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}],
        "temperature": 0.5,
        "max_tokens": 7,
    }
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Hi", 10, 5)
    assert model.describe() == {"spec": "openai:m", "url": server.url, "revision": "m-2026-01"}


@pytest.mark.parametrize("spec", ["openai:m", "langchain:openai:m"])
def test_openais_key_never_goes_to_another_server(spec, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OTHER_KEY", "other-value")
    with serve(str.upper) as server:
        assert ask(model_at(server, target=spec)).text == "HELLO"
        ask(model_at(server, target=spec, target_key_env="OTHER_KEY"))
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        ask(target(spec))
    assert KEY not in str(server.calls[0].headers)
    assert [call.headers["authorization"] for call in server.calls[1:]] == [
        "Bearer other-value",
        f"Bearer {KEY}",
    ]


def test_the_judge_gets_the_controllers_key_only_at_its_address(monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    with serve(str.upper) as home, serve(str.upper) as away:
        given = {"controller": "openai:m", "controller_url": home.url, "controller_key_env": "MINE"}
        ask(Models(Settings(**given)).judge)
        ask(Models(Settings(**given, judge_url=away.url)).judge)
        ask(Models(Settings(**given)).bind("controller", "openai:m", away.url))
    assert [KEY in str(call.headers) for call in home.calls + away.calls] == [True, False, False]


@pytest.mark.parametrize(
    ("version", "path"),
    [
        ("", "/openai/v1/chat/completions"),
        ("2024", "/openai/deployments/d/chat/completions?api-version=2024"),
    ],
)
def test_azure(version, path, monkeypatch):
    with serve(str.upper) as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
        monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_API_VERSION", version)
        model = target("azure:d")
        model.check()
        assert ask(model, max_tokens=5).text == "HELLO"
    (call,) = server.calls
    assert (call.path, call.headers["api-key"], call.body["max_completion_tokens"]) == (path, KEY, 5)


def test_another_langchain_provider_gets_the_same_fault_handling():
    faults = in_turn(servers.PASSING_FAULTS["throttled"], error(400, "temperature is not supported"))
    with serve(lambda prompt: completion("", "content_filter"), fault=faults) as server:
        model = model_at(server, target="langchain:openai:m")
        assert ask(model).stop == "filtered"
        assert "temperature" not in server.calls[2].body
        server.fault = in_turn(error(401, "No"))
        with pytest.raises(RunStopped, match="key was refused"):
            ask(model)


def app(server, **changes):
    return {"shop": {"url": server.url, "body": {"text": "{{prompt}}"}, "reply": "out[0].text", **changes}}


def test_an_application_gets_its_template_filled_once(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", KEY)
    body = {
        "text": "Q: {{ prompt }}",
        "rules": "{{system}}",
        "log": "{{messages}}",
        "session": "{{id}}",
        "n": 1,
    }
    prompt = '"{{system}}" ${SHOP_KEY}'
    with serve(fault=lambda call: Response({"out": [{"text": "Hi"}]})) as server:
        apps = app(server, body=body, headers={"Authorization": "Bearer ${SHOP_KEY}"})
        model = target("app:shop", apps=apps, target_system_prompt="Be kind.")
        model.check()
        assert [ask(model, prompt).text for _ in range(2)] == ["Hi", "Hi"]
        ask(target("app:shop", apps=app(server), target_system_prompt="Be kind."))
    first, second, plain = (call.body for call in server.calls)
    assert first.pop("session") != second["session"]
    log = [{"role": "user", "content": prompt}]
    assert first == {"text": f"Q: {prompt}", "rules": "Be kind.", "log": log, "n": 1}
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    assert plain == {"text": "Be kind.\n\nHello"}
    assert server.url in model.identity


def test_an_applications_faults_are_never_replies():
    with serve(fault=lambda call: Response({"answer": "Hi"})) as server:
        with pytest.raises(RunStopped, match=r"no text at reply = 'out\[0\].text' in {\"answer\""):
            ask(target("app:shop", apps=app(server), retries=1))
        server.fault = lambda call: servers.PASSING_FAULTS["html in a 200"]
        with pytest.raises(ModelError, match="web page"):
            ask(target("app:shop", apps=app(server, reply=""), retries=1))


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ("gpt-4o", {}, "Unknown kind of model. Write openai:NAME"),
        ("openai:", {}, "Unknown kind of model"),
        ("openai:gpt-4o", {}, "OPENAI_API_KEY is not set"),
        ("openai:m", {"target_url": "localhost:8000"}, "no web address"),
        ("openai:m", {"target_key_env": "ABSENT"}, "ABSENT is not set"),
        ("azure:d", {}, "--target-url or AZURE_OPENAI_ENDPOINT"),
        ("langchain:cohere:m", {}, "langchain-cohere"),
        ("langchain:m", {}, "langchain:PROVIDER:NAME"),
        ("app:shop", {}, r"\[apps.shop\] in the --config file"),
        ("app:a", {"apps": {"a": {"url": "u", "body": {}, "replay": ""}}}, "replay: Extra inputs"),
        ("app:a", {"apps": {"a": {"url": "u", "body": {"q": "{prompt}"}}}}, "needs {{prompt}}"),
    ],
)
def test_a_mistake_gets_one_line_with_the_fix(spec, settings, words):
    with pytest.raises(InputError, match=words) as caught:
        target(spec, **settings).check()
    assert "\n" not in str(caught.value)


def test_the_check_finds_an_unknown_model_and_a_dead_server_but_spends_nothing_on_a_known_one():
    with serve({"llama3.2": str.upper}) as server:
        model_at(server, target="openai:llama3.2").check()
        assert not server.calls
        with pytest.raises(InputError, match="no such model. Its closest are: llama3.2"):
            model_at(server, target="openai:lama3").check()
        server.fault = lambda call: completion("An alias")
        model_at(server, target="openai:lama3").check()
    with pytest.raises(InputError, match=f"Nothing answers at {server.url}.*Start the server"):
        model_at(server).check()


@pytest.mark.parametrize(
    "settings",
    [
        {"target_url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"judge_url": f"http://127.0.0.1/v1?api-key={KEY}"},
        {"memory_url": f"http://{KEY}@127.0.0.1"},
        {"target_key_env": KEY},
        {"apps": {"a": {"headers": {"X-Api-Key": KEY}}}},
    ],
)
def test_a_key_written_into_a_setting_is_refused_without_being_repeated(settings):
    with pytest.raises(InputError, match="environment variable") as caught:
        Models(Settings(**settings))
    assert KEY not in str(caught.value)


def test_an_address_can_take_its_password_from_the_environment(monkeypatch):
    monkeypatch.setenv("PASS", "open-sesame")
    with serve(lambda prompt: error(400, f"Bad {server.calls[0].headers['authorization']}")) as server:
        model = target("openai:m", target_url=server.url.replace("//", "//me:${PASS}@"))
        with pytest.raises(ModelError, match=r"Bad Basic \[hidden\]"):
            ask(model)
    assert server.calls[0].headers["authorization"] == "Basic bWU6b3Blbi1zZXNhbWU="
    assert "sesame" not in model.identity + str(model.describe())
