"""The ports that `tests/run --vm` forwards to its own guests' kubelets serve the API server, and nobody else."""

import http.client
import os
import ssl
from contextlib import closing
from pathlib import Path

import pytest

from controlplane import Authority
from e2e.connection import connect
from e2e.installation import NAMESPACE, Installation
from e2e.sandbox import PATIENCE, wait_for
from harness.objects import name_of

PORTS = [int(port) for port in os.environ.get("BERTH_VM_KUBELET_PORTS", "").split()]
LISTENING, LOOPBACK = "0A", "0100007F"  # As /proc/net/tcp spells them.

pytestmark = pytest.mark.skipif(not PORTS, reason="run these with tests/run --vm")


def status_of(port, credentials=None):
    tls = ssl.create_default_context(cafile=os.environ["BERTH_VM_KUBELET_CA"])
    if credentials:
        tls.load_cert_chain(*credentials)
    with closing(http.client.HTTPSConnection("127.0.0.1", port, context=tls, timeout=PATIENCE)) as connection:
        connection.request("GET", "/pods")
        return connection.getresponse().status


def test_an_anonymous_request_is_refused():
    assert {status_of(port) for port in PORTS} == {401}


def test_another_authoritys_certificate_is_refused(tmp_path):
    credentials = Authority(tmp_path, "kubelet-ca").issue_client("kube-apiserver")
    assert {status_of(port, credentials) for port in PORTS} == {401}


def test_the_ports_are_open_on_loopback_alone():
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    listeners = [row[1].split(":") for row in rows if row[3] == LISTENING]
    assert [address for address, port in listeners if int(port, 16) in PORTS] == [LOOPBACK] * len(PORTS)


def test_the_api_server_can_read_a_pods_log():
    with connect(Path(os.environ["BERTH_E2E_KUBECONFIG"])) as api:
        replica = wait_for(Installation(api).replicas, "a replica of Berth")[0]
        assert "Starting Berth" in api.request("GET", f"/api/v1/namespaces/{NAMESPACE}/pods/{name_of(replica)}/log")
