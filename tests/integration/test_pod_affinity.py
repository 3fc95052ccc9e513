"""InterPodAffinity."""

import pytest

from harness.objects import HOST, PREFERRED, ZONE, namespace, node, pod, profile, repel, require_pods, term

LONELY = "didn't match pod affinity rules"


def app(name, label, **spec):
    return pod(name, labels={"app": label}, **spec)


def prefer(kind, label):
    return {kind: {PREFERRED: [{"weight": 100, "podAffinityTerm": term(label)}]}}


def test_required_affinity_waits_for_a_matching_pod_and_joins_its_zone(cluster, berth):
    cluster.add(*(node(name, "1", labels={ZONE: name[0]}) for name in ("a1", "b1", "b2")))
    berth.start()
    cluster.waits(waiting := cluster.add(pod("web", "1", affinity=require_pods(term("db", ZONE)))), LONELY)
    cluster.add(app("db", "db", cpu="1", nodeName="b1"))
    cluster.lands(waiting, "b2")


def test_a_group_that_attracts_itself_starts_anywhere_and_stays_together(cluster, berth):
    cluster.add(*(node(f"n{i}") for i in range(4)))
    berth.start()
    hosts = {cluster.lands(cluster.add(app(f"p{i}", "g", cpu="1", affinity=require_pods(term("g"))))) for i in range(4)}
    assert len(hosts) == 1


def test_a_burst_with_anti_affinity_takes_one_node_each(cluster, berth):
    cluster.add(*(node(f"n{i}") for i in range(3)))
    berth.start()
    cluster.add(*(pods := [app(f"p{i}", "solo", affinity=repel(term("solo"))) for i in range(5)]))
    assert sorted(cluster.placements(pods).values()) == ["n0", "n1", "n2"]


@pytest.mark.berth_only  # kube-scheduler misses this wake-up.
def test_a_running_pods_anti_affinity_repels_until_it_goes(cluster, berth):
    repeller = cluster.add(pod("repeller", nodeName="n", affinity=repel(term("b"))), node("n"))
    berth.start()
    cluster.waits(waiting := cluster.add(app("b", "b")), "didn't satisfy existing pods anti-affinity rules")
    cluster.api.delete(repeller)
    cluster.lands(waiting)


@pytest.mark.parametrize(("kind", "friend_on"), [("podAffinity", "small"), ("podAntiAffinity", "large")])
@pytest.mark.parametrize("holder", ["incoming", "running"])
def test_preferences_count_from_both_sides(cluster, berth, kind, friend_on, holder):
    wishes = {holder: prefer(kind, "x")}
    cluster.add(node("large", "64"), node("small"), app("r", "x", nodeName=friend_on, affinity=wishes.get("running")))
    berth.start()
    cluster.lands(cluster.add(app("p", "x", cpu="1", affinity=wishes.get("incoming"))), "small")


@pytest.mark.parametrize(
    ("args", "host"),
    [({}, "small"), ({"hardPodAffinityWeight": 0}, "large"), ({"ignorePreferredTermsOfExistingPods": True}, "large")],
)
def test_a_running_pods_required_affinity_attracts_as_the_args_say(cluster, berth, args, host):
    cluster.add(node("large", "64"), node("small"), pod("r", nodeName="small", affinity=require_pods(term("x"))))
    berth.start(profiles=[profile(args={"InterPodAffinity": args})])
    cluster.lands(cluster.add(app("p", "x", cpu="1")), host)


@pytest.mark.parametrize(
    "scope",
    [{"namespaces": ["team"]}, {"namespaceSelector": {}}, {"namespaceSelector": {"matchLabels": {"tier": "data"}}}],
)
def test_a_term_reaches_other_namespaces_only_if_it_says_so(cluster, berth, scope):
    cluster.add(namespace("team", {"tier": "data"}), node("n1"), node("n2"))
    cluster.add(app("db", "db", namespace="team", nodeName="n2"))
    berth.start()
    cluster.waits(cluster.add(pod("local", affinity=require_pods(term("db")))), LONELY)
    cluster.lands(cluster.add(pod("wide", affinity=require_pods(term("db", **scope)))), "n2")


@pytest.mark.berth_only
@pytest.mark.parametrize("exclusion", [{"operator": "NotIn", "values": ["data"]}, {"operator": "DoesNotExist"}])
def test_a_namespace_selector_can_exclude_a_namespace(cluster, berth, exclusion):
    cluster.add(namespace("team", {"tier": "data"}), node("n1"), node("n2"))
    cluster.add(app("theirs", "db", namespace="team", nodeName="n1"), app("ours", "db", nodeName="n2"))
    berth.start()
    others = term("db", namespaceSelector={"matchExpressions": [{"key": "tier", **exclusion}]})
    cluster.lands(cluster.add(pod("apart", affinity=repel(others))), "n1")
    cluster.waits(cluster.add(pod("near", affinity=require_pods(others), nodeSelector={HOST: "n1"})), LONELY)


@pytest.mark.berth_only
def test_labelling_a_namespace_wakes_a_pod(cluster, berth):
    team = cluster.add(namespace("team"), node("n"), app("db", "db", namespace="team", nodeName="n"))
    berth.start()
    wish = require_pods(term("db", namespaceSelector={"matchLabels": {"tier": "data"}}))
    cluster.waits(waiting := cluster.add(pod("web", affinity=wish)), LONELY)
    cluster.api.patch(team, {"metadata": {"labels": {"tier": "data"}}})
    cluster.lands(waiting)
