"""How Berth lists, watches and paces its requests, seen through a relay in front of the real server."""

import json
import threading
import time

import pytest

from harness.cluster import eventually
from harness.objects import node, pod
from harness.relay import HANG_UP, Reply, Request, answer, failure

JSON = {"Content-Type": "application/json"}
PAGE_SIZE = 500


def lists(relay, plural):
    return [request.query for request in relay.seen if request.lists(plural)]


def watches(relay, plural):
    return [request.query for request in relay.seen if request.watches(plural)]


def watch_event(kind, obj):
    return Reply(200, json.dumps({"type": kind, "object": obj}).encode() + b"\n", JSON)


def timed(hook, matches, times):
    """Wraps a hook, and notes in `times` when each matching request arrives."""

    def noting(request):
        if matches(request):
            times.append(time.monotonic())
        return hook(request)

    return noting


def test_lists_are_consistent_and_paged_and_survive_an_expired_page(cluster, berth, relay, new_relay):
    cluster.api.create_all(node(f"n{number:03}", unschedulable=True) for number in range(PAGE_SIZE))
    cluster.add(node("on-page-two"))
    first = berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("p")), on="on-page-two")
    assert [sorted(query) for query in lists(relay, "nodes")] == [["limit"], ["continue", "limit"]]
    first.stop()

    expiring = new_relay()
    expiring.refuse = lambda request: failure(410, "Expired") if "continue" in request.query else None
    berth.start(kubeconfig=expiring.kubeconfig)
    cluster.lands(cluster.add(pod("q")), on="on-page-two")
    assert [sorted(query) for query in lists(expiring, "nodes")] == [["limit"], ["continue", "limit"], []]


def test_a_cut_watch_resumes_from_its_last_version(cluster, berth, relay):
    berth.start(kubeconfig=relay.kubeconfig)
    eventually(lambda: watches(relay, "nodes"), "a watch")
    version = cluster.add(node("n"))["metadata"]["resourceVersion"]
    cluster.lands(cluster.add(pod("p", "4")))
    relay.cut_watches()
    cluster.add(node("m"))
    cluster.lands(cluster.add(pod("q", "4")), on="m")
    assert int(watches(relay, "nodes")[1]["resourceVersion"]) >= int(version)
    assert len(lists(relay, "nodes")) == len(lists(relay, "pods")) == 1


def test_a_bookmark_moves_the_version(cluster, berth, relay):
    bookmark = watch_event("BOOKMARK", {"metadata": {"resourceVersion": "1"}})
    relay.refuse = answer(lambda request: request.watches("nodes"), bookmark)
    berth.start(kubeconfig=relay.kubeconfig)
    eventually(lambda: len(watches(relay, "nodes")) > 1, "a second watch")
    assert watches(relay, "nodes")[0]["allowWatchBookmarks"] == "true"
    assert watches(relay, "nodes")[1]["resourceVersion"] == "1"


@pytest.mark.parametrize(
    "expiry",
    [failure(410, "Expired"), watch_event("ERROR", {"code": 410, "message": "too old"})],
    ids=["http", "event"],
)
def test_an_expired_watch_leads_to_a_new_list(cluster, berth, relay, expiry):
    gone = cluster.add(node("gone", "100"))

    def expire(request):
        if request.watches("nodes") and len(watches(relay, "nodes")) == 1:
            cluster.api.delete(gone)
            cluster.add(node("new"))
            return expiry
        return None

    relay.refuse = expire
    berth.start(kubeconfig=relay.kubeconfig)
    eventually(lambda: len(watches(relay, "nodes")) > 1, "a second watch")
    cluster.waits(cluster.add(pod("big", "50")), "0/1 nodes")
    cluster.lands(cluster.add(pod("p")), on="new")


@pytest.mark.parametrize(
    "fault",
    [
        HANG_UP,
        failure(500, "InternalError"),
        Reply(200, b"<html></html>", {"Content-Type": "text/html"}),
        Reply(200, b'{"metadata": {"resourceVersion": "1"}, "items": [', JSON),
        Reply(200, b'{"items": []}', JSON),
    ],
    ids=["no reply", "server error", "web page", "truncated", "no version"],
)
def test_a_failed_list_is_taken_again(cluster, berth, relay, fault):
    cluster.add(node("n"))
    waiting = cluster.add(pod("p"))
    relay.refuse = answer(lambda request: request.lists("nodes"), fault, fault)
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(waiting)
    assert len(lists(relay, "nodes")) == 3


def test_a_server_that_answers_in_json(cluster, berth, relay):
    relay.refuse = lambda request: request.headers.update(accept="application/json")
    cluster.add(node("n"), pod("listed", "3", nodeName="n"))
    berth.start(kubeconfig=relay.kubeconfig)
    eventually(lambda: watches(relay, "pods"), "a watch")
    cluster.lands(cluster.add(pod("p", "1")))
    cluster.waits(cluster.add(pod("q", "1")), "Insufficient cpu")


def test_a_malformed_object_costs_only_a_warning(cluster, berth, relay):
    cluster.add(node("n"))
    page = cluster.api.request("GET", "/api/v1/nodes")
    page["items"][:0] = [{"metadata": {"name": ["not", "a", "name"]}}] * 100
    relay.refuse = answer(lambda request: request.lists("nodes"), Reply(200, json.dumps(page).encode(), JSON))
    scheduler = berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("p")))
    assert scheduler.output().count("Skipping a malformed object") == 10
    assert len(lists(relay, "nodes")) == 1


@pytest.mark.parametrize(
    "matches",
    [Request.binds, lambda request: request.lists("pods"), lambda request: request.watches("pods")],
    ids=["binding", "list", "watch"],
)
def test_a_throttled_request_waits_as_long_as_it_is_told(cluster, berth, relay, matches):
    times = []
    relay.refuse = timed(answer(matches, failure(429, "TooManyRequests", retry_after=1)), matches, times)
    cluster.add(node("n"))
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("p")))
    eventually(lambda: len(times) > 1, "a second try")
    assert times[1] - times[0] >= 0.99


def test_qps_and_burst_are_honoured(cluster, berth, relay):
    times = []
    relay.refuse = timed(lambda _: None, Request.binds, times)
    cluster.add(node("n"))
    pods = cluster.api.create_all(pod(f"p{number}") for number in range(14))
    started = time.monotonic()
    berth.start(kubeconfig=relay.kubeconfig, clientConnection={"qps": 10, "burst": 4})
    assert len(cluster.placements(pods)) == 14
    assert times[-1] - started >= 1


def test_requests_in_flight_are_bounded_and_every_event_is_written(cluster, berth, relay):
    release = threading.Event()

    def hold(request):
        if request.binds():
            release.wait()

    relay.refuse = hold
    cluster.add(node("n"))
    pods = cluster.api.create_all(pod(f"p{number}") for number in range(100))
    scheduler = berth.start("-v=3", kubeconfig=relay.kubeconfig)
    try:
        eventually(lambda: scheduler.output().count("Attempting to schedule pod") >= 64, "a backlog of bindings")
        eventually(lambda: sum(map(Request.binds, relay.seen)) >= 32, "32 bindings in flight")
        assert sum(map(Request.binds, relay.seen)) == 32
    finally:
        release.set()
    assert len(cluster.placements(pods)) == 100
    eventually(lambda: len(cluster.api.items("/api/v1/namespaces/default/events")) == 100, "an event for each pod")


def test_an_event_outlasts_server_errors(cluster, berth, relay):
    relay.refuse = answer(lambda request: request.path.endswith("/events"), failure(503, "Unavailable"), HANG_UP)
    cluster.add(node("n"))
    berth.start(kubeconfig=relay.kubeconfig)
    placed = cluster.add(pod("p"))
    assert [event["reason"] for event in eventually(lambda: cluster.events(placed), "an event")] == ["Scheduled"]


def test_a_watch_that_is_slow_to_resume_is_reported(cluster, berth, relay):
    release = threading.Event()

    def hold(request):
        if request.watches("nodes"):
            release.wait()

    relay.refuse = hold
    try:
        berth.start(kubeconfig=relay.kubeconfig).logs("slow to accept the watch")
        assert len(watches(relay, "nodes")) == len(lists(relay, "nodes")) == 1
    finally:
        release.set()
    cluster.add(node("n"))
    cluster.lands(cluster.add(pod("p")))
    assert lists(relay, "nodes")[1] == {"limit": "1"}
