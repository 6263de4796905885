"""Real servers on loopback: Chroma, `transformers serve` and a Ray cluster."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

BIN = Path(sys.executable).parent

_CLUSTER = """
import sys
from ray.cluster_utils import Cluster
head = {"num_cpus": 0, "include_dashboard": False}
cluster = Cluster(initialize_head=True, head_node_args=head, enable_token_auth=False)
nodes = [cluster.add_node(num_cpus=1) for _ in range(2)]
print(cluster.address, flush=True)
for _ in sys.stdin:
    cluster.remove_node(nodes.pop(), allow_graceful=False)
"""


@contextmanager
def listening(program, *arguments, health, environment=None, cwd=None):
    """Runs an installed server on a free port, and gives its address once `health` answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [BIN / program, *arguments, "--host", "127.0.0.1", "--port", str(port)]
    with _process(
        command, stdout=subprocess.DEVNULL, env=os.environ | (environment or {}), cwd=cwd
    ) as process:
        while not _answers(url + health):
            if process.poll() is not None:
                raise RuntimeError(f"{program} ended with status {process.returncode}")
            time.sleep(0.2)
        yield url


def chroma_server(folder):
    return listening("chroma", "run", "--path", folder, health="/api/v2/heartbeat")


class RayCluster:
    """A head and two workers. A driver needs `environment` too."""

    def __init__(self, process, environment):
        self._process, self.environment = process, environment
        self.address = process.stdout.readline().strip()

    def kill_worker(self):
        children = psutil.Process(self._process.pid).children(recursive=True)
        next(child for child in children if _title(child).startswith("ray::_RayWorker")).kill()

    def kill_node(self):
        print(file=self._process.stdin, flush=True)


@contextmanager
def ray_cluster(home):
    # Without this file, the head asks the clouds' metadata services where it is, even with statistics off.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = {
        "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")),
        "HOME": str(Path(home).resolve()),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:0",  # Ray reports even that statistics are off.
        "RAY_AUTH_MODE": "disabled",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this keeps Ray on loopback.
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with _process([sys.executable, "-c", _CLUSTER], env=os.environ | environment, **pipes) as process:
        yield RayCluster(process, environment)


@contextmanager
def _process(command, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
            process.send_signal(signal.SIGKILL)


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success


def _title(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""
