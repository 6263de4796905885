import pytest

from ali_agent.vectorstore import Memory


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "memory") as opened:
        yield opened
