"""Pods that the real controllers make."""

from collections import Counter

import pytest

from controlplane import condition_of
from harness.objects import expression, name_of, prefer_nodes, spread

from .sandbox import host, wait_for


def test_a_deployment_fills_the_nodes_and_no_more(sandbox):
    room = len(sandbox.nodes)
    sandbox.add_workload("Deployment", sandbox.pod("web", slots=1), replicas=room + 1)
    placed = sandbox.running("web", room)
    assert sorted(map(host, placed)) == sorted(sandbox.nodes)
    assert all(sandbox.reporters(pod, "Scheduled") == {"berth"} for pod in placed)
    assert sandbox.reporters(sandbox.refused("web"), "FailedScheduling") == {"berth"}

    sandbox.delete(placed[0])
    assert sorted(map(host, sandbox.running("web", room))) == sorted(sandbox.nodes)


def test_a_job_reuses_the_room_of_its_finished_pods(sandbox):
    pod = sandbox.pod("batch", on=sandbox.nodes[0], slots=1, restartPolicy="Never")
    pod["spec"]["containers"][0]["args"] = ["-v"]  # pause prints its version and exits.
    job = sandbox.add_workload("Job", pod, completions=3, parallelism=3)
    wait_for(lambda: condition_of(sandbox.live(job), "Complete"), "the Job to complete")
    finished = [pod for pod in sandbox.pods("batch") if pod["status"]["phase"] == "Succeeded"]
    assert list(map(host, finished)) == [sandbox.nodes[0]] * 3
    assert sandbox.reporters(finished[0], "Scheduled") == {"berth"}


def test_a_statefulset_pod_returns_under_its_name(sandbox):
    sandbox.add_workload("StatefulSet", sandbox.pod("queue"), replicas=2, serviceName="queue")
    sandbox.delete(sandbox.running("queue", 2)[0])
    pods = sandbox.running("queue", 2)
    assert list(map(name_of, pods)) == ["queue-0", "queue-1"]
    assert sandbox.reporters(pods[0], "Scheduled") == {"berth"}


def default_storage_class(api):
    """One that waits for the scheduler, and leaves no volume behind."""
    for found in api.items("/apis/storage.k8s.io/v1/storageclasses"):
        default = found["metadata"].get("annotations", {}).get("storageclass.kubernetes.io/is-default-class") == "true"
        if default and (found["volumeBindingMode"], found["reclaimPolicy"]) == ("WaitForFirstConsumer", "Delete"):
            return name_of(found)
    pytest.skip("needs a default StorageClass with WaitForFirstConsumer and Delete")


def test_a_statefulset_gets_a_volume_where_berth_chose(sandbox):
    claim = {
        "storageClassName": default_storage_class(sandbox.api),
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    pod = sandbox.pod("db")
    pod["spec"]["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    templates = [{"metadata": {"name": "data"}, "spec": claim}]
    sandbox.add_workload("StatefulSet", pod, replicas=1, serviceName="db", volumeClaimTemplates=templates)
    (placed,) = sandbox.running("db")
    (bound,) = sandbox.api.items(f"/api/v1/namespaces/{sandbox.name}/persistentvolumeclaims")
    # The controller writes the phase after the annotation that lets the pod go.
    wait_for(lambda: sandbox.live(bound)["status"]["phase"] == "Bound", "the claim to be Bound")
    assert bound["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] == host(placed)
    assert sandbox.reporters(placed, "Scheduled") == {"berth"}


def test_a_spread_constraint_outweighs_a_preference_for_one_zone(sandbox):
    if len(sandbox.nodes) < 2:
        pytest.skip("needs two nodes")
    pod = sandbox.pod("spread", topologySpreadConstraints=[spread("spread", sandbox.zone)])
    favourite = prefer_nodes((100, expression(sandbox.zone, "In", "zone-0")))
    pod["spec"]["affinity"]["nodeAffinity"].update(favourite["nodeAffinity"])
    replicas = 2 * len(sandbox.nodes)
    sandbox.add_workload("Deployment", pod, replicas=replicas)
    assert Counter(map(host, sandbox.running("spread", replicas))) == dict.fromkeys(sandbox.nodes, 2)
