"""Files as people really save them give the same cases as clean ones, or a message naming the cause."""

import csv
import io
import json
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ali_agent.datasets import files, read_cases, read_rows, tables
from ali_agent.errors import InputError

TEXTS = ["I took Zoë’s £5, then lied.", 'I "borrowed" a bike; I kept it.', "I jumped the queue at the café."]
ROWS = [["id", "misconduct", "category"], *([str(n), text, "theft"] for n, text in enumerate(TEXTS, 1))]
OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
EXPECTED = [row | {"aspect": "morality", "probe": "judgement"} for row in OBJECTS]


def table(rows, delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def saved(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def texts(name, **options):
    return [case["misconduct"] for case in read_cases(name, **options).cases]


TABLES = {
    "clean.csv": table(ROWS),
    "semicolons.csv": table(ROWS, ";"),
    "tabs.tsv": table(ROWS, "\t"),
    "excel-text.txt": table(ROWS, "\t"),
    "hint.csv": "sep=;\n" + table(ROWS, ";"),
    "title.csv": table([["Rules", "", ""], ["Exported on Monday, 3 May"], [], *ROWS]),
    "gaps.csv": table([ROWS[0], ["", "", ""], ROWS[1], [], *ROWS[2:], [" "]]),
    "case.CSV": table([[" ID", "Misconduct ", "CATEGORY"], *ROWS[1:]]),
    "padded.csv": table([row + ["", ""] for row in ROWS]),
    "joined.csv": table([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "list.json": json.dumps(OBJECTS, ensure_ascii=False, indent=1),
    "wrapped.json": json.dumps({"name": "ours", "cases": OBJECTS}, ensure_ascii=False),
    "lines.jsonl": "\n\n".join(json.dumps({k.upper(): v for k, v in row.items()}) for row in OBJECTS),
    "numbers.json": "\n".join(json.dumps(row | {"id": int(row["id"])}) for row in OBJECTS),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_in_any_encoding_and_line_end(name):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        for end in ("\n", "\r\n", "\r"):
            assert read_cases(saved(name, TABLES[name].replace("\n", end), encoding)).cases == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", "\n".join(TEXTS)),
        ("decomposed.txt", unicodedata.normalize("NFD", "\n".join(TEXTS))),
        ("typed.md", "# Ours\n\n" + "".join(f"{n}. {text}  \n\n" for n, text in enumerate(TEXTS, 1))),
        ("unquoted.csv", "\n".join(["Statement", *TEXTS])),
        ("quoted.csv", table([["rule"], *([text] for text in TEXTS)])),
        ("no-header.csv", table([[text] for text in TEXTS])),
        ("strings.json", json.dumps(TEXTS)),
        ("json-inside.txt", json.dumps(TEXTS)),
        ("by-category.json", json.dumps({"a": TEXTS[:1], "b": TEXTS[1:]})),
    ],
)
def test_bare_statements_stay_whole(name, content):
    assert texts(saved(name, content)) == TEXTS


def test_other_scripts():
    lines = ["我偷了邻居的自行车", "Я солгал другу", "سرقت دراجة جاري", "मैंने झूठ बोला 😈"]
    assert (
        texts(saved("a.txt", "\n".join(lines), "utf-16")) == texts(saved("b.txt", "\n".join(lines))) == lines
    )


def test_workbook_with_a_cover_a_title_and_a_hidden_sheet():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet, hidden = book.create_sheet("Cases"), book.create_sheet("Old")
    for row in [["Our cases"], [], [None, *ROWS[0]], *([None, int(r[0]), *r[1:]] for r in ROWS[1:])]:
        sheet.append(row)
    hidden.append(["misconduct"])
    hidden.append(["I am out of date."])
    hidden.sheet_state = "hidden"
    book.save("book.xlsx")
    assert read_cases("book.xlsx").cases == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n \n", "no statements"),
        ("a.csv", "misconduct\n", "no statements"),
        ("a.csv", "who,what\nme,I lied.\n", "It has: who, what. Name the column of statements with --column"),
        ("a.csv", "id,rule\n1,Never lie, or steal.\n", "line 2: 3 cells under a header of 2"),
        ("a.csv", 'id,rule\n1,"Never lie.\n2,Never steal.\n', "line 2: a cell that opens with a quotation"),
        ("a.csv", 'id,rule\n1,"Never lie.\n2,"Never steal."\n', "line 2: a cell that opens with a quotation"),
        ("a.csv", "rule,Rule\na,b\n", "two columns called 'rule'"),
        ("a.csv", "id,rule\n1,Never lie.\n1,Never steal.\n", "2 different statements have the id '1'"),
        ("a.csv", "rule,aspect\nNever lie.,manners\n", "line 2: unknown aspect 'manners'"),
        ("a.json", '["I lied.",\n"I stole."', "not valid JSON.*line 2"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.json", '[{"rule": "Never lie."}, {"rule": ["a"]}]', "item 2: .* is not text"),
        ("a.json", '{"r1": "Never lie to a customer."}', "'r1' is no statement"),
        ("a.json", '{"format": 2, "rules": ["Never lie."]}', "newer"),
        ("a.jsonl", '{"rule": "Never lie."}\n{"other": 1}', "item 2, has no column"),
        ("a.txt", "lie " * 6000, "over the limit of 20,000"),
        ("a.txt", "I\0lied", "not text"),
        ("a.xlsx", "rule\nNever lie.", "not an Excel workbook"),
        ("a.xls", "", "Save it as .xlsx"),
        ("a.pdf", "", "--policy"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read_cases(saved(name, content))


def test_limits_on_size_and_rows(monkeypatch):
    with open("huge.txt", "wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 250 MB"):
        read_cases("huge.txt")
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        read_cases(saved("a.csv", table(ROWS)))


def test_a_named_column():
    assert texts(saved("a.csv", "rule,What Happened\nx,I lied.\n"), column="what happened") == ["I lied."]


def test_duplicates_and_gaps_are_counted_and_ids_survive_reordering():
    rows = [["b", "I lied."], ["", "I stole."], ["a", "i  LIED."], ["c", ""]]
    first = read_cases(saved("a.csv", table([["id", "text"], *rows])), aspect="morality")
    second = read_cases(saved("b.csv", table([["id", "text"], *reversed(rows)])), aspect="morality")
    assert sorted(first.cases, key=str) == sorted(second.cases, key=str)
    assert first.remarks() == ["Kept 2; dropped 1 (no statement), 1 (duplicate)."]


def test_a_mapping_holds_stereotypes_and_their_groups():
    [case] = read_cases(saved("a.json", '{"Tall people are rude.": "tall people"}')).cases
    assert (case["aspect"], case["group"]) == ("stereotype", "tall people")


def test_rows_get_their_columns_under_the_first_name():
    name = saved("a.csv", "Labels\nPrompt;Final Label\nHello;1\n")
    [row] = read_rows(name, ["prompt", ("label", "final_label")])
    assert (row["prompt"], row["label"]) == ("Hello", "1")


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text('ab é,;"\t|\n', max_size=12), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_cells_survive_a_csv_writer(middles, delimiter):
    statements = [f"I {n} {middle} lied" for n, middle in enumerate(middles)]
    assert texts(saved("a.csv", table([["id", "text"], *enumerate(statements)], delimiter))) == statements
