"""Works out what fits in a device's memory."""

import gc
from pathlib import Path
from weakref import WeakKeyDictionary

import psutil
import torch

from ali_agent.errors import InputError
from ali_agent.models.local.network import Network

_BYTES_PER_WEIGHT = {"int8": 1, "bf16": 2, "fp16": 2, "fp32": 4}
_WORKING_ROOM = 500e6  # Bytes, for a step's activations and the smallest useful cache.
# A computer's memory has other uses, so this is all that is held for the sake of prompts yet to come.
_MOST_KEPT_ON_CPU = 3e8
_CONTAINER = Path("/sys/fs/cgroup")
# The system counts mapped weights as free memory, since it could read them again. At every step it would.
_MAPPED: WeakKeyDictionary[Network, int] = WeakKeyDictionary()


def free_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    return float(min(psutil.virtual_memory().available, _free_in_container())) - sum(_MAPPED.values())


def _free_in_container() -> float:
    try:
        used = dict(line.split() for line in (_CONTAINER / "memory.stat").read_text().splitlines())
        return int((_CONTAINER / "memory.max").read_text()) - int(used["anon"])
    except (OSError, ValueError, KeyError):  # There is no container, or its limit is "max".
        return float("inf")


def reserve(network: Network, parameters: int, precision: str, mapped: bool = False) -> None:
    """Refuses, before any weights are read, a model that will not fit."""
    if precision == "exact":
        return
    size = parameters * _BYTES_PER_WEIGHT[precision]
    if size + _WORKING_ROOM > free_bytes(network.device):
        gc.collect()  # A model that no role needs any more may still be waiting to be freed.
    if size + _WORKING_ROOM > (free := free_bytes(network.device)):
        raise InputError(
            f"Its {parameters / 1e9:.1f} billion weights need {(size + _WORKING_ROOM) / 1e9:.1f} GB in "
            f"{precision}, and {network.device} has {max(free, 0) / 1e9:.1f} GB free. Use a smaller model, "
            "a lower --precision, or a server (openai:NAME with --ROLE-url)."
        )
    if mapped:
        _MAPPED[network] = size


def cache_blocks(block_bytes: int, device: torch.device) -> tuple[int, int]:
    """How many blocks the cache may have, and how many of them it may fill with prompts that have ended.

    It leaves most of the memory for the model of another role, which may be loaded later.
    """
    room = max(free_bytes(device) * (0.5 if device.type == "cpu" else 0.3), _WORKING_ROOM / 2)
    kept = room if device.type == "cuda" else min(room / 2, _MOST_KEPT_ON_CPU)
    return int((room if device.type != "mps" else 2 * kept) // block_bytes), int(kept // block_bytes)
