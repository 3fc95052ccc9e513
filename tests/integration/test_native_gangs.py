"""Kubernetes' own Workloads and PodGroups. No server here has them, so these use files, and a CRD as a stand-in."""

import json
import re

import pytest

from controlplane import ControlPlane
from harness.cluster import Cluster, eventually
from harness.objects import node, pod
from harness.relay import Relay
from harness.scheduler import Schedulers, run_command

pytestmark = pytest.mark.berth_only
GROUP = "scheduling.k8s.io"
STAND_IN = "stand-in.example.com"  # A CRD cannot add versions to a built-in group.
IN_GROUP = {"schedulingGroup": {"podGroupName": "gang"}}


def group(version, count):
    policy = {"gang": {"minCount": count}}
    kind, spec = "PodGroup", {"schedulingPolicy": policy}
    if version == "v1alpha1":
        kind, spec = "Workload", {"podGroups": [{"name": "workers", "policy": policy}]}
    metadata = {"name": "gang", "namespace": "default"}
    return {"apiVersion": f"{GROUP}/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def simulate(berth_binary, folder, version, count, *flags):
    """A Job of three pods, and a node with room for seven."""
    member = {"workloadRef": {"name": "gang", "podGroup": "workers"}} if version == "v1alpha1" else IN_GROUP
    template = {"spec": {"containers": [{"name": "c", "image": "i"}], **member}}
    spec = {"parallelism": 3, "template": template}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"}, "spec": spec}
    host = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": {"pods": "7"}}}
    (folder / "all.json").write_text(json.dumps([host, group(version, count), job]))
    return run_command(berth_binary, ["simulate", "-f", str(folder / "all.json"), *flags], folder)


@pytest.mark.parametrize("version", ["v1alpha1", "v1alpha2", "v1alpha3", "v1beta1"])
def test_files_may_use_any_version(berth_binary, tmp_path, version):
    assert simulate(berth_binary, tmp_path, version, 3).returncode == 0
    assert "it has 3 of the 4" in " ".join(simulate(berth_binary, tmp_path, version, 4).stdout.split())
    assert "minCount" in simulate(berth_binary, tmp_path, version, 0).stderr


def definition(*versions):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = [{"name": name, "served": True, "storage": name == "v1alpha2", "schema": schema} for name in versions]
    names = {"kind": "PodGroup", "plural": "podgroups"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"podgroups.{STAND_IN}"},
        "spec": {"group": STAND_IN, "scope": "Namespaced", "names": names, "versions": served},
    }


@pytest.fixture
def plane_of_its_own():
    with ControlPlane() as plane:
        yield plane


def test_a_gang_starts_and_its_group_is_followed_into_a_newer_version(plane_of_its_own, berth_binary, request):
    plane = plane_of_its_own
    cluster, relay, schedulers = Cluster(plane), Relay(plane), Schedulers(plane, berth_binary)
    request.addfinalizer(relay.close)
    request.addfinalizer(schedulers.stop_all)
    relay.reroute = lambda path: re.sub(rf"^/apis/{GROUP}/(?=v1[ab])", f"/apis/{STAND_IN}/", path)
    # Field 43 of a PodSpec takes the place of field 16, a hostname of the same length.
    relay.garble = lambda _, piece: piece.replace(b"\x82\x01\x06ganger", b"\xda\x02\x06\x0a\x04gang")

    def is_served(version):
        return f"{STAND_IN}/{version}" in plane.kubectl("api-versions")

    def is_seen(method, path):
        return any(each.method == method and each.path == f"/apis/{GROUP}/{path}" for each in relay.seen)

    stand_in = cluster.add(definition("v1alpha2"), node("n"))
    eventually(lambda: is_served("v1alpha2"), "the stand-in")
    stored = {**group("v1alpha2", 2), "apiVersion": f"{STAND_IN}/v1alpha2"}
    plane.api.request("POST", f"/apis/{STAND_IN}/v1alpha2/namespaces/default/podgroups", stored)
    schedulers.start(kubeconfig=relay.kubeconfig).logs("Caches are synced")  # A list may be split in mid-field.
    first = cluster.add(pod("first", hostname="ganger"))
    cluster.waits(first, "it has 1 of the 2")
    cluster.lands(cluster.add(pod("second", hostname="ganger")))
    cluster.lands(first)
    eventually(lambda: is_seen("PATCH", "v1alpha2/namespaces/default/podgroups/gang/status"), "a condition")

    plane.api.patch(stand_in, {"spec": definition("v1alpha2", "v1beta1")["spec"]})
    eventually(lambda: is_served("v1beta1"), "the upgrade")

    def has_moved():
        relay.cut_watches("podgroups")
        return is_seen("GET", "v1beta1/podgroups") and is_seen(
            "PATCH", "v1beta1/namespaces/default/podgroups/gang/status"
        )

    eventually(has_moved, "the newer version to be used", within=30, step=1.5)
