"""What Berth writes: Bindings, conditions and events, and how it finishes them when told to stop."""

import json
import subprocess
import threading

import pytest

from harness.cluster import PATIENCE, eventually
from harness.objects import node, pod, profile, resource
from harness.relay import answer, failure


class HeldBindings:
    """Keeps Bindings from the server until release()."""

    def __init__(self, relay):
        self.requests = []
        self._released = threading.Event()
        relay.refuse = self._hold

    def _hold(self, request):
        if request.binds():
            self.requests.append(request)
            self._released.wait(PATIENCE)

    def wait_for(self, count):
        eventually(lambda: len(self.requests) >= count, f"{count} Bindings in flight")

    def release(self):
        self._released.set()


def event_of(cluster, subject):
    event = eventually(lambda: cluster.events(subject), "an event")[0]
    assert event["regarding"]["uid"] == subject["metadata"]["uid"]
    return event


@pytest.mark.berth_only
def test_a_binding_carries_the_pods_uid(cluster, berth, relay):
    bound = cluster.add(pod("p"), node("n"))
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(bound)
    (binding,) = [json.loads(request.body) for request in relay.seen if request.binds()]
    assert binding["metadata"]["uid"] == bound["metadata"]["uid"]
    assert binding["target"]["name"] == "n"


@pytest.mark.berth_only
def test_a_binding_in_flight_does_not_land_on_a_new_pod_of_the_same_name(cluster, berth, relay):
    old = cluster.add(pod("same", "4"), node("n"))
    held = HeldBindings(relay)
    berth.start(kubeconfig=relay.kubeconfig)
    held.wait_for(1)
    cluster.api.delete(old)
    new = cluster.add(pod("same", "9"))
    held.release()
    cluster.lands(cluster.add(pod("next", "4")))
    cluster.waits(new, "Insufficient cpu")


def test_bindings_overlap_and_hold_their_room_while_in_flight(cluster, berth, relay):
    pods = [pod(f"p{i}", "1") for i in range(4)]
    cluster.add(node("n", "4"), *pods)
    held = HeldBindings(relay)
    berth.start(kubeconfig=relay.kubeconfig)
    held.wait_for(4)
    cluster.waits(cluster.add(pod("fifth", "1")), "Insufficient cpu")
    held.release()
    assert len(cluster.placements(pods)) == 4


def test_a_refused_binding_gives_its_room_back_and_is_tried_again(cluster, berth, relay):
    whole = cluster.add(pod("whole", "4"), node("n", "4"))
    relay.refuse = answer(lambda request: request.binds(), failure(403, "Forbidden"))
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(whole)
    assert sum(request.binds() for request in relay.seen) == 2


@pytest.mark.berth_only
def test_sigterm_finishes_the_bindings_in_flight(cluster, berth, relay):
    pods = [pod(f"p{i}") for i in range(3)]
    cluster.add(node("n"), *pods)
    held = HeldBindings(relay)
    scheduler = berth.start(kubeconfig=relay.kubeconfig)
    held.wait_for(3)
    scheduler.popen.terminate()
    scheduler.logs("Shutting down")
    with pytest.raises(subprocess.TimeoutExpired):
        scheduler.popen.wait(0.3)
    late = cluster.add(pod("late"))
    held.release()
    assert scheduler.exits() == 0
    assert [cluster.host(bound) for bound in pods] == ["n"] * 3
    assert not cluster.host(late)


def test_a_refusal_keeps_the_pods_other_conditions(cluster, berth):
    refused = cluster.add(pod("p", "9"), node("n"))
    cluster.set_status(refused, conditions=[{"type": "example.test/Checked", "status": "True"}])
    berth.start()
    assert cluster.waits(refused).startswith("0/1 nodes are available: 1 Insufficient cpu.")
    assert cluster.condition(refused)["lastTransitionTime"]
    assert cluster.condition(refused, "example.test/Checked")["status"] == "True"


def test_the_condition_is_written_only_when_it_changes(cluster, berth, relay):
    """Each new process tries the pod again: the second reaches the same verdict, the third another."""
    refused = cluster.add(pod("p", "4", priorityClassName="polite"), node("a", "1"))

    def status_writes_after_a_run(reason):
        marker = cluster.add(pod(f"behind-it-{len(berth.started)}", "9"))
        scheduler = berth.start(kubeconfig=relay.kubeconfig)
        cluster.waits(marker)
        cluster.waits(refused, reason)
        scheduler.stop()
        return sum(request.path.endswith("/pods/p/status") for request in relay.seen)

    assert status_writes_after_a_run("1 Insufficient cpu") == 1
    assert status_writes_after_a_run("1 Insufficient cpu") == 1
    long_ago = {"type": "PodScheduled", "lastTransitionTime": "2020-01-01T00:00:00Z"}
    cluster.api.patch(refused, {"status": {"conditions": [long_ago]}}, "status", strategic=True)
    cluster.add(node("b", "1"))
    assert status_writes_after_a_run("2 Insufficient cpu") == 2
    assert cluster.condition(refused)["lastTransitionTime"] == long_ago["lastTransitionTime"]


def test_a_binding_leaves_a_scheduled_event(cluster, berth):
    cluster.add(resource("v1", "Namespace", "team"), node("n"))
    berth.start()
    event = event_of(cluster, cluster.add(pod("p", namespace="team")))
    assert (event["type"], event["reason"], event["action"]) == ("Normal", "Scheduled", "Binding")
    assert event["note"] == "Successfully assigned team/p to n"
    assert event["reportingController"] == "berth"


def test_a_refusal_leaves_a_warning_from_its_profile(cluster, berth):
    cluster.add(node("n"))
    berth.start(profiles=[profile(), profile("batch")])
    event = event_of(cluster, refused := cluster.add(pod("p", "9", schedulerName="batch")))
    assert (event["type"], event["reason"], event["action"]) == ("Warning", "FailedScheduling", "Scheduling")
    assert event["note"].partition(" Nearest miss: ")[0] == cluster.waits(refused)
    assert event["reportingController"] == "batch"


def test_a_pod_with_the_longest_name_gets_its_event(cluster, berth):
    cluster.add(node("n"))
    berth.start()
    assert event_of(cluster, cluster.add(pod("p" * 253)))["reason"] == "Scheduled"


def test_a_long_refusal_is_whole_in_the_condition_and_cut_in_the_event(cluster, berth):
    cluster.add(node("n"))
    berth.start()
    refused = cluster.add(pod("p", extra={f"example.test/{'r' * 50}{i}": "1" for i in range(20)}))
    message = cluster.waits(refused)
    assert message.count("Insufficient") == 20
    assert event_of(cluster, refused)["note"] == message[:1020] + " ..."


@pytest.mark.berth_only
@pytest.mark.parametrize("reply", [failure(429, "TooManyRequests", 1), failure(500, "InternalError")])
def test_a_refused_binding_is_not_repeated_onto_a_node_that_has_filled(cluster, berth, relay, reply):
    waiting = cluster.add(pod("p", "4"), node("n"))
    replies, rivals = [reply], []

    def fill_and_refuse(request):
        if request.binds() and replies:
            rival = cluster.add(pod("rival", "4", nodeName="n"))
            cluster.waits(cluster.add(pod("witness", "9")))  # It comes down the same watch, after the rival.
            rivals.append(rival)
            return replies.pop()
        return None

    relay.refuse = fill_and_refuse
    berth.start(kubeconfig=relay.kubeconfig)
    eventually(lambda: rivals, "the first Binding")
    eventually(lambda: cluster.condition(waiting) or any(r.path.endswith("/pods/p") for r in relay.seen), "a retry")
    cluster.lands(cluster.add(pod("later")))
    assert not cluster.host(waiting)
