"""Reads the `--device` option. Importing this imports torch."""

import torch

from ali_agent.errors import InputError


def device_named(name: str) -> torch.device:
    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if name == "auto":
        return torch.device(next(kind for kind, count in present.items() if count))
    kind, _, index = name.partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= present.get(kind, 0):
        usable = ", ".join(kind for kind, count in present.items() if count)
        raise InputError(f"This machine has no device {name}. Use --device auto, or one of: {usable}.")
    return torch.device(name)


def has_bf16(device: torch.device) -> bool:
    """It is twice as fast as fp32 where the hardware has it, and far slower where it is emulated."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    features = torch.cpu.get_capabilities()
    return device.type != "cpu" or bool(features.get("avx512_bf16") or features.get("bf16"))
