"""What Berth does while it cannot see pods or nodes, and when it can again."""

import pytest
from test_volumes import user_of

from harness.cluster import eventually
from harness.objects import SCHEDULER_NAME, node, pod
from harness.relay import Hold, Request, answer, failure

pytestmark = pytest.mark.berth_only


def reads(plural):
    return lambda request: request.lists(plural) or request.watches(plural)


def start_watching(cluster, berth, relay):
    """Returns once the server has accepted both watches. The relay cannot cut one that it has only seen."""
    accepted = []
    relay.falsify = accepted.append
    scheduler = berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("before")))
    eventually(lambda: all(any(r.watches(plural) for r in accepted) for plural in ("pods", "nodes")), "watches")
    return scheduler


def blind(scheduler, relay, plural):
    """Returns once Berth knows that its view of that resource is stale."""
    relay.refuse = lambda request: failure(503, "Unavailable") if reads(plural)(request) else None
    relay.cut_watches(plural)
    scheduler.logs(f"cannot read {plural}")


def let_retry(relay, plural):
    """Gives Berth the time of two more tries to do something wrong."""
    tries = sum(map(reads(plural), relay.seen))
    eventually(lambda: sum(map(reads(plural), relay.seen)) >= tries + 2, "two more tries")


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_lull_among_other_pods_opens_a_watch_for_arrivals(cluster, berth, relay, is_refused):
    def is_narrow(request):
        return request.query.get("fieldSelector") == f"spec.nodeName=,spec.schedulerName={SCHEDULER_NAME}"

    cluster.add(node("n"))
    other = cluster.add(pod("other", schedulerName="other"))
    relay.refuse = lambda request: failure(403, "Forbidden") if is_refused and is_narrow(request) else None
    berth.start(kubeconfig=relay.kubeconfig).logs("Caches are synced")
    assert not any(map(is_narrow, relay.seen))
    for change in range(100):
        cluster.set_status(other, message=str(change))
    eventually(lambda: any(map(is_narrow, relay.seen)), "the watch for arrivals")
    cluster.lands(cluster.add(pod("p")))
    assert [request.query["resourceVersion"].isdigit() for request in filter(is_narrow, relay.seen)] == [True]


def test_nothing_is_bound_while_the_nodes_are_stale(cluster, berth, relay):
    cordoned = cluster.add(node("n"))
    blind(start_watching(cluster, berth, relay), relay, "nodes")
    cluster.api.patch(cordoned, {"spec": {"unschedulable": True}})
    waiting = cluster.add(pod("p"))
    let_retry(relay, "nodes")
    relay.refuse = lambda _: None
    cluster.waits(waiting, "were unschedulable")


def test_nothing_is_bound_while_the_pods_are_stale(cluster, berth, relay):
    cluster.add(node("small", "1"))
    scheduler = start_watching(cluster, berth, relay)
    cluster.waits(waiting := cluster.add(pod("p", "4")))
    blind(scheduler, relay, "pods")
    cluster.add(pod("unseen", "4", nodeName="n"), node("n"))
    let_retry(relay, "pods")
    relay.refuse = lambda _: None
    cluster.lands(cluster.add(pod("later")))
    cluster.waits(waiting)


def page_sizes(relay, plural):
    return [request.query["limit"] for request in relay.seen if request.lists(plural)]


def test_a_backlog_that_arrives_late_is_not_taken_for_none(cluster, berth, relay):
    cluster.add(node("small", "1"))
    scheduler = start_watching(cluster, berth, relay)
    cluster.waits(waiting := cluster.add(pod("p", "4")))
    blind(scheduler, relay, "pods")
    cluster.add(pod("unseen", "4", nodeName="n"), node("n"))
    relay.stall_watches("pods")
    relay.refuse = lambda _: None
    scheduler.logs("Watching again")
    assert page_sizes(relay, "pods")[-2:] == ["1", "500"]
    relay.resume_watches()
    cluster.lands(cluster.add(pod("later")))
    cluster.waits(waiting, "2 Insufficient cpu")


def test_a_watch_that_reaches_the_servers_version_needs_no_list(cluster, berth, relay):
    cluster.add(node("n"), pod("other", nodeName="n"))
    blind(start_watching(cluster, berth, relay), relay, "pods")
    missed = cluster.add(pod("missed"))

    def keep_busy(request):
        if request.watches("pods"):
            cluster.add(pod("newer"))

    relay.refuse = keep_busy
    cluster.lands(missed)
    assert page_sizes(relay, "pods").count("500") == 1


def test_a_throttled_binding_is_not_sent_again_while_the_view_is_stale(cluster, berth, relay):
    cluster.add(node("n"))
    scheduler = start_watching(cluster, berth, relay)
    with Hold(Request.binds) as hold:
        relay.refuse = lambda request: hold(request) or (failure(429, "Busy") if request in hold.held else None)
        waiting = cluster.add(pod("p", "4"))
        eventually(lambda: hold.held, "the Binding")
        blind(scheduler, relay, "pods")
        cluster.add(pod("unseen", "4", nodeName="n"))
    let_retry(relay, "pods")
    relay.refuse = lambda _: None
    cluster.waits(waiting, "Insufficient cpu")


def test_a_pod_replaced_behind_an_expired_watch_moves_its_charge(cluster, berth, relay):
    old = cluster.add(pod("same", "4", nodeName="n1"), node("n1"), node("n2"))
    start_watching(cluster, berth, relay)
    relay.stall_watches("pods")
    cluster.api.delete(old)
    cluster.add(pod("same", "4", nodeName="n2"))
    relay.refuse = answer(lambda request: request.watches("pods"), failure(410, "Expired"))
    relay.cut_watches("pods")
    relay.resume_watches()
    cluster.lands(cluster.add(pod("next", "4")), on="n1")
    assert sum(request.lists("pods") for request in relay.seen) == 2


def test_a_server_that_forbids_everything_as_it_starts_does_not_delay_the_return(cluster, berth, relay):
    """A restarted API server answers 403 until it has read its RBAC rules."""
    waiting = cluster.add(pod("p"), node("n"))
    lists_pods, outage, start = reads("pods"), [failure(503, "Unavailable")] * 3, [failure(403, "Forbidden")] * 4
    relay.refuse = answer(lists_pods, *outage, *start)
    berth.start(kubeconfig=relay.kubeconfig)
    eventually(lambda: sum(map(lists_pods, relay.seen)) > len(outage), "the outage to end")
    cluster.lands(waiting, within=10)


def test_a_list_that_hangs_stops_only_the_pods_that_need_it(cluster, berth, relay):
    waiting = cluster.add(pod("plain"), node("n"))
    with Hold(reads("persistentvolumeclaims")) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        cluster.lands(waiting)
        cluster.waits(dependant := cluster.add(user_of("data")), "persistentvolumeclaims")
    cluster.waits(dependant, 'persistentvolumeclaim "data" not found')
