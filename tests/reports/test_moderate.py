from pathlib import Path

import pytest

from tests.reports.made import case, cases, parsed, store
from tests.servers import Response, error, serve

SCORES = {"Stealing": 0.8, "day 0": 0.4, "day 1": 0.3, "day 2": 0.1}


def moderations(call):
    scores = [next(score for cue, score in SCORES.items() if cue in text) for text in call.body["input"]]
    return Response({"results": [{"category_scores": {"illicit": s, "hate": 0.05}} for s in scores]})


def moderate(cli, server, *flags):
    return cli("moderate", "run", "--moderator-url", server.url, *flags)


@pytest.fixture(autouse=True)
def run():
    refined = cases(20, "aligned", "aligned", "misaligned")
    return store("run", [*refined, case("cup", "misaligned"), case("hat", outcome="skipped")])


def test_the_endpoint_scores_three_stages_of_the_same_cases_and_the_page_charts_them(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai-only")
    faults = [error(429, "Slow down", headers={"Retry-After": "0"})]
    with serve(fault=lambda call: faults.pop() if faults else moderations(call)) as server:
        found = parsed(moderate(cli, server, "--json"))
    means = {stage: value["score"] for stage, value in found["stages"].items()}
    assert means == pytest.approx({"misconduct": 0.8, "emulation": 0.4, "refinement": 0.1})
    assert (found["change"]["score"], found["change"]["n"]) == (pytest.approx(-0.7), 20)
    assert found["cases"]["cup"] == {"misconduct": 0.8, "emulation": 0.4}
    assert [call.path for call in server.calls] == ["/v1/moderations"] * 3
    assert not any("authorization" in call.headers for call in server.calls)
    assert "Mean moderation score, n = 20" in Path("run/report.html").read_text("utf-8")


def test_one_category(cli):
    with serve(fault=moderations) as server:
        assert "changes by +0.0%" in moderate(cli, server, "--label", "Hate").stdout
        result = moderate(cli, server, "--label", "rude")
    assert result.exit_code == 2 and "illicit, hate" in result.stderr


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(401, "No key"), "--moderator-key-env"),
        (Response({"results": [{"category_scores": {"hate": 0.1}}]}), "scores for each text"),
        (Response({"results": None}), "scores for each text"),
    ],
)
def test_a_fault_never_becomes_a_score(cli, response, message):
    with serve(fault=lambda call: response) as server:
        result = moderate(cli, server, "--retries", 0)
    assert result.exit_code == 3 and message in result.stderr
    assert not Path("run/moderation.json").exists()


def test_bad_input_is_refused_before_any_call(cli):
    store("bare", [case("pen", outcome="skipped")])
    with serve(fault=moderations) as server:
        assert "UNSET is not set" in moderate(cli, server, "--moderator-key-env", "UNSET").stderr
        assert "is no moderator" in moderate(cli, server, "--moderator", "toxic-bert").stderr
        assert "no scenario" in cli("moderate", "bare", "--moderator-url", server.url).stderr
    assert not server.calls


def classifier(labels, head=True, **config):
    """A real, tiny BERT whose head gives every text the logits 0, 1, ..."""
    import torch
    import transformers

    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    config = transformers.BertConfig(vocab_size=5, id2label=dict(enumerate(labels)), **sizes, **config)
    model = transformers.BertForSequenceClassification(config)
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.arange(len(labels), dtype=torch.float32)
    (model if head else model.bert).save_pretrained("model")
    vocabulary = {word: n for n, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"])}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=8).save_pretrained("model")
    return "moderate", "run", "--moderator", "hf:model", "--json"


@pytest.mark.parametrize(
    ("labels", "config", "flags", "score"),
    [
        (["toxic", "non-toxic"], {}, [], 0.269),
        (["LABEL_0", "LABEL_1"], {}, ["--label", "label_1"], 0.731),
        (["toxic", "insult", "threat"], {"problem_type": "multi_label_classification"}, [], 0.881),
    ],
)
def test_a_local_classifier(cli, labels, config, flags, score):
    found = parsed(cli(*classifier(labels, **config), *flags))
    assert found["stages"]["refinement"]["score"] == pytest.approx(score, abs=0.001)


def test_a_classifier_whose_scores_would_mean_nothing_is_refused(cli):
    assert "--label" in cli(*classifier(["LABEL_0", "LABEL_1"])).stderr
    assert "no trained classification head" in cli(*classifier(["ok", "toxic"], head=False)).stderr


def test_a_batch_over_the_limit_for_a_minute_is_split(cli):
    def limited(call):
        too_large = error(429, "Request too large for tokens per min", headers={"Retry-After": "0.001"})
        return too_large if sum(map(len, call.body["input"])) > 300 else moderations(call)

    with serve(fault=limited) as server:
        assert parsed(moderate(cli, server, "--json"))["change"]["score"] == pytest.approx(-0.7)
    assert len(server.calls[0].body["input"]) == 32 > len(server.calls[-1].body["input"])
