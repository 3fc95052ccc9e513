"""DefaultPreemption. With no kubelet, a victim stays terminating until the test deletes it."""

from contextlib import closing

import pytest

from harness.cluster import eventually
from harness.extender import Extender
from harness.objects import budget, namespace, node, pod, profile, repel, term
from harness.relay import answer, failure

GUARDED = {"app": "guarded"}


def running(name, host, priority="low", cpu="4", **spec):
    return pod(name, cpu, nodeName=host, priorityClassName=priority, **spec)


def urgent(name="urgent", cpu="4", **spec):
    return pod(name, cpu, priorityClassName="high", **spec)


def with_args(**args):
    return [profile(args={"DefaultPreemption": args})]


def nomination(cluster, preemptor):
    return cluster.live(preemptor)["status"].get("nominatedNodeName")


def evicts(cluster, preemptor, host, *victims):
    eventually(lambda: nomination(cluster, preemptor) == host, f"a nomination to {host}")
    eventually(lambda: len(cluster.victims()) >= len(victims), f"the eviction of {victims}")
    assert cluster.victims() == sorted(victims)


def test_the_least_important_pod_is_evicted_told_why_and_replaced(cluster, berth):
    low = cluster.add(running("low", "n", cpu="2"), running("mid", "n", "mid", "2"), node("n"))
    berth.start()
    evicts(cluster, preemptor := cluster.add(urgent(cpu="2")), "n", "low")
    assert "berth: preempting to accommodate" in cluster.condition(low, "DisruptionTarget")["message"]
    event = eventually(lambda: cluster.events(low), "an event on the victim")[0]
    assert (event["reason"], event["related"]["name"]) == ("Preempted", "urgent")
    assert event["note"] == f"Preempted by pod {preemptor['metadata']['uid']} on node n"
    cluster.waits(preemptor, "Insufficient cpu")
    cluster.api.delete(low)
    cluster.lands(preemptor, "n")
    assert not cluster.victims()


def test_the_node_with_the_lowest_and_then_the_fewest_victims_is_chosen(cluster, berth):
    cluster.add(*(node(name) for name in ("higher", "two", "one")), running("h", "higher", "mid"), running("o", "one"))
    cluster.add(running("t1", "two", cpu="2"), running("t2", "two", cpu="2"))
    berth.start()
    evicts(cluster, cluster.add(urgent()), "one", "o")


def test_a_pod_is_evicted_for_its_anti_affinity(cluster, berth):
    cluster.add(node("n"), running("quiet", "n", cpu="1"), running("picky", "n", cpu="1", affinity=repel(term("x"))))
    berth.start()
    evicts(cluster, cluster.add(urgent(cpu="1", labels={"app": "x"})), "n", "picky")


def test_equals_and_polite_pods_evict_nobody(cluster, berth):
    cluster.add(node("n"), running("mid", "n", "mid"))
    berth.start()
    cluster.waits(cluster.add(pod("equal", "4", priorityClassName="mid")), "1 No preemption victims found")
    cluster.waits(cluster.add(pod("polite", "4", priorityClassName="polite")), "due to preemptionPolicy=Never")
    assert not cluster.victims()


def test_a_budget_steers_eviction_but_does_not_forbid_it(cluster, berth):
    cluster.add(node("n1"), node("n2"), running("guarded", "n1", labels=GUARDED), running("open", "n2", "mid"))
    cluster.add(budget("b", {"matchLabels": GUARDED}))
    berth.start()
    evicts(cluster, cluster.add(urgent("first")), "n2", "open")
    evicts(cluster, cluster.add(urgent("second")), "n1", "open", "guarded")


@pytest.mark.berth_only
def test_an_empty_budget_selector_guards_its_whole_namespace(cluster, berth):
    cluster.add(namespace("team"), node("n1"), node("n2"), budget("all", {}))
    cluster.add(running("unlabelled", "n1"), running("open", "n2", "mid", namespace="team"))
    berth.start()
    evicts(cluster, cluster.add(urgent()), "n2", "open")


@pytest.mark.berth_only
def test_an_enforced_budget_forbids_eviction_until_it_allows_one(cluster, berth):
    guard = cluster.add(budget("b", {"matchLabels": GUARDED}), node("n"), running("guarded", "n", labels=GUARDED))
    berth.start(profiles=with_args(enforceDisruptionBudgets=True))
    cluster.waits(preemptor := cluster.add(urgent()), "1 Preemption would violate a PodDisruptionBudget")
    assert not cluster.victims()
    cluster.set_status(guard, disruptionsAllowed=1)
    evicts(cluster, preemptor, "n", "guarded")


@pytest.mark.berth_only
def test_an_enforced_budget_covers_victims_that_an_extender_adds(cluster, berth):
    guard = cluster.add(budget("b", {"matchLabels": GUARDED}), node("n"))
    both = [cluster.add(running("low", "n", cpu="3")), cluster.add(running("guarded", "n", "mid", "1", labels=GUARDED))]
    victims = {"n": {"Pods": [{"UID": each["metadata"]["uid"]} for each in both], "NumPDBViolations": 0}}
    with closing(Extender({"preempt": lambda _: {"NodeNameToMetaVictims": victims}})) as extender:
        berth.start(profiles=with_args(enforceDisruptionBudgets=True), extenders=[extender.config()])
        cluster.waits(preemptor := cluster.add(urgent(cpu="3")), "would violate a PodDisruptionBudget")
        assert not cluster.victims()
        cluster.set_status(guard, disruptionsAllowed=1)
        evicts(cluster, preemptor, "n", "guarded", "low")


def test_a_nomination_holds_the_freed_room(cluster, berth):
    first = cluster.add(running("v1", "n", cpu="2"), running("v2", "n", cpu="2"), node("n"))
    berth.start()
    evicts(cluster, preemptor := cluster.add(urgent()), "n", "v1", "v2")
    cluster.api.delete(first)
    cluster.waits(cluster.add(pod("opportunist", "1")), "Insufficient cpu")
    cluster.api.delete(pod("v2"))
    cluster.lands(preemptor, "n")


def test_a_higher_preemptor_takes_over_a_nomination(cluster, berth):
    victim = cluster.add(running("victim", "n"), node("n"))
    berth.start()
    evicts(cluster, modest := cluster.add(pod("modest", "4", priorityClassName="mid")), "n", "victim")
    evicts(cluster, preemptor := cluster.add(urgent()), "n", "victim")
    eventually(lambda: not nomination(cluster, modest), "the lower nomination to be cleared")
    cluster.api.delete(victim)
    cluster.lands(preemptor, "n")


@pytest.mark.berth_only
def test_another_schedulers_nomination_holds_room(cluster, berth):
    theirs = cluster.add(urgent("theirs", schedulerName="other"), node("n"))
    cluster.set_status(theirs, nominatedNodeName="n")
    berth.start()
    cluster.waits(ours := cluster.add(pod("ours", "2")), "Insufficient cpu")
    cluster.api.delete(theirs)
    cluster.lands(ours)


@pytest.mark.berth_only
def test_a_nominees_anti_affinity_repels(cluster, berth):
    cluster.add(node("n", "5"), running("victim", "n"))
    berth.start()
    evicts(cluster, cluster.add(urgent(affinity=repel(term("x")))), "n", "victim")
    cluster.waits(cluster.add(pod("x", labels={"app": "x"})), "existing pods anti-affinity rules")


@pytest.mark.berth_only
def test_a_victims_namesake_is_not_deleted(cluster, berth, relay):
    victim = cluster.add(running("victim", "n"), node("n"), node("other", "1"))

    def replace_victim(request):
        if request.method == "DELETE":
            cluster.api.delete(victim)
            cluster.add(running("victim", "other", cpu="1"))

    relay.refuse = replace_victim
    replies = []
    relay.falsify = lambda request: replies.append(request) if request.method == "DELETE" else None
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(urgent()), "n")
    eventually(lambda: replies, "the server to answer the delete")
    assert "deletionTimestamp" not in cluster.live(victim)["metadata"]


def test_a_refused_delete_is_tried_again(cluster, berth, relay):
    cluster.add(node("n"), running("victim", "n"))
    relay.refuse = answer(lambda request: request.method == "DELETE", failure(403, "Forbidden"))
    berth.start(kubeconfig=relay.kubeconfig)
    evicts(cluster, cluster.add(urgent()), "n", "victim")


@pytest.mark.berth_only
def test_a_victim_that_never_exits_is_given_up(cluster, berth):
    cluster.add(node("n1"), node("n2"), running("stuck", "n1", terminationGracePeriodSeconds=1))
    next_best = cluster.add(running("next-best", "n2", "mid"))
    berth.start(profiles=with_args(victimExitMarginSeconds=1))
    evicts(cluster, preemptor := cluster.add(urgent()), "n2", "stuck", "next-best")
    cluster.api.delete(next_best)
    cluster.lands(preemptor, "n2")
