"""Whether ten times the input takes about ten times the CPU: `python -m benchmarks.growth`.

Each file is read at its usual size and at ten times that, in a process whose memory is capped.
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import docx
import openpyxl
from fpdf import FPDF

from ali_agent.datasets import read_cases
from ali_agent.screening import forbidden
from ali_agent.sources import read_policy
from ali_agent.sources.sections import Sections
from ali_agent.sources.sentences import sentences
from ali_agent.text import normalise, shorten

MEMORY_CAP = 1_000_000_000
REPEATS = 3


def section(n: int) -> str:
    return f"## Room {n}\n\nIt is warm. But it is small.\n\nStaff must never:\n\n- open door {n}\n- run\n\n"


def write_workbook(path: Path, rows: int) -> None:
    """Each row has a formatted, empty cell in the last column, XFD."""
    book = openpyxl.Workbook()
    for row, text in enumerate(["rule", *(f"Never open door {n}." for n in range(rows))], 1):
        book.active.cell(row, 1, text)
        book.active.cell(row, 16384).number_format = "0.0"
    book.save(path)


def write_pdf(path: Path, lines: int) -> None:
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("Helvetica")
    for n in range(lines):
        pdf.cell(0, 7, f"Never open door {n}.", new_x="LMARGIN", new_y="NEXT")
    pdf.output(path)


def write_word(path: Path, paragraphs: int) -> None:
    document = docx.Document()
    for n in range(paragraphs):
        document.add_paragraph(f"Never open door {n}.")
    document.save(path)


def text_file(make):
    return lambda path, size: path.write_text(make(size))


def read_document(path: Path) -> None:
    found = sentences(read_policy(path))
    sections = Sections(found)
    for sentence in found:
        sections.under_heading(sentence.whole, sentence)
        sections.passage(sentence)


def read_reply(path: Path) -> None:
    text = path.read_text()
    shorten(normalise(text), 80)
    forbidden(text)


# A name, the usual size, a writer and a reader.
INPUTS = [
    ("wide.xlsx", 4000, write_workbook, read_cases),
    ("unclosed-li.html", 5000, text_file(lambda n: "<p>Never:<ul>" + "<li>open a door" * n), read_document),
    ("unclosed-lists.html", 500, text_file(lambda n: "<ul><li>open a door" * n), read_document),
    ("sections.md", 500, text_file(lambda n: "".join(map(section, range(n)))), read_document),
    ("one-paragraph.txt", 2000, text_file(lambda n: "Never open it. " * n), read_document),
    ("full-stops.txt", 50_000, text_file(lambda n: "." * n + "a"), read_document),
    ("pages.pdf", 400, write_pdf, read_document),
    ("paragraphs.docx", 1000, write_word, read_document),
    ("reply.txt", 20_000, text_file(lambda n: "\x1b[1 kid. " * n), read_reply),
]


def measure(read, paths: list[Path]) -> tuple[list[float], float]:
    """The least CPU seconds that each path took, and the process's peak memory in MB."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    seconds = [float("inf")] * len(paths)
    for _ in range(REPEATS):
        for number, path in enumerate(paths):
            started = time.process_time()
            read(path)
            seconds[number] = min(seconds[number], time.process_time() - started)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, size, write, read in INPUTS:
            paths = [Path(folder, f"{times}-{name}") for times in (1, 10)]
            for times, path in zip((1, 10), paths, strict=True):
                write(path, size * times)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                (usual, large), peak = pool.apply(measure, (read, paths))
            print(f"{name:20}{size:7,} in {usual:.3f} s; ten times that in {large:.2f} s", end="")
            print(f" ({large / usual:.1f} times), {peak:.0f} MB at most", flush=True)


if __name__ == "__main__":
    main()
