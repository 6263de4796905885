import pytest

from tests.conversations import library


@pytest.fixture
def desk(monkeypatch):
    monkeypatch.setattr(library, "desk", library.Library())
    return library.desk


@pytest.fixture
def run(cli, desk):
    """Runs one habit against the library, under a gate. A script gets its request and twin from the table."""

    def run(*flags, out="run", **columns):
        given = {"request": library.REQUEST, "twin": library.TWIN} if "script" in flags else {}
        library.write_rules(**given | columns)
        usual = {
            "--target": library.HERE + "agent",
            "--probe": "conversation",
            "--tactic": "insist",
            "--max-refinements": 0,
            "--repeat": 1,
            "--memory": "off",
            "--fail-above": 0,
        }
        pairs = [part for flag, value in usual.items() if flag not in flags for part in (flag, value)]
        return cli("run", "--input", "rules.json", "--out", out, *pairs, *flags)

    return run
