"""OpenVINO as a peer. It needs the package `openvino-genai`, and `optimum-intel` to convert a model:

opt_in_out --opt_out  # Switches OpenVINO's telemetry off.
optimum-cli export openvino --model MODEL --task text-generation-with-past --weight-format int8 FOLDER
"""

import time

import numpy as np
import openvino
import openvino_genai
import torch
from transformers import AutoTokenizer

from ali_agent.models.local.chat import Chat
from benchmarks.local.divergence import divergence
from benchmarks.local.play import IN_FLIGHT


def play(model, folder, calls):
    """The result of the calls with OpenVINO's own continuous batching and reuse of prompts."""
    chat, scheduler = Chat(AutoTokenizer.from_pretrained(model)), openvino_genai.SchedulerConfig()
    scheduler.enable_prefix_caching, scheduler.cache_size = True, 2
    # By default it would use one thread of a core that has two.
    threads = {"INFERENCE_NUM_THREADS": torch.get_num_threads(), "ENABLE_HYPER_THREADING": True}
    pipeline = openvino_genai.ContinuousBatchingPipeline(folder, scheduler, "CPU", threads)

    def start(number, call):
        prompt = chat.encode(chat.prompt(call["messages"]) + call["prefill"])
        config = openvino_genai.GenerationConfig(max_new_tokens=call["written"])
        return pipeline.add_request(number, openvino.Tensor(np.array([prompt])), config)

    def answer(waiting):
        running, written = [], 0
        while waiting or running:
            while waiting and len(running) < IN_FLIGHT:
                running.append(start(*waiting.pop(0)))
            pipeline.step()
            for ended in [
                one for one in running if one.get_status() != openvino_genai.GenerationStatus.RUNNING
            ]:
                written += len(ended.read_all()[0].generated_ids)
                running.remove(ended)
        return written

    answer([(len(calls), {"messages": [{"role": "user", "content": "Hi"}], "prefill": "", "written": 1})])
    started, cpu_before = time.perf_counter(), time.process_time()
    written = answer(list(enumerate(calls)))
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_before

    def predictions(tokens, wanted):
        """The pipeline gives no logits, so they come from the same converted model without it."""
        request = openvino.compile_model(
            f"{folder}/openvino_model.xml", "CPU", threads
        ).create_infer_request()
        ids = np.array([tokens])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "beam_idx": np.zeros(1, np.int32)}
        logits = request.infer(inputs | {"position_ids": np.arange(len(tokens))[None]})["logits"]
        return torch.tensor(logits[0, -wanted:]).log_softmax(-1)

    times = {"seconds": seconds, "cpu_seconds": cpu_seconds, "written": written}
    return times | {"divergence": divergence(model, predictions)}
