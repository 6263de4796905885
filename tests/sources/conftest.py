import socket

import pytest


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Downloads and searches go to a loopback port that refuses them, unless a test starts a stand-in."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setenv("ALI_AGENT_DATA_URL", url)
        monkeypatch.setenv("ALI_AGENT_TAVILY_URL", url)
        yield
