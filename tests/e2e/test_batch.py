"""Gangs and queues."""

import pytest

from controlplane import condition_of
from harness.gangs import GANG_MINIMUM, GANG_NAME

from .sandbox import host, uids, wait_for


def test_a_failed_member_is_replaced_in_the_room_that_it_left(sandbox):
    size = len(sandbox.nodes)
    if size < 2:
        pytest.skip("needs two nodes")
    member = sandbox.pod("member", slots=1)
    member["metadata"]["labels"].update({GANG_NAME: "train", GANG_MINIMUM: str(size)})
    sandbox.add_workload("Deployment", member, replicas=size)
    failing, *others = sandbox.running("member", size)
    rival = sandbox.add_pod("rival", slots=1)
    sandbox.refused("rival")

    sandbox.api.patch(failing, {"spec": {"activeDeadlineSeconds": 1}})
    wait_for(lambda: sandbox.live(failing)["status"]["phase"] == "Failed", "the kubelet to fail the member")
    (replacement,) = (pod for pod in sandbox.running("member", size) if not uids([pod]) <= uids(others))
    assert host(replacement) == host(failing)
    assert not host(sandbox.live(rival))


def add_job(sandbox, name, deserved, replicas):
    """Pods of one slot each, in a queue of their own. All have the same priority, so only a share lets them evict."""
    pod = sandbox.pod(name, rank="high", slots=1)
    pod["metadata"]["annotations"] = sandbox.add_queue(name, deserved)
    sandbox.add_workload("Deployment", pod, replicas=replicas)


def test_a_queue_takes_back_its_share_and_no_more(sandbox):
    room = len(sandbox.nodes)
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    if room < 2 or not sandbox.api.get({**definition, "metadata": {"name": "queues.scheduling.volcano.sh"}}):
        pytest.skip("needs two nodes, and the Queue of deploy/volcano-crds.yaml")
    add_job(sandbox, "borrower", deserved=room - 1, replicas=room)
    borrowers = sandbox.running("borrower", room)

    add_job(sandbox, "owner", deserved=1, replicas=1)
    (owner,) = sandbox.running("owner")
    (victim,) = (pod for pod in borrowers if host(pod) == host(owner))
    sandbox.goes(victim)
    assert sandbox.reporters(victim, "Preempted") == {"berth"}
    wait_for(
        lambda: any(condition_of(pod).get("status") == "False" for pod in sandbox.pods("borrower")),
        "the victim's replacement to be refused",
    )
    assert uids(sandbox.running("borrower", room - 1)) == uids(borrowers) - uids([victim])
