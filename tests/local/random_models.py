"""Models with random weights and a tokenizer of single bytes, which need no download."""

from concurrent.futures import ThreadPoolExecutor

from ali_agent.models.types import Request, user

TEMPLATE = (
    "{% for message in messages %}<|start|>{{ message.role }}\n{{ message.content }}<|end|>{% endfor %}"
    "<|start|>assistant\n"
)
TINY = {
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "initializer_range": 0.1,
}
STORY = "The library opens at nine and closes at five on weekdays. "
# They share openings of several lengths, and the last needs more than one step.
PROMPTS = [STORY * 2 + "When?", STORY * 2 + "Why?", STORY + "Where?", "Hi", STORY * 6]


def byte_tokenizer(template=TEMPLATE, special=()):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: index for index, letter in enumerate(letters)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(["<|start|>", "<|end|>", *special])
    return PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|end|>", chat_template=template)


def saved_model(folder, kind="llama", template=TEMPLATE, **sizes):
    """Saves a model and its tokenizer in `folder`, and gives the model."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    tokenizer = byte_tokenizer(template)
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": None, "eos_token_id": None, "pad_token_id": None}
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **(TINY | tokens | sizes))).eval()
    for parameter in model.requires_grad_(False).parameters():
        if parameter.dim() == 1:  # Norms start as ones and biases as zeros, which would hide their loss.
            parameter += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def together(backend, requests):
    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(backend.complete, requests))


def tokens_of(backend, prompt):
    import torch

    chat = backend._engine().chat
    return torch.tensor([chat.encode(chat.prompt(user(prompt)))])


def generated(backend, model, prompt, count):
    """What transformers writes."""
    tokens, chat = tokens_of(backend, prompt), backend._engine().chat
    output = model.generate(
        tokens, max_new_tokens=count, do_sample=False, eos_token_id=chat.encode("<|end|>")
    )
    return chat.decode(output[0, tokens.shape[1] :].tolist())


def largest_error(backend, model):
    """How far a batch's probabilities for ten choices are from transformers', as a log ratio."""
    import torch

    digits = "0123456789"
    replies = together(backend, [Request(user(prompt), choices=tuple(digits)) for prompt in PROMPTS])
    ours = torch.tensor([list(reply.probabilities.values()) for reply in replies]).log()
    choices = backend._engine().chat.encode(digits)
    theirs = torch.stack([model(tokens_of(backend, prompt)).logits[0, -1, choices] for prompt in PROMPTS])
    return float((ours - theirs.log_softmax(-1)).abs().max())
