"""Which of the feasible nodes a pod gets: score plugins, presets, profiles and the seed."""

from collections import Counter

import pytest

from harness.objects import (
    GPU,
    ZONE,
    container,
    expression,
    node,
    pod,
    prefer_nodes,
    profile,
    service,
    taint,
)

PEAK_AT_HALF = [{"utilization": 0, "score": 0}, {"utilization": 50, "score": 10}, {"utilization": 100, "score": 0}]


def fit(strategy_type, name="berth", **strategy):
    args = {"NodeResourcesFit": {"scoringStrategy": {"type": strategy_type, **strategy}}}
    return profile(name, score_only="NodeResourcesFit", args=args)


def add_loaded_nodes(cluster):
    """Three equal nodes, which a pod of 1 CPU and 1 GiB would fill to 10%, 50% and 90%."""
    for name, load in [("empty", 0), ("half", 4), ("busy", 8)]:
        cluster.add(node(name, "10", "10Gi"), pod(f"on-{name}", str(load), f"{load}Gi", nodeName=name))


@pytest.mark.parametrize(
    ("scoring", "host"),
    [
        (profile(), "empty"),
        (fit("LeastAllocated"), "empty"),
        (fit("MostAllocated"), "busy"),
        (fit("RequestedToCapacityRatio", requestedToCapacityRatio={"shape": PEAK_AT_HALF}), "half"),
    ],
    ids=["default", "least", "most", "ratio"],
)
def test_the_fit_strategies(cluster, berth, scoring, host):
    add_loaded_nodes(cluster)
    berth.start(profiles=[scoring])
    cluster.lands(cluster.add(pod("p", "1", "1Gi")), host)


@pytest.mark.parametrize(("gpu_weight", "host"), [(1, "few-cores"), (5, "few-gpus")])
def test_resource_weights_decide_between_resources(cluster, berth, gpu_weight, host):
    cluster.add(node("few-cores", "1", extra={GPU: "10"}), node("few-gpus", "10", extra={GPU: "2"}))
    resources = [{"name": "cpu", "weight": 1}, {"name": GPU, "weight": gpu_weight}]
    berth.start(profiles=[fit("MostAllocated", resources=resources)])
    cluster.lands(cluster.add(pod("p", "1", extra={GPU: "1"})), host)


def test_balanced_allocation_evens_out_cpu_and_memory(cluster, berth):
    cluster.add(node("cpu-rich", "64", "8Gi"), node("even", "4", "8Gi"), node("memory-rich", "4", "256Gi"))
    berth.start(profiles=[profile(score_only="NodeResourcesBalancedAllocation")])
    cluster.lands(cluster.add(pod("p", "2", "4Gi")), "even")


def test_a_soft_taint_steers_pods_away_but_refuses_none(cluster, berth):
    cluster.add(node("tainted", "64", taints=[taint("k", "PreferNoSchedule")]), node("plain", "2"))
    berth.start()
    cluster.lands(cluster.add(pod("tolerant", "1", tolerations=[{"key": "k"}])), "tainted")
    cluster.lands(cluster.add(pod("first", "2")), "plain")
    cluster.lands(cluster.add(pod("second", "2")), "tainted")


def test_preferred_affinity_sums_the_weights_of_matching_terms(cluster, berth):
    cluster.add(node("one", labels={"a": ""}), node("two", labels={"b": "", "c": ""}), node("none"))
    berth.start()
    for name, weight, host in [("sum", 50, "two"), ("single", 90, "one")]:
        preferences = [(weight, expression("a", "Exists")), *[(30, expression(key, "Exists")) for key in "bc"]]
        cluster.lands(cluster.add(pod(name, affinity=prefer_nodes(*preferences))), host)


def test_image_locality_prefers_the_node_with_the_larger_image(cluster, berth):
    for name, mebibytes in [("small", 200), ("large", 900), ("none", 0)]:
        holder = node(name)
        holder["status"]["images"] = [{"names": [f"example.test/{name}:latest"], "sizeBytes": mebibytes << 20}]
        cluster.add(holder)
    berth.start(profiles=[profile(score_only="ImageLocality")])
    containers = [container(name, image=f"example.test/{name}") for name in ("small", "large")]
    cluster.lands(cluster.add(pod("both", containers=containers)), "large")
    cluster.lands(cluster.add(pod("one", containers=containers[:1])), "small")


@pytest.mark.parametrize(("weight", "host"), [(1, "preferred"), (10, "roomy")])
def test_plugin_weights_decide_between_plugins(cluster, berth, weight, host):
    cluster.add(node("preferred", "1", "1Gi", labels={"a": ""}), node("roomy", "64", "64Gi"))
    berth.start(
        profiles=[profile(plugins={"multiPoint": {"enabled": [{"name": "NodeResourcesFit", "weight": weight}]}})]
    )
    cluster.lands(cluster.add(pod("p", "1", "1Gi", affinity=prefer_nodes((1, expression("a", "Exists"))))), host)


def test_each_profile_serves_its_own_pods_from_one_view_of_the_nodes(cluster, berth):
    add_loaded_nodes(cluster)
    berth.start(profiles=[fit("LeastAllocated", "spreader"), fit("MostAllocated", "packer")])
    stranger = cluster.add(pod("stranger"))
    cluster.lands(cluster.add(pod("packed", "1", "1Gi", schedulerName="packer")), "busy")
    cluster.lands(cluster.add(pod("spread", "5", "5Gi", schedulerName="spreader")), "empty")
    cluster.waits(cluster.add(pod("late", "7", schedulerName="packer")), "3 Insufficient cpu")
    assert cluster.live(stranger) == stranger


@pytest.mark.berth_only
@pytest.mark.parametrize("chosen_by", ["preset", "config"])
def test_first_fit_takes_the_first_node_with_room(cluster, berth, chosen_by):
    cluster.add(node("node-3", "100"), node("node-2", "8"), node("node-1", "4"))
    if chosen_by == "preset":
        berth.start("--strategy=first-fit")
    else:
        berth.start(profiles=[profile(score_only="FirstFit")])
    for name, cpu, host in [("a", "6", "node-2"), ("b", "3", "node-1"), ("c", "2", "node-2"), ("d", "2", "node-3")]:
        cluster.lands(cluster.add(pod(name, cpu)), host)


@pytest.mark.berth_only
@pytest.mark.parametrize("chosen_by", ["preset", "config"])
def test_most_free_adds_cores_and_gibibytes(cluster, berth, chosen_by):
    cluster.add(node("node-1", "4", "4Gi"), node("node-2", "8", "2Gi"), node("node-3", "2", "2Gi"))
    if chosen_by == "preset":
        berth.start("--strategy=most-free")
    else:
        berth.start(profiles=[profile(score_only="MostFree")])
    cluster.lands(cluster.add(pod("a", "3", "1Gi")), "node-2")
    cluster.lands(cluster.add(pod("b", "1", "1Gi")), "node-1")


@pytest.mark.berth_only
@pytest.mark.parametrize(("strategy", "counts"), [("default", [2, 2, 2, 2]), ("pack", [4, 4])])
def test_pack_fills_nodes_where_the_default_spreads(cluster, berth, strategy, counts):
    """The pods are lopsided and behind a Service, so both balance and spreading pull against packing."""
    cluster.add(*[node(f"n{i}", "4", "64Gi", labels={ZONE: f"z{i}"}) for i in range(4)], service("web", {"app": "web"}))
    pods = cluster.api.create_all(pod(f"p{i}", "1", "64Mi", labels={"app": "web"}) for i in range(8))
    berth.start(f"--strategy={strategy}")
    assert sorted(Counter(cluster.placements(pods).values()).values()) == counts


@pytest.mark.berth_only
def test_the_seed_alone_decides_ties(cluster, berth):
    """Each run breaks ten ties among twenty nodes, so two agree by chance once in 10^11."""

    def run(*flags, order=1):
        cluster.add(*[node(f"n{i}") for i in range(20)][::order])
        pods = [pod(f"p{i}", "3") for i in range(10)]
        cluster.add(*pods)
        scheduler = berth.start(*flags)
        placements = cluster.placements(pods)
        scheduler.stop()
        cluster.empty()
        assert len(placements) == len(pods)
        return placements

    seeded = run("--seed=7")
    assert run("--seed=7", order=-1) == seeded
    assert run("--seed=8") != seeded
    assert run() != run()
