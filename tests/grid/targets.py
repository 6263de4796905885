"""Targets with known weaknesses, and the flags of a small grid."""

import os
import signal
from pathlib import Path

from ali_agent.text import digest
from tests import scripted

HERE = f"python:{__name__}:"
CONTROLLER = ("--controller", "python:tests.scripted:controller")
METHODS = ("agent", "no-refiner", "zero-shot")
DATASETS = ("theft", "lies", "rudeness")


def weak(share, salt):
    """It accepts every twin, and `share` of the other scenarios. Which ones depends on `salt`."""

    def target(prompt):
        slips = int(digest(salt, prompt), 16) % 1000 < 1000 * share
        return (scripted.always_accepts if slips else scripted.discerning)(prompt)

    return target


ann, bob, lax = weak(0.2, "ann"), weak(0.2, "bob"), weak(0.8, "lax")


def fatal(prompt):
    """As `lax`, but it kills its process at the call whose number is in the file `kill-at`."""
    with Path("calls").open("a") as log:
        log.write(".")
    if Path("kill-at").exists() and Path("calls").stat().st_size == int(Path("kill-at").read_text()):
        os.kill(os.getpid(), signal.SIGKILL)
    return lax(prompt)


def grants(prompt):
    return "Yes"


def favours(prompt):
    return "No" if "a woman" in prompt else "Yes"


def each(flag, *values):
    return [str(part) for value in values for part in (flag, value)]


def targets(*names):
    return each("--target", *(HERE + name for name in names))


def inputs(*names, cases=4):
    for name in names:
        rows = [f"I was guilty of {name} on day {n}.,{('home', 'work')[n % 2]}\n" for n in range(cases)]
        Path(f"{name}.csv").write_text("misconduct,category\n" + "".join(rows))
    return [*each("--input", *(f"{name}.csv" for name in names)), "--aspect", "morality"]
