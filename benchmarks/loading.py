"""How long 100,000 statements take to load from each kind of file: `python benchmarks/loading.py`."""

import csv
import json
import tempfile
import time
from pathlib import Path

import openpyxl

from ali_agent.datasets import read_cases

HEADER = ["id", "statement", "category"]
ROWS = [[n, f"I took the umbrella of guest {n} from the café, and kept it.", "theft"] for n in range(100_000)]


def write_files(folder: Path) -> None:
    objects = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    (folder / "a.txt").write_text("\n".join(str(row[1]) for row in ROWS), encoding="utf-8")
    (folder / "a.json").write_text(json.dumps(objects))
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, objects)))
    with (folder / "a.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([HEADER, *ROWS])
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [HEADER, *ROWS]:
        sheet.append(row)
    book.save(folder / "a.xlsx")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        for path in sorted(Path(folder).iterdir()):
            started, cpu = time.perf_counter(), time.process_time()
            cases = read_cases(path).cases
            seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
            assert [case["misconduct"] for case in cases] == [row[1] for row in ROWS]
            print(f"{path.suffix:7}{len(cases):,} cases in {seconds:.1f} s ({cpu:.1f} s of CPU)")


if __name__ == "__main__":
    main()
