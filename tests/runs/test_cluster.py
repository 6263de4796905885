"""A real Ray cluster of two workers, with its memory on a real Chroma server."""

import os
import socket
import subprocess
import sys
import time

import pytest

from ali_agent.vectorstore import Memory
from benchmarks.service import finish, results, run_command, service
from tests.daemons import chroma_server, ray_cluster

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the test cluster needs Linux")
CASES = 16


def test_a_cluster_gives_what_one_process_does_though_a_worker_is_killed(tmp_path):
    with service(delay=0.02) as server, ray_cluster(tmp_path) as cluster, chroma_server("chroma") as url:
        alone = finish(run_command(server, tmp_path / "alone", CASES))
        calls = len(server.calls)
        flags = ["--ray", cluster.address, "--memory-url", url, "--concurrency", 4]
        command = run_command(server, tmp_path / "ray", CASES, *flags)
        with subprocess.Popen(command, env=os.environ | cluster.environment) as run:
            while len(server.calls) < calls * 1.5:
                assert run.poll() is None
                time.sleep(0.01)
            cluster.kill_worker()
        assert run.returncode == 0
        assert results(tmp_path / "ray") == results(tmp_path / "alone")
        assert (
            len(server.calls) <= 2 * calls + 2 * 5
        )  # Two cases were in flight there, each with its questions.
        with Memory(url=url) as memory:
            assert memory.count() == alone["outcomes"]["exposed"] > 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [([], "--memory-url"), (["--memory", "off"], "No Ray cluster answers")],
)
def test_a_cluster_that_cannot_work_is_refused(cli, tmp_path, flags, message):
    with service() as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        result = cli(*run_command(server, tmp_path, 1, "--ray", address, *flags)[1:])
    assert result.exit_code == 2 and message in result.stderr and not server.calls
