"""Refusals in storms, and replies that are lost, late, cut short, malformed or too large."""

import json
import random
import struct

import pytest

from harness.audit import assert_fills_exactly
from harness.cluster import eventually
from harness.objects import node, pod
from harness.relay import HANG_UP, Hold, Reply, Request, answer, cut_short, failure

pytestmark = pytest.mark.berth_only
JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/vnd.kubernetes.protobuf"}
TOO_LARGE = 17 << 20


def count(relay, matches):
    return sum(map(matches, relay.seen))


def patches_status(request):
    return request.method == "PATCH" and request.path.endswith("/status")


@pytest.mark.parametrize(
    "refusals",
    [
        [failure(429, "TooManyRequests"), failure(429, "TooManyRequests", retry_after=1)],
        [failure(500, "InternalError"), Reply(502, b"<html>"), failure(503, "Unavailable"), failure(504, "Timeout")],
        [failure(401, "Unauthorized")],
    ],
    ids=["429", "5xx", "401"],
)
def test_a_storm_of_refusals_loses_no_pod_and_overfills_no_node(cluster, berth, relay, refusals):
    cluster.api.create_all([node("a"), node("b")])
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("before")))
    dice, storm = random.Random(1), iter(range(50))
    relay.refuse = lambda _: dice.choice(refusals) if dice.random() < 0.7 and next(storm, None) is not None else None
    cluster.api.create_all(pod(f"p{number}", "500m") for number in range(24))
    eventually(lambda: count(relay, Request.binds) > 4, "Bindings")
    relay.cut_watches("pods")
    relay.cut_watches("nodes")
    assert_fills_exactly(cluster.api, 25)


@pytest.mark.parametrize(
    "reply",
    [HANG_UP, failure(500, "InternalError"), cut_short(b'{"kind":'), Reply(201, b" " * TOO_LARGE, JSON)],
    ids=["lost", "500", "truncated", "oversized"],
)
def test_a_binding_whose_reply_is_lost_keeps_its_room(cluster, berth, relay, reply):
    """The watch is stalled, so only asking the server can tell Berth that the pod was bound."""
    first = cluster.add(pod("a", "4", priorityClassName="polite"), pod("b", "4"), node("n"))
    relay.stall_watches("pods")
    relay.falsify = answer(Request.binds, reply)
    berth.start(kubeconfig=relay.kubeconfig)
    assert [event["reason"] for event in eventually(lambda: cluster.events(first), "an event")] == ["Scheduled"]
    assert count(relay, lambda request: request.method == "GET" and request.path.endswith("/pods/a")) > 0
    relay.resume_watches()
    cluster.lands(cluster.add(pod("later")))
    cluster.waits(pod("b"), "Insufficient cpu")


def test_a_binding_that_never_arrived_keeps_its_room_and_is_sent_again(cluster, berth, relay):
    first = cluster.add(pod("a", "4", priorityClassName="polite"), pod("b", "4"), node("n"))
    relay.refuse = answer(Request.binds, HANG_UP, HANG_UP, HANG_UP)
    relay.falsify = answer(lambda request: request.path.endswith("/pods/a"), Reply(200, b"{]", JSON))
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(first)
    cluster.waits(pod("b"), "Insufficient cpu")
    assert {json.loads(request.body)["metadata"]["name"] for request in relay.seen if request.binds()} == {"a"}


def test_a_late_status_patch_does_not_land_on_a_bound_pod(cluster, berth, relay):
    waiting = cluster.add(pod("p", "4"))
    answered = []
    relay.falsify = lambda request: answered.append(request) if patches_status(request) else None
    with Hold(patches_status) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: relay.refuse.held, "the patch")
        cluster.add(node("n"))
        cluster.lands(waiting)
    eventually(lambda: answered, "the server to answer the patch")
    assert cluster.condition(waiting)["status"] == "True"


def test_stuck_status_patches_hold_up_no_binding_and_do_not_outlive_their_pods(cluster, berth, relay):
    cluster.add(node("n"))
    pods = cluster.api.create_all(pod(f"p{number}", "9") for number in range(40))
    with Hold(patches_status) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: len(relay.refuse.held) == 12, "the lane to be full")
        for refused in pods:
            cluster.api.delete(refused)
        cluster.lands(cluster.add(pod("fits")))
    cluster.waits(cluster.add(pod("last", "9")))
    assert count(relay, patches_status) == 12 + 1


@pytest.mark.parametrize(
    ("stream", "reply"),
    [
        ("lists", cut_short(b"k8s\0\x12\x40\x0a", PROTOBUF["Content-Type"])),
        ("lists", Reply(200, b"k8s\0" + b"\xff" * 64, PROTOBUF)),
        ("lists", Reply(200, b'{"items": [{"a": "' + b"x" * TOO_LARGE, JSON)),
        ("lists", Reply(500, b"x" * TOO_LARGE)),
        ("lists", Reply(200, b'{"metadata": {"resourceVersion": "1"}, "items": [{"metadata": 7}]}', JSON)),
        ("watches", cut_short(struct.pack(">I", 500) + b"\x0a\x05ADD", PROTOBUF["Content-Type"])),
        ("watches", Reply(200, struct.pack(">I", TOO_LARGE), PROTOBUF)),
        ("watches", Reply(200, b"\0\1\2", JSON)),
    ],
    ids=[
        *(f"list {fault}" for fault in ("truncated", "malformed", "oversized", "oversized refusal", "malformed pod")),
        *(f"watch {fault}" for fault in ("truncated", "oversized", "malformed")),
    ],
)
def test_a_broken_reply_hides_no_pod(cluster, berth, relay, stream, reply):
    waiting = cluster.add(pod("p", "2"), pod("occupant", "3", nodeName="n"), node("n"))
    relay.refuse = answer(lambda request: getattr(request, stream)("pods"), reply)
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.waits(waiting, "Insufficient cpu")
    cluster.lands(cluster.add(pod("small", "1")))


def test_a_garbled_watch_event_hides_no_pod(cluster, berth, relay):
    cluster.add(node("n"))
    scheduler = berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("before")))
    relay.garble = lambda _, piece: piece.replace(b"ADDED", b"?????")
    cluster.add(pod("occupant", "4", nodeName="n"))
    scheduler.logs("no known type")
    relay.garble = lambda _, piece: piece
    cluster.waits(cluster.add(pod("p", "4")), "Insufficient cpu")
