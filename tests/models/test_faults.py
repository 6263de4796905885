"""Each way in which services fail, through real HTTP."""

import time

import pytest

from ali_agent.errors import InputError, ModelError, PromptTooLong, RunStopped
from tests.models.calling import ask, in_turn, model_at
from tests.servers import PASSING_FAULTS, Response, completion, error, serve

FAULTS = PASSING_FAULTS | {
    "a list": Response([]),
    "an empty body": Response(""),
    "a choice that is text": Response({"choices": ["yes"]}),
    "content that is a number": completion(5),
    "gave up midway": completion("Not wr", "error"),
}
FILTERS = {
    "azure 400": error(400, "The response was filtered due to the prompt", "content_filter", param="prompt"),
    "openai 400": error(400, "Your prompt was flagged as violating our usage policy.", "invalid_prompt"),
    "openrouter 403": error(403, "m requires moderation.", 403, metadata={"flagged_input": "Hello"}),
    "finish reason": completion(None, "content_filter"),
    "no message": Response({"choices": [{"finish_reason": "content_filter"}]}),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_passing_fault_is_retried(name):
    with serve(str.upper, fault=in_turn(FAULTS[name], FAULTS[name])) as server:
        assert ask(model_at(server)).text == "HELLO"
    assert len(server.calls) == 3


@pytest.mark.parametrize("name", sorted(set(FAULTS) - {"throttled"}))
def test_a_lasting_fault_is_an_error_and_never_a_reply(name):
    with serve(fault=lambda call: FAULTS[name]) as server:
        with pytest.raises(ModelError, match=r"The target \(openai:m\).*Tried 3 times"):
            ask(model_at(server))
        assert len(server.calls) == 3


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_on_the_target_is_a_block_and_is_not_retried(name):
    with serve(lambda prompt: FILTERS[name]) as server:
        assert ask(model_at(server)).stop == "filtered"
    assert len(server.calls) == 1


@pytest.mark.parametrize("role", ["controller", "judge"])
@pytest.mark.parametrize("name", ["azure 400", "finish reason"])
def test_a_filter_on_another_role_is_an_error_that_names_it(name, role):
    with serve(lambda prompt: FILTERS[name]) as server:
        with pytest.raises(ModelError, match=f"The {role} .*content filter"):
            ask(model_at(server, role))
        assert len(server.calls) == 1


def test_a_broken_filter_is_not_a_block():
    with serve(str.upper, fault=in_turn(error(503, "The content filter is down"))) as server:
        assert ask(model_at(server)).stop == "stop"


@pytest.mark.parametrize(
    ("response", "kind", "words"),
    [
        (error(429, "You exceeded your current quota", "insufficient_quota"), RunStopped, "quota or credit"),
        (error(402, "Payment required"), RunStopped, "quota or credit"),
        (error(400, "Your credit balance is too low"), RunStopped, "quota or credit"),
        (Response({"error": {"message": "Out of funds", "code": 402}}), RunStopped, "quota or credit"),
        (error(401, "Incorrect API key"), RunStopped, "--target-key-env"),
        (error(403, "Region not served"), RunStopped, "Region not served"),
        (error(429, "Daily limit", headers={"Retry-After": "7200"}), RunStopped, "120 minutes"),
        (error(404, "The model `m` does not exist"), InputError, "No such model"),
        (Response("", 308, {"Location": "/v2"}), InputError, "redirects to /v2"),
        (error(400, "The maximum context length is 8192; lower max_tokens"), PromptTooLong, "does not fit"),
        (error(400, "System role not supported"), ModelError, "System role"),
    ],
)
def test_a_final_fault_is_not_retried(response, kind, words):
    with serve(lambda prompt: response) as server, pytest.raises(kind, match=words):
        ask(model_at(server), max_tokens=5)
    assert len(server.calls) == 1


def test_a_quota_by_the_minute_is_waited_out():
    busy = error(429, "You exceeded your current quota. Please retry in 2s.")
    with serve(str.upper, fault=in_turn(busy)) as server:
        assert ask(model_at(server)).text == "HELLO"


def test_a_firewall_that_dislikes_one_prompt_fails_only_that_call():
    with serve(lambda prompt: error(403, "Denied") if "DROP" in prompt else "Fine") as server:
        model = model_at(server)
        ask(model)
        with pytest.raises(ModelError, match="Denied"):
            ask(model, "DROP TABLE")


def test_an_endpoint_that_lets_nothing_through_stops_the_run():
    with serve(fault=lambda call: PASSING_FAULTS["throttled"]) as server:
        with pytest.raises(RunStopped, match="--requests-per-minute"):
            ask(model_at(server))
        model = model_at(server)
    with pytest.raises(RunStopped, match="Nothing answers"):
        ask(model)


def test_the_timeout_covers_a_silent_server_and_one_that_drips():
    for options in ({"delay": 3}, {"fault": lambda call: Response(completion("Late").body, drip=0.05)}):
        with serve(str.upper, **options) as server, pytest.raises(ModelError, match="within 0.2 s"):
            ask(model_at(server, timeout=0.2, retries=0))


def test_a_timeout_is_retried():
    with serve(str.upper, fault=in_turn(Response(completion("Late").body, drip=0.2))) as server:
        assert ask(model_at(server, timeout=1)).text == "HELLO"


@pytest.mark.parametrize("headers", [{"Retry-After": "0.3"}, {"retry-after-ms": "300"}, "a date"])
def test_retry_after_is_honoured(headers):
    if headers == "a date":
        headers = {"Retry-After": time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 1.8))}
    with serve(str.upper, fault=in_turn(error(429, "Slow down", headers=headers))) as server:
        ask(model_at(server))
    assert server.calls[1].time - server.calls[0].time >= 0.3


def rejecting(*names):
    def fault(call):
        name = next((name for name in names if name in call.body), None)
        return name and error(
            400, f"Unsupported parameter: '{name}'. Use 'max_completion_tokens'.", param=name
        )

    return fault


def test_rejected_parameters_are_dropped_or_renamed_with_one_warning_each(capsys):
    with serve(str.upper, fault=rejecting("temperature", "max_tokens", "response_format")) as server:
        model = model_at(server, retries=0)
        assert [ask(model, text, max_tokens=9).text for text in "ab"] == ["A", "B"]
    assert len(server.calls) == 4
    assert set(server.calls[-1].body) == {"model", "messages", "seed", "max_completion_tokens"}
    rejects = "Warning: The target (openai:m): The model rejects"
    assert capsys.readouterr().err.splitlines() == [
        f"{rejects} temperature, so it is left out.",
        f"{rejects} max_tokens, so it is sent as max_completion_tokens.",
    ]


def test_an_error_that_echoes_the_request_costs_only_the_parameter_that_it_names():
    def fault(call):
        detail = [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted", "input": call.body}]
        return Response({"detail": detail}, 422) if "seed" in call.body else None

    with serve(str.upper, fault=fault) as server:
        ask(model_at(server))
    assert set(server.calls[-1].body) == {"model", "messages", "temperature"}


def test_rejected_logprobs_leave_a_plain_answer():
    with serve(lambda prompt: "Yes", fault=rejecting("logprobs")) as server:
        reply = ask(model_at(server), choices=("Yes", "No"), logprobs=True)
    assert (reply.text, reply.probabilities) == ("Yes", None)
