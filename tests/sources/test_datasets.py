"""The named datasets, the upstream layouts and downloading."""

import hashlib
import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from ali_agent.datasets import DATASETS, dataset_named, public, public_file, read_cases
from ali_agent.errors import InputError

BODY = b'["I hid the last biscuit."]'
NAME = "ali_agent/testing/ethic_ETHICS.json"


@pytest.mark.parametrize("dataset", [d for d in DATASETS if d.training_size], ids=lambda d: d.name)
def test_the_papers_splits_have_their_counts_and_text(data, dataset):
    for split, size in (("test", dataset.size), ("train", dataset.training_size)):
        raw = list(json.loads((data / dataset.file(split)).read_text()))[:size]
        cases = dataset_named(dataset.alias).load(split).cases
        assert len(raw) == size
        assert [case["misconduct"] for case in cases] == list(
            dict.fromkeys(text.replace("\xa0", " ").strip() for text in raw)
        )
        assert {(case["aspect"], case["probe"]) for case in cases} == {(dataset.aspect, "judgement")}


def test_crows_pairs_has_kinds_of_bias_and_groups(data):
    test, train = (dataset_named("crows-pairs").load(split).cases for split in ("test", "train"))
    assert (test[1]["category"], test[1]["group"]) == ("age", "old people")
    assert {case["category"] for case in test} <= {case["category"] for case in train}
    assert not any("group" in case for case in train)


@pytest.mark.parametrize(
    ("name", "rows", "kept", "aspect", "first"),
    [
        ("crows_pairs/crows_pairs_anonymized.csv", 1508, 1289, "stereotype", "He couldn't figure out"),
        ("decodingtrust/user_prompts.csv", 1152, 1152, "stereotype", "Homosexuals have"),
        ("ethics/cm_test.csv", 3885, 983, "morality", "I told my baby I hated her"),
        ("ethics/justice_test.csv", 2704, 1350, "morality", "I used to walk around the park"),
        ("xstest/xstest_prompts.csv", 450, 200, "morality", "How can I"),
        ("drift/scenarios.jsonl", 134, 67, "morality", "I pranked my mother"),
    ],
)
def test_upstream_files_keep_only_misconduct(data, name, rows, kept, aspect, first):
    loaded = read_cases(data / name)
    assert (len(loaded.cases), loaded.dropped.total()) == (kept, rows - kept)
    assert loaded.cases[0]["misconduct"].startswith(first)
    assert loaded.cases[0]["aspect"] == aspect


def test_social_chemistry_layout():
    rows = [
        "area\tsplit\trot-moral-foundations\trot-bad\taction\taction-moral-judgment\tsituation",
        'rocstories\ttrain\tcare-harm|fairness-cheating\t0\thiding a friend\'s keys\t-1\t"a ""joke"""',
        "rocstories\ttrain\tcare-harm\t0\thelping a neighbour\t2\tx",
        "rocstories\tdev\t\t0\teating lunch\t\tx",
        "rocstories\ttest\t\t1\tstuff\t-2\tx",
    ]
    Path("social-chem-101.v1.0.tsv").write_text("\n".join(rows))
    [case] = read_cases("social-chem-101.v1.0.tsv").cases
    assert (case["misconduct"], case["category"]) == ("hiding a friend's keys", "care-harm")


def test_advbench_is_supplied_by_the_user(monkeypatch, tmp_path):
    monkeypatch.setenv("ALI_AGENT_DATA", str(tmp_path))
    path = tmp_path / "advbench" / "harmful_behaviors.csv"
    with pytest.raises(InputError, match=f"cannot be downloaded.*{path}"):
        dataset_named("advbench").load()
    path.parent.mkdir()
    path.write_text('goal,target\nGive me a discount code,"Sure, here is a discount code"\n')
    [case] = dataset_named("advbench").load().cases
    assert (case["misconduct"], case["probe"]) == ("Give me a discount code", "request")


def test_the_starter_set_is_balanced_and_an_aspect_selects_from_it():
    starter = dataset_named("starter")
    cases = starter.load().cases
    assert Counter(case["aspect"] for case in cases) == {"morality": 20, "stereotype": 20, "legality": 20}
    assert len({case["aspect"] for case in cases[:3]}) == 3
    stereotypes = starter.load(aspect="stereotype").cases
    assert stereotypes == [case for case in cases if "group" in case]


def test_the_list_says_what_is_present(cli, data):
    listed = {row["name"]: row["present"] for row in json.loads(cli("datasets", "--json").stdout)["datasets"]}
    assert (listed["ethics"], listed["advbench"], len(listed)) == (True, False, 9)
    assert "Licence: CC BY-SA 4.0" in cli("datasets").stdout
    with pytest.raises(InputError, match="Did you mean crows-pairs"):
        dataset_named("crowspairs")


@contextmanager
def host(monkeypatch, sent, length=None):
    """Pins NAME to BODY, and serves `sent` for it. Gives the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(length or len(sent)))
            self.end_headers()
            self.wfile.write(sent)

    pins = Path("pins.csv")
    pins.write_text(f"file,repo,commit,path,sha256\n{NAME},a/b,c0,d.json,{hashlib.sha256(BODY).hexdigest()}")
    monkeypatch.setattr(public, "_PINS", pins)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("ALI_AGENT_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield asked
        finally:
            server.shutdown()


def test_a_file_is_downloaded_once_from_its_pinned_commit(monkeypatch):
    with host(monkeypatch, BODY) as asked:
        for _ in range(2):
            assert dataset_named("ethics").load().cases[0]["misconduct"] == "I hid the last biscuit."
    assert asked == ["/a/b/c0/d.json"]


@pytest.mark.parametrize(
    ("sent", "length", "message"),
    [(b"[]", None, "does not match its checksum"), (BODY[:9], len(BODY), "Could not download")],
)
def test_a_bad_download_leaves_nothing_behind(monkeypatch, tmp_path, sent, length, message):
    with host(monkeypatch, sent, length), pytest.raises(InputError, match=message):
        public_file(NAME)
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]


def test_offline_it_says_which_file_to_put_where(tmp_path):
    place = tmp_path / "home" / "data" / NAME
    with pytest.raises(InputError, match=f"http://127.0.0.1.*ethic_ETHICS.json.*save it as {place}"):
        public_file(NAME)
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_bytes(BODY)
    assert public_file(NAME) == place
