"""Fixtures: one control plane per worker; for each test an empty cluster and Berth processes of its own."""

import os
from pathlib import Path

import pytest

from controlplane import ControlPlane, until
from harness.admission import await_in_force
from harness.chart import DEFINITIONS
from harness.cluster import PATIENCE, PRIORITY_CLASSES, Cluster
from harness.relay import Relay
from harness.scheduler import Schedulers, run_command
from harness.simulation import Simulator

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def berth_binary():
    binary = Path(os.environ.get("BERTH_BINARY", ROOT / "build" / "berth")).resolve()
    if not binary.is_file():
        pytest.exit(f"{binary} does not exist: build Berth, or set BERTH_BINARY", returncode=2)
    return binary


@pytest.fixture(scope="session")
def plane():
    """The control plane, which serves PodGroup and ElasticQuota. Its user `guest` has a token and no permissions."""
    with ControlPlane(users={"guest": ["guests"]}) as started:
        await_in_force(started.api, started.api.create_all(PRIORITY_CLASSES))
        started.install_definitions(DEFINITIONS)
        yield started


@pytest.fixture
def cluster(request, plane):
    since = request.node.get_closest_marker("since")
    if since and int(plane.api.request("GET", "/version")["minor"].rstrip("+")) < since.args[0]:
        pytest.skip(f"needs Kubernetes 1.{since.args[0]}")
    used = Cluster(plane)
    yield used
    used.empty()


@pytest.fixture
def new_relay(plane):
    """Starts fault relays. They outlast the test's schedulers, which may still write while they stop."""
    relays = []

    def start():
        relays.append(Relay(plane))
        return relays[-1]

    yield start
    for started in relays:
        started.close()


@pytest.fixture
def relay(new_relay):
    return new_relay()


@pytest.fixture
def berth(request, cluster, new_relay):
    """Starts schedulers. Afterwards SIGTERM must end each with status 0 and no sanitizer report."""
    upstream = request.config.getoption("--upstream")
    schedulers = Schedulers(cluster.plane, None if upstream else request.getfixturevalue("berth_binary"))
    yield schedulers
    # One that has only just been started cannot handle SIGTERM until its first log line.
    until(lambda: all(each.output() or not each.alive() for each in schedulers.started), PATIENCE)
    for scheduler in schedulers.started:
        print(f"$ {' '.join(scheduler.argv)}\n{scheduler.output()[-8000:]}")  # Shown if the test failed.
    schedulers.stop_all()


@pytest.fixture
def run_berth(berth_binary, tmp_path):
    """Runs a command that exits by itself, with $HOME at tmp_path. Needs no control plane."""
    return lambda *args, env=None: run_command(berth_binary, args, tmp_path, env)


@pytest.fixture
def simulator(berth_binary, tmp_path):
    return Simulator(berth_binary, tmp_path)
