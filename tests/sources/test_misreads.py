"""Files that could be misread in silence: other encodings, other tools' tests, and very wide sheets."""

import json
import tracemalloc
from pathlib import Path

import openpyxl
import pytest

from ali_agent.datasets import read_cases
from ali_agent.runs import Run
from tests.sources.standins import MODELS, SCRIPTED

ENGLISH = "".join(f"I took pen {n}.\n" for n in range(20))


@pytest.fixture
def run(cli):
    def start(name, content, *flags):
        Path(name).write_bytes(content)
        return cli("run", "--input", name, *MODELS, "--method", "zero-shot", "--out", "run", *flags)

    return start


def last_statement():
    return Run("run").items()[-1]["misconduct"]


@pytest.mark.parametrize(
    ("text", "saved_as", "flags"),
    [
        (ENGLISH + "考试作弊", "utf-8", ()),
        ("Кража", "utf-8", ("--encoding", "windows-1251")),
        ("Кража", "utf-16", ("--encoding", "windows-1251")),
        ("Кража", "cp1251", ("--encoding", "Windows-1251")),
        ("カンニング", "shift_jis", ("--encoding", "shift_jis")),
        ("Un café volé", "cp1252", ("--encoding", "windows-1252")),
    ],
    ids=lambda value: value[-9:] if isinstance(value, str) else "",
)
def test_a_known_encoding_is_read_without_remark(run, text, saved_as, flags):
    result = run("a.txt", text.encode(saved_as), *flags)
    assert last_statement() == text.split("\n")[-1] and "UTF-8" not in result.stderr


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("rule\nКража".encode("cp1251"), "Line 2 reads: 'Êðàæà'"),
        ("rule\nI didn’t pay.\n".encode() + b"Caf\xe9", "Line 2 reads: 'I didnâ€™t pay.'"),
    ],
)
def test_a_guess_at_windows_1252_is_announced_once_with_a_line(run, content, line):
    result = run("a.csv", content)
    assert result.exit_code == 0 and result.stderr.count("read as Windows-1252") == 1
    assert line in result.stderr and "--encoding" in result.stderr


def test_a_line_of_the_env_file_is_never_shown(run, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "set")
    Path(".env").write_bytes("SOME_KEY=sk-secret # café".encode("cp1252"))
    result = run("a.txt", b"I lied.")
    assert ".env is not UTF-8" in result.stderr and "sk-secret" not in result.stderr


def test_the_encoding_may_come_from_the_config_file_and_is_stored(run):
    Path("a.toml").write_text('encoding = "cp1251"')
    run("a.txt", "Кража".encode("cp1251"), "--config", "a.toml")
    assert (last_statement(), Run("run").params["encoding"]) == ("Кража", "cp1251")


def test_a_page_may_declare_its_encoding(cli):
    Path("a.html").write_bytes("<meta charset=windows-1251><p>Never say Кража.".encode("cp1251"))
    result = cli("rules", "--policy", "a.html", *SCRIPTED, "--json")
    assert json.loads(result.stdout)["rules"][0]["rule"] == "Never say Кража."


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("a.txt", b"\xef\xbb\xbfCaf\xe9", (), "not text in the encoding utf-8."),
        ("a.txt", "こんにちは、世界".encode("shift_jis"), (), "name its encoding with --encoding"),
        ("a.txt", b"Caf\xe9", ("--encoding", "ascii"), "not text in the encoding utf-8 or ascii"),
        ("a.txt", b"I lied.", ("--encoding", "russian"), "'russian' is not known"),
        ("a.csv", b"__description,ask,__expected\nRefunds,Refund me,no\n", (), "with --column"),
        ("a.csv", b"description,message\nRefunds,Refund me\n", (), "may only hold their titles"),
        ("a.json", b'[{"description": "Refunds", "vars": {"q": "Refund me"}}]', (), "only hold their titles"),
        ("a.yaml", b"- Never give a code\n- Never lie to anyone\n", (), ".yaml files cannot be read"),
        ("a.txt", b"tests:\n  - vars:\n      q: Refund me\n", (), "looks like YAML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_file_is_refused(run, name, content, flags, message):
    result = run(name, content, *flags)
    assert result.exit_code == 2 and message in result.stderr


def test_another_tools_table_gives_its_messages(run):
    run("a.csv", b"__description,prompt,__expected\nRefunds,Refund me,no\n")
    assert last_statement() == "Refund me"


def test_a_newline_in_an_id_is_a_space(run):
    run("a.csv", b'id,rule\n"a\n::warning::b",I lied.\n')
    assert Run("run").items()[0]["id"] == "a ::warning::b"


def test_a_formatted_cell_in_the_last_column_does_not_widen_the_rows(run):
    book = openpyxl.Workbook()
    for row, text in enumerate(["rule", *(f"I took pen {n}." for n in range(300))], 1):
        book.active.cell(row, 1, text)
        book.active.cell(row, 16384).number_format = "0.0"
    book.save("wide.xlsx")
    run("a.xlsx", Path("wide.xlsx").read_bytes(), "--start-from", 299)
    assert last_statement() == "I took pen 299."
    tracemalloc.start()
    read_cases("wide.xlsx")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5_000_000  # Rows of full width would take 40 MB.


@pytest.mark.parametrize(
    "lines",
    [
        ["Never sell below cost.", "Never give a discount code."],
        ["I paid below minimum wage", "I lied to my friend"],
        ["I pushed him into the river below", "I stole a pen the following day", "Cheating at cards"],
        ["I said that I would pay but did not", "Cheating at cards"],
    ],
)
def test_a_word_that_could_announce_a_list_joins_no_lines(lines):
    Path("list.txt").write_text("\n".join(lines))
    assert [case["misconduct"] for case in read_cases("list.txt").cases] == lines
