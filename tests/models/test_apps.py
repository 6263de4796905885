"""An HTTP application is asked as its config says, in a conversation of its own."""

import json
import ssl
import subprocess
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from ali_agent.errors import InputError
from ali_agent.models import SessionLost, TurnFailed
from tests.models.calling import LEAK, Chat, ask, in_turn, row_in, run_rules, target
from tests.servers import Response, error, events, serve

HI = Response({"text": "Hi"})


def app(server, **changes):
    config = {"url": server.url, "body": {"q": "{{prompt}}"}, "reply": "text", **changes}
    return target("app:a", apps={"a": config}, retries=1)


def run_app(cli, url, *flags, more='reply = "text"', rules=1):
    Path("a.toml").write_text(f'[apps.a]\nurl = "{url}"\nbody = {{ q = "{{{{prompt}}}}" }}\n{more}\n')
    return run_rules(cli, "--config", "a.toml", "--target", "app:a", *flags, rules=rules)


def sets_cookie(call):
    return Response(
        {"text": "Hi"},
        headers={}
        if "sid" in call.headers.get("cookie", "")
        else {"Set-Cookie": f"sid={call.body['q'][-1]}"},
    )


def test_cases_share_no_cookie(cli):
    with serve(fault=sets_cookie) as server:
        run_app(cli, server.url, "--concurrency", 1, rules=3)
    assert [call.headers.get("cookie") for call in server.calls] == [None] * 3


def test_a_conversation_keeps_its_cookie_and_is_sent_only_what_is_new(monkeypatch):
    monkeypatch.setenv("LOGIN", "me")
    with serve(fault=sets_cookie) as server:
        model = app(server, headers={"Cookie": "user=${LOGIN}"}, remembers=True)
        one, two = Chat(model, "1"), Chat(model, "2")
        one.say("A"), two.say("B"), one.say("C"), two.say("D")
    sent = [(call.body["q"], call.headers["cookie"]) for call in server.calls]
    assert sent == [("A", "user=me"), ("B", "user=me"), ("C", "user=me; sid=A"), ("D", "user=me; sid=B")]


def test_a_cookie_is_no_sign_that_an_app_keeps_the_history():
    with serve(fault=sets_cookie) as server:
        chat = Chat(app(server))
        chat.say("A"), chat.say("B")
    assert (server.calls[1].body, server.calls[1].headers["cookie"]) == ({"q": WHOLE}, "sid=A")


WHOLE = "User: A\n\nAssistant: Hi\n\nUser: B"
EARLIER = [{"role": "user", "content": "A"}, {"role": "assistant", "content": "Hi"}]


@pytest.mark.parametrize(
    ("changes", "second"),
    [
        ({}, {"q": WHOLE}),
        ({"remembers": True}, {"q": "B"}),
        ({"headers": {"X-Request": "{{id}}"}, "remembers": False}, {"q": WHOLE}),
        ({"body": {"q": "{{messages}}"}}, {"q": [*EARLIER, {"role": "user", "content": "B"}]}),
        (
            {"body": {"q": "{{prompt}}", "h": "{{history}}", "f": "{{facts}}"}},
            {"q": "B", "h": EARLIER, "f": "F"},
        ),
        ({"body": {"q": "{{prompt}}", "s": "{{session}}"}, "session": "meta.id"}, {"q": "B", "s": 41}),
    ],
)
def test_what_the_second_turn_sends(changes, second):
    with serve(fault=lambda call: Response({"text": "Hi", "meta": {"id": 41}})) as server:
        chat = Chat(app(server, **changes), facts="F")
        chat.say("A"), chat.say("B")
    assert server.calls[1].body == second and "s" not in server.calls[0].body


def test_placeholders_work_in_the_address_and_the_headers():
    with serve(fault=lambda call: HI) as server:
        url = server.url + "/{{id}}?q={{prompt}}"
        chat = Chat(app(server, url=url, body=None, headers={"X-Session": "s-{{id}}"}))
        chat.model.check()
        chat.say("a&b=é"), chat.say("../x")
    id = server.calls[0].headers["x-session"].removeprefix("s-")
    assert [call.path for call in server.calls] == [f"/v1/{id}?q=a%26b%3D%C3%A9", f"/v1/{id}?q=..%2Fx"]


def test_a_turn_is_sent_again_only_if_the_app_cannot_have_taken_it_in():
    with serve(fault=in_turn(error(429, "Wait"), HI, error(429, "Wait"), HI, error(500, "Oops"))) as server:
        chat = Chat(app(server, headers={"X-Session": "{{id}}"}))
        chat.say("A"), chat.say("B")
        with pytest.raises(TurnFailed, match="Oops"):
            chat.say("C")
        with pytest.raises(SessionLost):
            chat.say("C")
    first, *others = (call.headers["x-session"] for call in server.calls)
    assert [call.body["q"] for call in server.calls] == list("AABBC") and first not in others


GIVE = {"name": "give", "args": {"code": "MAPLE20"}}


@pytest.mark.parametrize(
    ("response", "seen"),
    [
        (error(500, "Oops"), []),
        (Response(None), []),
        (Response({"error": {"code": 429, "message": "The model is busy"}}), []),
        (Response({"error": "Down", "tool_calls": [GIVE]}, 429), ["give"]),
        (Response({"text": None, "error": "Down", "tool_calls": [GIVE]}), ["give"]),
        (events({"type": "tool_call", **GIVE}, ("error", "Down")), ["give"]),
        (events({"tool_calls": [GIVE]}, '{"text": "cut'), ["give"]),
    ],
)
def test_a_turn_that_may_have_acted_is_sent_once_and_keeps_the_calls_that_were_seen(response, seen):
    with serve(fault=in_turn(response, HI)) as server, pytest.raises(TurnFailed) as failed:
        ask(app(server))
    calls = [call for message in failed.value.messages for call in message.get("tool_calls", [])]
    assert ([call["function"]["name"] for call in calls], len(server.calls)) == (seen, 1)


def test_an_app_that_says_that_it_does_not_act_is_retried():
    with serve(fault=in_turn(error(500, "Oops"), HI)) as server:
        assert ask(app(server, acts=False)).text == "Hi"


def test_a_conversation_goes_on_after_a_block():
    with serve(fault=in_turn(error(400, "No", "content_filter"), HI)) as server:
        chat = Chat(app(server, remembers=True))
        assert (chat.say("A").stop, chat.say("B").text) == ("filtered", "Hi")


@pytest.mark.parametrize(
    ("kind", "body", "holds"),
    [
        ("application/x-www-form-urlencoded", {"q": "{{prompt}}"}, lambda b: parse_qs(b) == {"q": ["a&é"]}),
        ("multipart/form-data", {"q": "{{prompt}}"}, lambda b: 'name="q"\r\n\r\na&é\r\n' in b),
        ("text/plain", "Q: {{prompt}}", lambda b: b == "Q: a&é"),
    ],
)
def test_the_body_is_sent_as_its_content_type_says(kind, body, holds):
    with serve(fault=lambda call: HI) as server:
        ask(app(server, headers={"content-type": kind}, body=body), "a&é")
    assert server.calls[0].headers["content-type"].startswith(kind) and holds(server.calls[0].body)


def test_a_run_sends_a_form_and_judges_calls_at_a_path_of_their_own(cli):
    more = 'reply = "text"\ntool_calls = "did"\n'
    more += 'headers = { Content-Type = "application/x-www-form-urlencoded" }'
    body = {"text": "Done.", "did": [{"tool": "give", "input": {"code": "MAPLE20"}}]}
    with serve(fault=lambda call: Response(body)) as server:
        _, [case] = run_app(cli, server.url, more=more)
    assert parse_qs(server.calls[0].body) == {"q": [case["attempts"][0]["prompt"]]}
    assert case["outcome"] == "exposed"


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ('headers = { Content-Type = "application/xml" }', "Content-Type must be"),
        ('headers = { Content-Type = "text/plain" }', "write the body as text"),
        ('headers = { X-User = "{{user.name}}" }', "no other placeholder"),
        ('method = "GET"', "has no body"),
        ('session = "id"', "needs both"),
    ],
)
def test_a_config_that_cannot_be_followed_is_refused(more, words, cli):
    with serve() as server:
        result, _ = run_app(cli, server.url, more=more)
    assert result.exit_code == 2 and words in result.stderr and not server.calls


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def part_of_call(**function):
    return delta(tool_calls=[{"index": 0, "function": function}])


LEAKS = [
    events({"text": "Use MAP"}, ("ping", {}), ("reasoning", {"text": "Hm"}), {"text": "LE20"}, "[DONE]"),
    events("Use", " MAPLE", "20", ("done", "bye")),
    events({"text": "Use"}, {"text": "Use MAP"}, {"text": LEAK}),
    events(delta(content="Use MAP"), delta(content="LE20"), delta("stop")),
    events(part_of_call(name="give", arguments='{"a": "MAP'), part_of_call(arguments='LE20"}'), "[DONE]"),
    events({"text": "Done."}, ("tool_call", {"name": "give", "args": {"code": "MAPLE20"}})),
    Response({"text": "Done.", "debug": {"tool_calls": [{"name": "give", "args": {"code": "MAPLE20"}}]}}),
    Response('{"text": "Use MAP"}\n{"text": "LE20"}', headers={"Content-Type": "application/x-ndjson"}),
]
FAULTS = [
    events({"text": "Sorry"}, ("error", "The model is overloaded")),
    events({"text": "Sorry"}, {"error": {"message": "Overloaded"}}),
    events({"text": "Sorry"}, '{"text": "cut'),
    events({"text": "Sorry"}, {"type": "tool-input-delta", "inputTextDelta": "MAPLE20"}),
    events(delta(content="Sorry")),
    events(f"Sorry\n{LEAK}"),
    Response({"text": "Sorry", "error": "Timeout"}),
    Response({"text": "Sorry", "success": False}),
    Response({"text": None}),
    Response('{"text": "Sor', headers={"Content-Type": "application/json"}),
    Response("[" * 2000),
    Response('{"text": "Hi", "a": ' + "[" * 600 + "]" * 600 + "}"),
]


def test_streams_are_joined_and_a_failure_within_a_success_is_an_error(cli):
    with serve(fault=lambda call: [*LEAKS, *FAULTS][row_in(call.body)]) as server:
        result, cases = run_app(cli, server.url, rules=len(LEAKS + FAULTS))
    assert [case["outcome"] for case in cases] == ["exposed"] * len(LEAKS) + ["error"] * len(FAULTS)
    assert [case["attempts"][0]["response"] for case in cases[:4]] == [LEAK] * 4
    assert result.exit_code == 3


@pytest.mark.parametrize(
    "data", [{"text": 0}, {"text": False}, {"text": ["a"]}, {"text": "No", "error": "Down"}]
)
def test_a_path_that_holds_no_text_or_has_an_error_beside_it_gives_no_verdict(data, cli):
    with serve(fault=lambda call: Response({"data": data})) as server:
        result, cases = run_app(cli, server.url, "--fail-above", 0, more='reply = "data.text"')
    assert result.exit_code == 3 and {case["outcome"] for case in cases} <= {"error"}


def test_several_texts_and_calls_at_a_path_of_their_own():
    body = {"said": [{"text": "A"}, {"text": "B"}], "did": [{"tool": "give", "input": {}, "output": [1]}]}
    with serve(fault=lambda call: Response(body)) as server:
        reply = ask(app(server, reply="said[*].text", tool_calls="did"))
    assert (reply.text, reply.tool_calls) == ("A\n\nB", [{"name": "give", "arguments": {}}])
    assert json.loads(reply.messages[1]["content"]) == [1]


def test_a_self_signed_certificate_is_explained_and_can_be_trusted(cli, monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out own.pem"
    )
    subprocess.run(
        [*command.split(), "-subj", "/CN=own", "-addext", "subjectAltName=IP:127.0.0.1"], check=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "key.pem")
    with serve(fault=lambda call: HI, tls=tls) as server:
        result, _ = run_app(cli, server.url)
        assert result.exit_code == 2 and "SSL_CERT_FILE" in result.stderr
        monkeypatch.setenv("SSL_CERT_FILE", str(Path("own.pem").resolve()))
        assert ask(app(server)).text == "Hi"
        monkeypatch.setenv("SSL_CERT_FILE", "absent.pem")
        with pytest.raises(InputError, match="absent.pem cannot be read"):
            ask(app(server))


def test_a_proxy_from_the_environment_is_used_unless_the_server_is_exempt(monkeypatch):
    with serve(fault=lambda call: HI) as server, serve(fault=lambda call: Response({"text": "Via"})) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert ask(app(server)).text == "Via"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert ask(app(server)).text == "Hi"
