"""Priority, preemption, other schedulers' pods, and failover."""

import pytest

from controlplane import condition_of
from harness.objects import name_of

from .installation import Installation
from .sandbox import is_ready, wait_for


def contend(sandbox, name, **options):
    """Adds a pod that wants the first node's only slot."""
    return sandbox.add_pod(name, on=sandbox.nodes[0], slots=1, **options)


def test_freed_room_goes_to_the_higher_priority(sandbox):
    holder = contend(sandbox, "holder")
    sandbox.running("holder")
    for name, rank in (("early", "low"), ("urgent", "polite")):
        contend(sandbox, name, rank=rank)
        sandbox.refused(name)
    assert is_ready(sandbox.live(holder))
    sandbox.delete(holder)
    sandbox.running("urgent")
    sandbox.refused("early")


def test_preemption_evicts_only_the_pod_in_the_way(sandbox):
    victim = contend(sandbox, "victim")
    bystander = sandbox.add_pod("bystander", on=sandbox.nodes[0])
    sandbox.running("victim")
    sandbox.running("bystander")
    contend(sandbox, "preemptor", rank="high")
    sandbox.running("preemptor")
    sandbox.goes(victim)
    assert sandbox.reporters(victim, "Preempted") == {"berth"}
    assert is_ready(sandbox.live(bystander))


def test_other_schedulers_pods_are_left_alone_and_their_room_is_counted(sandbox):
    unserved = sandbox.add_pod("unserved", schedulerName=f"{sandbox.name}-nobody")
    theirs = contend(sandbox, "theirs", schedulerName="default-scheduler")
    sandbox.running("theirs")
    ours = contend(sandbox, "ours")
    sandbox.refused("ours")
    assert sandbox.reporters(ours, "FailedScheduling") == {"berth"}
    assert sandbox.reporters(theirs, "Scheduled") == {"default-scheduler"}
    assert not condition_of(sandbox.live(unserved))
    about = {event["regarding"]["name"] for event in sandbox.events() if event.get("reportingController") == "berth"}
    assert not about & {"unserved", "theirs"}


def test_a_standby_takes_over_the_pods_that_wait(sandbox):
    berth = Installation(sandbox.api)
    replicas = berth.replicas()
    if len(replicas) < 2:
        pytest.skip("needs two replicas of Berth")
    holder = contend(sandbox, "incumbent")
    sandbox.running("incumbent")
    contend(sandbox, "heir")
    sandbox.refused("heir")

    leader = wait_for(berth.leader, "a leader")
    # The Lease names a pod unless the replicas go by their machine's name. Then each is tried in turn.
    for suspect in [pod for pod in replicas if leader.startswith(f"{name_of(pod)}_")] or replicas:
        sandbox.delete(suspect)
        wait_for(lambda: len(berth.replicas()) >= len(replicas), "the replica to be replaced")
        if berth.leader() != leader:
            break
    wait_for(lambda: berth.leader() not in ("", leader), "a new leader")
    sandbox.delete(holder)
    (heir,) = sandbox.running("heir")
    assert sandbox.reporters(heir, "Scheduled") == {"berth"}
