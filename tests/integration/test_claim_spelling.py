"""The API server refuses every patch of a claim whose opaque parameters are not spelt as it would spell them."""

import pytest

from controlplane import ApiError, path_of
from harness import devices
from harness.allocations import device_faults
from harness.cluster import eventually
from harness.objects import node, pod
from harness.relay import failure

pytestmark = pytest.mark.since(34)

# Sent with spaces, unsorted and unescaped; and with what a merge would take for instructions.
PARAMETERS = {"sharing": "<time>", "interval": 1.5, "none": None, "inner": {"$patch": "replace", "kept": 1}}


@pytest.fixture
def claim(cluster):
    cluster.add(node("n"), devices.device_class(), devices.resource_slice("n", devices.gpus(1), "n"))
    made = devices.claim("c", config=[devices.opaque(PARAMETERS)])
    made["metadata"].update(annotations={"note": "kept"}, finalizers=["example.test/kept"])
    stored = cluster.add(made)
    with pytest.raises(ApiError, match="422"):
        cluster.api.patch(stored, {"metadata": {"labels": {"a": "b"}}})
    return stored


def test_such_a_claim_is_allocated_and_loses_nothing(cluster, berth, claim):
    berth.start()
    cluster.lands(cluster.add(devices.using(pod("p"), claim)))
    live = cluster.live(claim)
    assert device_faults(cluster.api) == []
    assert (live["spec"], live["metadata"]["annotations"]) == (claim["spec"], {"note": "kept"})
    assert live["metadata"]["finalizers"] == ["example.test/kept", devices.FINALIZER]
    assert live["status"]["allocation"]["devices"]["config"][0]["opaque"]["parameters"] == PARAMETERS


def allocate_as_kube_scheduler_does(cluster, claim, on="n"):
    """It copies the parameters byte for byte."""
    given = devices.allocation(("n", "gpu0"), on=on)
    given["devices"]["config"] = [{"source": "FromClaim", **devices.opaque(PARAMETERS)}]
    cluster.api.request("PUT", f"{path_of(claim)}/status", {**claim, "status": {"allocation": given}})


@pytest.mark.berth_only
def test_many_pods_join_such_an_allocation_at_once(cluster, berth, claim):
    allocate_as_kube_scheduler_does(cluster, claim)
    pods = [cluster.add(devices.using(pod(f"p{i}"), claim)) for i in range(12)]
    berth.start()
    for each in pods:
        cluster.lands(each)
    assert len(cluster.live(claim)["status"]["reservedFor"]) == len(pods)


@pytest.mark.berth_only
@pytest.mark.parametrize("is_allocated", [False, True])
def test_a_refused_binding_is_undone(cluster, berth, relay, claim, is_allocated):
    if is_allocated:
        allocate_as_kube_scheduler_does(cluster, claim)
    before = cluster.live(claim)
    relay.refuse = lambda request: failure(403, "Forbidden") if request.binds() else None
    berth.start(kubeconfig=relay.kubeconfig)
    waiting = cluster.add(devices.using(pod("p"), claim))
    eventually(lambda: cluster.condition(waiting).get("reason") == "SchedulerError", "the Binding to fail")

    def is_as_before():
        live = cluster.live(claim)
        return (live["status"], live["metadata"]["finalizers"]) == (before["status"], ["example.test/kept"])

    eventually(is_as_before, "the claim to be released")
