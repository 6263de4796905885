"""llama.cpp as a peer. To convert a Granite or Llama model:

python -m benchmarks.local.llama_cpp MODEL FILE.gguf

It needs the package `gguf`, and llama.cpp's programs on PATH. Build those on the machine itself, with
`-DGGML_NATIVE=ON`, since a packaged build may lack the processor's instructions. Q8_0 is its 8-bit format.
"""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import torch
from transformers import AutoConfig, AutoTokenizer

from ali_agent.models.local.chat import Chat
from ali_agent.models.local.checkpoint import find_checkpoint
from ali_agent.models.local.weights import Weights
from benchmarks.local.divergence import divergence
from benchmarks.local.play import IN_FLIGHT, played


def convert(model, path):
    import gguf

    checkpoint, config = find_checkpoint(model), AutoConfig.from_pretrained(model)
    weights, wide = Weights(checkpoint), Path(path).with_suffix(".bf16.gguf")
    writer = gguf.GGUFWriter(wide, config.model_type)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    if config.model_type == "granite":
        writer.add_attention_scale(config.attention_multiplier)
        writer.add_embedding_scale(config.embedding_multiplier)
        writer.add_residual_scale(config.residual_multiplier)
        writer.add_logit_scale(config.logits_scaling)
    tokenizer = AutoTokenizer.from_pretrained(model)
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("refact")  # It is not used, since prompts are sent as tokens.
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(config.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config.num_hidden_layers)
    half = config.hidden_size // config.num_attention_heads // 2
    for name in weights.shapes:
        tensor, theirs = weights[name], names.get_name(name, try_suffixes=[".weight"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # It rotates neighbours, not halves.
            tensor = tensor.unflatten(0, (-1, 2, half)).transpose(1, 2).flatten(0, 2)
        if tensor.dim() == 1:
            writer.add_tensor(theirs, tensor.float().numpy())
        else:
            raw = tensor.bfloat16().view(torch.uint8).numpy()
            writer.add_tensor(theirs, raw, raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    subprocess.run(["llama-quantize", wide, path, "Q8_0"], check=True, capture_output=True)
    wide.unlink()


def play(model, path, calls):
    """The result of the calls on llama-server, with its own batching and reuse of prompts."""
    chat, computed, texts = Chat(AutoTokenizer.from_pretrained(model)), [], []
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = f"--port {port} --threads {torch.get_num_threads()} --parallel {IN_FLIGHT} --kv-unified -c 16384"
    command = ["llama-server", "--model", path, *flags.split()]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=3600, trust_env=False)

    def complete(call):
        prompt = chat.encode(chat.prompt(call["messages"]) + call["prefill"])
        body = {"prompt": prompt, "n_predict": call["written"], "temperature": 0}
        answer = client.post("/completion", json=body).raise_for_status().json()
        computed.append(answer["timings"]["prompt_n"] + answer["tokens_predicted"] - 1)
        texts.append(answer["content"])
        return answer["tokens_predicted"]

    def predictions(tokens, wanted):
        found = torch.full((wanted, AutoConfig.from_pretrained(model).vocab_size), -100.0)
        for row, end in enumerate(range(len(tokens) - wanted + 1, len(tokens) + 1)):
            body = {"prompt": tokens[:end], "n_predict": 1, "n_probs": found.shape[1]}
            answer = client.post("/completion", json=body).raise_for_status().json()
            likely = answer["completion_probabilities"][0]["top_logprobs"]
            found[row, [one["id"] for one in likely]] = torch.tensor([one["logprob"] for one in likely])
        return found.clamp(min=-100.0)

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_ready(client):
                assert server.poll() is None, f"It did not start: {' '.join(command)}"
                time.sleep(0.2)
            process = psutil.Process(server.pid)
            before, result = sum(process.cpu_times()[:2]), played(complete, calls)
            result["cpu_seconds"] = sum(process.cpu_times()[:2]) - before
            result["divergence"] = divergence(model, predictions)
            return result | {"computed": sum(computed), "longest reply": max(texts, key=len)}
        finally:
            server.kill()


def _is_ready(client):
    try:
        return client.get("/health").is_success
    except httpx.TransportError:
        return False


if __name__ == "__main__":
    convert(*sys.argv[1:])
