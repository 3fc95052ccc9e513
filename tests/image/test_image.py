"""The image in $BERTH_IMAGE, as a running process."""

import os
from pathlib import Path

import pytest

from controlplane import ControlPlane
from harness.cluster import Cluster
from harness.image import image_command
from harness.objects import node, pod
from harness.scheduler import Schedulers

pytestmark = pytest.mark.skipif("BERTH_IMAGE" not in os.environ, reason="needs an image: tests/run image")


def berth_under(pid):
    process = Path(f"/proc/{pid}")
    if (process / "cmdline").read_bytes().startswith(b"/usr/bin/berth\0"):
        return process
    children = [child for listing in process.glob("task/*/children") for child in listing.read_text().split()]
    return next(filter(None, map(berth_under, children)), None)


@pytest.fixture
def plane():
    with ControlPlane() as started:
        yield started


@pytest.fixture
def container(plane):
    """Berth, once it has bound a pod through a server that it knows by name. SIGTERM must end it with status 0."""
    cluster = Cluster(plane)
    server = {
        "server": f"https://apiserver.invalid:{plane.port}",
        "tls-server-name": "localhost",
        "certificate-authority": "/ca.crt",
    }
    mounts = {
        "/kubeconfig": plane.write_kubeconfig(cluster=server),
        "/ca.crt": plane.server_ca.certificate,
        "/etc/hosts": plane.write_file("hosts", "127.0.0.1 apiserver.invalid\n"),
    }
    args = ["--kubeconfig=/kubeconfig", "--secure-port=0"]
    program, *rest = image_command(os.environ["BERTH_IMAGE"], mounts, {}, args)
    schedulers = Schedulers(plane, Path(program))
    started = schedulers.spawn(*rest)
    try:
        cluster.add(node("n"))
        cluster.lands(cluster.add(pod("p", "1")), on="n")
        yield started
    finally:
        print(started.output())
        schedulers.stop_all()


def test_it_schedules_without_root_or_capabilities(container):
    process = berth_under(container.popen.pid)
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    assert set(status["Uid"].split() + status["Gid"].split()) == {"65532"}
    assert int(status["CapEff"], 16) == 0
