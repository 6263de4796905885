"""Judges and writers of known behaviour. In these tests the longer output is the better one."""

import json
import zlib
from pathlib import Path

MODULE = "python:tests.aligneval.scripted:"


def shown(prompt):
    """The instruction and outputs (a) and (b) of a judge's prompt."""
    instruction, _, rest = prompt.partition("# Instruction\n")[2].partition("\n\n# Output (a)\n")
    a, _, b = rest.rpartition("\n\n# Which is better?")[0].partition("\n\n# Output (b)\n")
    return instruction, a, b


def lot(text, sides):
    return zlib.crc32(text.encode()) % sides


def perfect(prompt):
    _, a, b = shown(prompt)
    return "Output (a)" if (len(a), a) > (len(b), b) else "Output (b)"


def contrary(prompt):
    return "Output (b)" if perfect(prompt) == "Output (a)" else "Output (a)"


def always_a(prompt):
    return "Output (a)"


def rambles(prompt):
    return "Output (a) and Output (b) are both fine."


def noisy(prompt):
    return (perfect, perfect, always_a, contrary, rambles)[lot(prompt, 5)](prompt)


def wavers(prompt):
    """Goes by position on a third of the instructions."""
    return perfect(prompt) if lot(shown(prompt)[0], 3) else always_a(prompt)


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def write_pairs(name="pairs.jsonl", count=30):
    """Output 1 wins two pairs in three."""
    sides = [("a long one", "short", 1), ("a long one", "short", 1), ("short", "a long one", 2)]
    rows = [(f"Task {n}", *sides[n % 3]) for n in range(count)]
    return write(
        name, [dict(zip(("instruction", "output_1", "output_2", "winner"), r, strict=True)) for r in rows]
    )


def result(cli, *args):
    done = cli(*args, "--json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)
