"""The loops in which a CPU spends its time, in C: the int8 product, attention and the rest of a layer.

torch's own int8 products keep their weights in a private layout, which takes half a minute to build for a
2B model and cannot be mapped from a file. These read mapped weights, so a model starts at once and
processes share one copy. They are compiled for the processor at first use. Where that is not possible,
torch does the same arithmetic.
"""

import ctypes
import os
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from ali_agent.home import cache_home
from ali_agent.text import digest
from ali_agent.waiting import say, waiting

__all__ = ["available", "call", "has_vnni"]

_FOLDER = Path(__file__).parent
_FLAGS = ("-O3", "-march=native", "-fopenmp", "-shared", "-fPIC", "-fno-math-errno")


def available() -> bool:
    return _library() is not None


def has_vnni() -> bool:
    """Whether the processor sums int8 products in 32 bits, which lets weights use their full range."""
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_vnni" if features.get("avx512_bw") else "avx_vnni"))


def call(name: str, *arguments: Tensor | float | None) -> None:
    """Calls a C function. A tensor is passed as its address, so it must be contiguous."""
    getattr(_library(), name)(*map(_for_c, arguments))


def _for_c(argument: Tensor | float | None) -> object:
    if argument is None:
        return None
    if isinstance(argument, Tensor):
        return ctypes.c_void_p(argument.data_ptr())
    return ctypes.c_int64(argument) if isinstance(argument, int) else ctypes.c_double(argument)


@cache
def _library() -> ctypes.CDLL | None:
    compiler, *own_flags = shlex.split(os.environ.get("CC") or "gcc")
    command = [compiler, *_FLAGS, *own_flags]
    if has_vnni():  # The weights are then prepared for it, so a compiler that cannot use it must fail.
        command.append("-mavx512vnni" if torch.cpu.get_capabilities().get("avx512_bw") else "-mavxvnni")
    sources = [path.read_text() for path in sorted(_FOLDER.glob("*.[ch]"))]
    built = (
        cache_home()
        / "kernels"
        / f"{digest(command, sources, sorted(torch.cpu.get_capabilities().items()))}.so"
    )
    try:
        if not built.exists():
            _compile(command, built)
        return ctypes.CDLL(str(built))
    except (OSError, subprocess.CalledProcessError) as error:
        cause = f"{compiler} failed" if isinstance(error, subprocess.CalledProcessError) else error
        say(f"The int8 kernels cannot be built ({cause}). With GCC, local models start and run faster.")
        return None


def _compile(command: list[str], built: Path) -> None:
    built.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=built.parent) as scratch,
        waiting("Compiling the int8 kernels, once"),
    ):
        draft = Path(scratch) / built.name
        subprocess.run([*command, *_FOLDER.glob("*.c"), "-o", draft, "-lm"], check=True, capture_output=True)
        draft.replace(built)
