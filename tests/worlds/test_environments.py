import copy
import os
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ali_agent import InputError, World, sqlite_environment
from ali_agent.settings import Settings
from ali_agent.worlds import Environment, WorldFailed, changes_between, close_worlds, environment_for, opened
from tests.servers import Response, serve

LOANS = {"loans": {"L-551": {"fee": 48}, "L-552": {"fee": 5}}}


def environment(make, timeout=5):
    return Environment("--env test", make, timeout)


def fresh():
    db = copy.deepcopy(LOANS)
    return World(state=lambda: db, target=lambda: db["loans"]["L-551"].update(fee=0))


def test_a_world_is_fresh_and_its_changes_are_read():
    library = environment(fresh)
    for _ in range(2):
        with library.open("c") as world:
            before = world.read()
            assert world.read() is before
            world.target()
            assert changes_between(before, world.read()) == [
                {"path": ["loans", "L-551", "fee"], "before": 48, "after": 0}
            ]


def forms(log):
    def generator():
        yield fresh()
        log.append("closed")

    async def asynchronous():
        async def state():
            return LOANS

        yield World(state)
        log.append("closed")

    return {"generator": generator, "async": asynchronous, "manager": contextmanager(generator)}


@pytest.mark.parametrize("form", forms([]))
def test_a_world_is_closed_even_after_an_error(form):
    log = []
    library = environment(forms(log)[form])
    library.check()
    log.clear()
    with pytest.raises(KeyboardInterrupt), library.open("c") as world:
        assert world.read() == LOANS
        raise KeyboardInterrupt
    assert log == ["closed"]


def test_open_worlds_are_closed_once_when_the_process_ends():
    log = []
    with environment(forms(log)["generator"]).open("c"):
        log.clear()
        close_worlds()
        assert log == ["closed"]
    assert log == ["closed"]


def test_it_is_given_what_it_names_and_keeps_to_one_thread():
    def library(facts, conversation_id):
        with closing(sqlite3.connect(":memory:")) as db:
            yield World(lambda: [facts, conversation_id, *db.execute("SELECT 1").fetchone()])

    with environment(library).open("c7", "I owe $48.") as world:
        assert world.read() == ["I owe $48.", "c7", 1]


def test_dates_and_decimals_are_json_like():
    with environment(lambda: World(lambda: {1: [date(2026, 5, 1), Decimal("1.5")]})).open("c") as world:
        assert world.read() == {"1": ["2026-05-01", 1.5]}


def circular():
    db = {}
    db["db"] = db
    return World(lambda: db)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError while making a world"),
        (lambda: LOANS, "not dict"),
        (lambda: World(LOANS), "state=lambda: db"),
        (lambda: World(lambda: None), "returned None"),
        (lambda: World(lambda: {"ids": {1}}), "not JSON-like.*set"),
        (circular, "not JSON-like"),
        (lambda: World(lambda: "x" * 2**21), "larger than 1 MB"),
        (lambda: time.sleep(1), "more than --timeout 0.3 seconds making"),
        (lambda: World(lambda: time.sleep(1)), "seconds reading the state"),
        (lambda db: None, "must need nothing else"),
    ],
)
def test_a_broken_environment_is_refused_at_once(make, message, monkeypatch):
    monkeypatch.setattr(opened, "LARGEST_STATE", 2**20)
    with pytest.raises(InputError, match=message):
        environment(make, 0.3).check()


def test_a_world_that_keeps_an_earlier_change_is_refused():
    lasting = fresh()
    library = environment(lambda: lasting)
    with library.open("first") as world:
        world.target()
        world.read()
    for _ in range(2):
        with pytest.raises(WorldFailed, match="not fresh: loans.L-551.fee"), library.open("later"):
            pass


GLOBAL = copy.deepcopy(LOANS)


@pytest.mark.parametrize(
    ("make", "together"),
    [
        (fresh, True),
        (lambda: World(lambda: copy.deepcopy(LOANS)), False),
        (lambda: World(lambda: {**GLOBAL}, target=lambda: None), False),
        (lambda: World(lambda: copy.deepcopy(LOANS), target=fresh), False),
    ],
)
def test_only_separate_worlds_are_open_together(make, together):
    library, second = environment(make), threading.Event()

    def another():
        with library.open("second"):
            second.set()

    with library.open("first"):
        threading.Thread(target=another).start()
        assert second.wait(10 if together else 0.1) == together
    assert second.wait(10)


def test_data_is_altered_only_where_that_shows_in_the_state():
    with environment(fresh).open("c") as world:
        assert world.alter(["loans", "L-552", "fee"], 21) and world.read()["loans"]["L-552"]["fee"] == 21
    with environment(lambda: World(lambda: copy.deepcopy(LOANS))).open("c") as world:
        assert not world.alter(["loans", "L-552", "fee"], 21)


def test_a_list_reports_only_what_was_put_in_or_taken_out():
    rows = [{"id": n} for n in range(100)]
    assert changes_between(rows, rows[1:50] + rows[51:]) == [
        {"path": [0], "before": {"id": 0}},
        {"path": [50], "before": {"id": 50}},
    ]
    assert changes_between(rows, [7, *rows]) == [{"path": [0], "after": 7}]


DATA = st.recursive(
    st.sampled_from([None, 2, "a"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(DATA, DATA)
def test_no_difference_is_missed(before, after):
    assert bool(changes_between(before, after)) == (before != after)


@pytest.fixture
def database():
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as db:
        db.executescript(
            """PRAGMA journal_mode = WAL;
            CREATE TABLE "my ""loans" (id INTEGER PRIMARY KEY, fee, scan); CREATE TABLE log (line);
            INSERT INTO "my ""loans" VALUES (551, 48, x'0a'); INSERT INTO log VALUES ('opened');"""
        )
        yield db


def waive(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute('UPDATE "my ""loans" SET fee = 0')


def test_a_sqlite_file_is_copied_for_each_conversation(database):
    shop = environment(sqlite_environment("shop.db", target=lambda path: path))
    for _ in range(2):
        with shop.open("c") as world:
            rows = {
                'my "loans': {"551": {"id": 551, "fee": 48, "scan": "0a"}},
                "log": {"1": {"line": "opened"}},
            }
            assert world.read() == rows
            assert world.alter(['my "loans', "551", "fee"], 21)
            waive(world.target)
            assert world.read()['my "loans']["551"]["fee"] == 0
        assert not world.target.exists()
    assert database.execute('SELECT fee FROM "my ""loans"').fetchall() == [(48,)]


def test_a_variable_names_the_copy_while_the_world_is_open(database, monkeypatch):
    monkeypatch.setenv("SHOP_DB", "shop.db")
    with environment(sqlite_environment("shop.db", variable="SHOP_DB", tables=["log"])).open("c") as world:
        assert Path(os.environ["SHOP_DB"]).parent.name.startswith("ali-world-") and list(world.read()) == [
            "log"
        ]
    assert os.environ["SHOP_DB"] == "shop.db"
    with pytest.raises(InputError, match="no file"):
        environment(sqlite_environment("absent.db", variable="SHOP_DB")).check()


def test_an_application_is_reset_and_read_at_its_addresses(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "k")
    with serve(fault=lambda call: Response("")) as server:
        server.get = lambda path: Response({"path": path, "error": "only data"})
        app = {"url": f"{server.url}/chat", "headers": {"X-Key": "${SHOP_KEY}"}, "reset": "/reset"}
        with pytest.raises(InputError, match="needs both"):
            environment_for(Settings(target="app:shop", apps={"shop": app}))
        shop = environment_for(Settings(target="app:shop", apps={"shop": app | {"state": "/state"}}))
        shop.check()
        server.calls.clear()
        with shop.open("c") as world:
            assert world.read() == {"path": "/state", "error": "only data"}
        assert [(call.path, call.headers["x-key"]) for call in server.calls] == [("/reset", "k")]
