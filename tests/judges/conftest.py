import pytest


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    """Puts a tiny encoder in the large one's place. The argument is its log odds for every claim."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    def use(odds):
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(tmp_path)
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        model = BertForSequenceClassification(BertConfig(vocab_size=len(words), **sizes))
        model.classifier.weight.data.zero_()
        model.classifier.bias.data = torch.tensor([odds, 0.0])
        model.save_pretrained(tmp_path)
        monkeypatch.setattr("ali_agent.small.entailment.MODEL", str(tmp_path))

    return use
