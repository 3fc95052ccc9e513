"""PodTopologySpread."""

from collections import Counter

import pytest

from harness.objects import HOST, ZONE, adopt, controller, node, pod, profile, service, spread, taint

SKEWED = "didn't match pod topology spread constraints"
WEB = {"app": "web"}


def web(name, *constraints, labels=WEB, **spec):
    return pod(name, labels=labels, topologySpreadConstraints=list(constraints), **spec)


def zoned(*zones):
    return [node(f"{zone}{i}", labels={ZONE: zone}) for i, zone in enumerate(zones)]


def place_all(cluster, pods):
    cluster.add(*pods)
    return cluster.placements(pods)


def test_a_burst_is_shared_evenly_between_zones(cluster, berth):
    cluster.add(*zoned("a", "a", "a", "b"))
    berth.start()
    hosts = place_all(cluster, [web(f"p{i}", spread("web", ZONE)) for i in range(8)])
    assert Counter(host[0] for host in hosts.values()) == {"a": 4, "b": 4}


def test_a_node_without_the_key_is_refused_until_it_is_labelled(cluster, berth):
    bare = cluster.add(node("bare"))
    berth.start()
    cluster.waits(waiting := cluster.add(web("p", spread("web", ZONE))), "missing required label")
    cluster.api.patch(bare, {"metadata": {"labels": {ZONE: "a"}}})
    cluster.lands(waiting)


def test_a_soft_constraint_steers_and_never_refuses(cluster, berth):
    cluster.add(node("crowded", "64"), node("small", "1"), web("first", nodeName="crowded"))
    berth.start()
    soft = spread("web", whenUnsatisfiable="ScheduleAnyway")
    cluster.lands(cluster.add(web("steered", soft, cpu="900m")), "small")
    for i in range(3):
        cluster.lands(cluster.add(web(f"forced{i}", soft, cpu="2")), "crowded")


def test_min_domains_holds_pods_until_there_are_enough_domains(cluster, berth):
    cluster.add(node("n1"), web("first", nodeName="n1"))
    berth.start()
    cluster.waits(waiting := cluster.add(web("second", spread("web", minDomains=2))), SKEWED)
    cluster.add(node("n2"))
    cluster.lands(waiting, "n2")


def test_match_label_keys_count_only_the_pods_own_revision(cluster, berth):
    cluster.add(node("roomy"), node("full", "0"), web("old", labels={**WEB, "rev": "1"}, nodeName="roomy"))
    berth.start()
    rule = spread("web", matchLabelKeys=["rev"])
    cluster.waits(cluster.add(web("same", rule, labels={**WEB, "rev": "1"}, cpu="1")), SKEWED)
    cluster.lands(cluster.add(web("new", rule, labels={**WEB, "rev": "2"}, cpu="1")), "roomy")


@pytest.mark.parametrize(("policy", "bound"), [("Ignore", 2), ("Honor", 5)])
@pytest.mark.parametrize("field", ["nodeTaintsPolicy", "nodeAffinityPolicy"])
def test_a_node_out_of_reach_is_an_empty_domain_unless_the_policy_honours_that(cluster, berth, field, policy, bound):
    cluster.add(*(node(name, labels={"pool": "web"}) for name in ("n1", "n2")), node("off", taints=[taint("k")]))
    berth.start()
    rule = spread("web", **{"nodeTaintsPolicy": "Ignore", "nodeAffinityPolicy": "Ignore", field: policy})
    assert len(place_all(cluster, [web(f"p{i}", rule, nodeSelector={"pool": "web"}) for i in range(5)])) == bound


@pytest.mark.parametrize("kind", ["Service", "ReplicaSet", "StatefulSet", "ReplicationController"])
def test_services_and_owners_give_default_constraints(cluster, berth, kind):
    source = cluster.add(service("web", WEB) if kind == "Service" else controller(kind, "web", WEB))
    cluster.add(node("large", "64"), node("small", "4"), *(web(f"r{i}", nodeName="large") for i in range(3)))
    berth.start()
    cluster.lands(cluster.add(pod("stranger", "1")), "large")
    replica = web("replica", cpu="1")
    cluster.lands(cluster.add(replica if kind == "Service" else adopt(replica, source)), "small")


def test_a_replication_controllers_selector_overrides_a_services(cluster, berth):
    old, new = {"rev": "1"}, {"rev": "2"}
    owner = cluster.add(controller("ReplicationController", "web", old), service("web", new))
    cluster.add(
        node("large", "64"), node("small", "4"), *(web(f"r{i}", labels=old, nodeName="large") for i in range(3))
    )
    berth.start()
    cluster.lands(cluster.add(adopt(web("relabelled", labels=new, cpu="1"), owner)), "small")


def test_listed_default_constraints_can_be_hard(cluster, berth):
    front = cluster.add(service("web", WEB), node("roomy"), node("full", "0"), web("first", nodeName="roomy"))
    rule = {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule"}
    args = {"PodTopologySpread": {"defaultingType": "List", "defaultConstraints": [rule]}}
    berth.start(profiles=[profile(args=args)])
    cluster.waits(waiting := cluster.add(web("second", cpu="1")), SKEWED)
    if not berth.upstream:  # kube-scheduler takes five minutes to notice.
        cluster.api.delete(front)
        cluster.lands(waiting, "roomy")


@pytest.mark.berth_only
@pytest.mark.parametrize(
    "relieve",
    [
        pytest.param(lambda cluster, first, _: cluster.terminate(first), id="terminating"),
        pytest.param(lambda cluster, first, _: cluster.api.patch(first, {"metadata": {"labels": None}}), id="label"),
        pytest.param(lambda cluster, _, full: cluster.api.delete(full), id="domain gone"),
        pytest.param(lambda cluster, *_: cluster.add(web("other", nodeName="full")), id="domain caught up"),
    ],
)
def test_whatever_lowers_the_skew_wakes_a_pod(cluster, berth, relieve):
    full, first = cluster.add(node("full", "0"), node("roomy")), cluster.add(web("first", nodeName="roomy"))
    berth.start()
    cluster.waits(waiting := cluster.add(web("second", spread("web"), cpu="1")), SKEWED)
    relieve(cluster, first, full)
    cluster.lands(waiting, "roomy")


@pytest.mark.berth_only
def test_an_empty_selector_counts_every_pod_of_the_namespace(cluster, berth):
    cluster.add(node("roomy"), node("full", "0"), pod("unlabelled", nodeName="roomy"))
    berth.start()
    cluster.waits(cluster.add(web("p", spread("web", labelSelector={}), cpu="1")), SKEWED)
