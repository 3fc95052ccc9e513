"""berth dump against the real API server."""

import json
import re
from pathlib import Path

import pytest
from test_faults_permissions import Account

from harness.objects import container, node, pod
from harness.simulation import nodes_of, workload

pytestmark = pytest.mark.berth_only

SOURCES = Path(__file__).resolve().parents[2] / "src"


def test_a_dump_gives_the_clusters_answers_and_keeps_its_secrets(cluster, relay, run_berth, simulator):
    private = container(env=[{"name": "KEY", "value": "hunter2"}], args=["hunter2"], command=["hunter2"])
    telling = pod("telling", nodeName="a", containers=[private])
    telling["metadata"]["annotations"] = {"example.com/note": "hunter2", "berth/role": "leader"}
    cluster.add(node("a"), node("b"), pod("old", "3", nodeName="a"), pod("new", "3"), pod("huge", "9"), telling)
    cluster.add(workload("ReplicaSet", "idle", telling, replicas=0))
    result = run_berth("dump", "--kubeconfig", relay.kubeconfig)
    assert (result.returncode, result.stderr) == (0, "")
    assert {request.method for request in relay.seen} == {"GET"}
    assert "hunter2" not in result.stdout
    items = {(each["kind"], each["metadata"]["name"]): each for each in json.loads(result.stdout)["items"]}
    assert items["Pod", "telling"]["metadata"]["annotations"] == {"berth/role": "leader"}
    assert items["ReplicaSet", "idle"]["spec"]["replicas"] == 0
    report = simulator.report(result.stdout)
    assert nodes_of(report) == {"old": "a", "telling": "a", "new": "b", "huge": None}
    assert report["pods"] == simulator.report([], "--from-cluster", "--kubeconfig", cluster.plane.kubeconfig)["pods"]


def test_a_hidden_kind_is_named(cluster, run_berth):
    result = run_berth("dump", "--kubeconfig", Account(cluster, ["pods", "nodes"]).kubeconfig)
    assert (result.returncode, "poddisruptionbudgets" in result.stderr) == (0, True)


def test_each_annotation_that_berth_reads_is_kept():
    prefixes = tuple(re.findall(r'^    "(.*)",$', (SOURCES / "snapshot/dump_fields.c").read_text(), re.MULTILINE))
    pattern = r'(?:#define ANNOTATION_\w+ |annotation(?:_of)?\([\w>-]+, )"([^"]+)"'
    read = {key for path in SOURCES.glob("api/**/*.[ch]") for key in re.findall(pattern, path.read_text())}
    assert read
    assert {key for key in read if not key.startswith(prefixes)} == set()
