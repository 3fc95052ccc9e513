"""`berth simulate` with gangs and quotas."""

import pytest

from harness.cluster import eventually
from harness.gangs import RACK, REQUIRED_TOPOLOGY, gang, members, nodes, racks, running, team
from harness.objects import adopt, name_of, pod, pod_group, resource
from harness.simulation import nodes_of, workload

pytestmark = pytest.mark.berth_only


def test_gangs_and_quotas_are_reported_only_if_there_are_any(simulator):
    over = [pod(f"p{i}", "1", namespace="a") for i in range(5)]
    objects = [*nodes(4), *gang("fits", 2), *gang("large", 5), *team("a", "2", "3"), *team("b", "2"), *over]
    report = simulator.report(objects)
    assert [(each["name"], each["placed"], each["started"]) for each in report["gangs"]] == [
        ("fits", 2, True),
        ("large", 0, False),
    ]
    assert report["quotas"][0]["resources"] == {"cpu": {"used": 3, "min": 2, "max": 3}}
    assert "a/p3 and 1 more: " in simulator.run(objects).stdout
    for form in ("text", "html"):
        page = simulator.run(objects, "-o", form, "--compare", "default,pack").stdout
        assert all(part in page for part in ("Gangs started", "1 of 2", "Quota a, cpu", "3 used (min 2, max 3)"))
    for form in ("text", "html", "json"):
        page = simulator.run([*nodes(1), pod("p")], "-o", form).stdout.replace(str(simulator.folder), "").lower()
        assert ("gang" in page, "quota" in page) == (False, False)


def test_many_quotas_are_cut_short_unless_wide(simulator):
    objects = [*nodes(1), *(each for i in range(15) for each in team(f"t{i}", "1"))]
    assert "3; see -o wide" in simulator.run(objects).stdout
    assert simulator.run(objects, "-o", "wide").stdout.count("Quota t") == 15


@pytest.mark.parametrize(
    "filler",
    [
        gang("g", 3, annotations={REQUIRED_TOPOLOGY: RACK})[:1],
        [pod_group("g", 3, annotations={REQUIRED_TOPOLOGY: RACK}), workload("Job", "g", members("g", 1)[0])],
    ],
    ids=["labels", "PodGroup"],
)
def test_fill_counts_whole_gangs(simulator, filler):
    path = simulator.write(filler, "filler.yaml")
    fill = simulator.report(racks(a=2, b=4, c=7), "--fill", path)["fill"]
    assert (fill["count"], fill["gangSize"]) == (9, 3)
    assert "2 of 3 pods would fit" in fill["message"]
    assert "9, in 3 gangs" in simulator.run(racks(a=2, b=4, c=7), "--fill", path).stdout


LWS = "leaderworkerset.sigs.k8s.io/"
LEADER = {LWS + "name": "s", LWS + "group-index": "0", LWS + "worker-index": "0"}
DRIVER = {
    "yunikorn.apache.org/task-group-name": "driver",
    "yunikorn.apache.org/task-groups": '[{"name": "driver", "minMember": 1, "minResource": {"cpu": 1}},'
    '{"name": "executor", "minMember": 2, "minResource": {"cpu": "1500m"}}]',
}


@pytest.mark.parametrize(
    ("labels", "annotations", "count", "size"),
    [
        (LEADER, {LWS + "size": "3"}, 6, 3),
        ({"spark-app-selector": "a"}, DRIVER, 2, 1),
        ({}, {"scheduling.volcano.sh/group-min-member": "5"}, 5, 5),
    ],
    ids=["LeaderWorkerSet", "task groups", "group-min-member"],
)
def test_fill_counts_the_gangs_of_operators(simulator, labels, annotations, count, size):
    filler = pod("p", "1", labels=labels)
    filler["metadata"]["annotations"] = annotations
    owner = resource("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "s", "default")
    report = simulator.report([*nodes(2), owner], "--fill", simulator.write([filler], "filler.yaml"))
    assert (report["fill"]["count"], report["fill"]["gangSize"]) == (count, size)
    assert report["skipped"] == {"LeaderWorkerSet": 1}


def test_fill_stops_at_a_quota(simulator):
    path = simulator.write([pod("p", "1", namespace="a")], "filler.yaml")
    fill = simulator.report([*nodes(3), *team("a", "2"), *team("b", "3")], "--fill", path)["fill"]
    assert fill["count"] == 5
    assert "total ElasticQuota used is more than min" in fill["message"]


@pytest.mark.parametrize("has_uids", [True, False])
@pytest.mark.parametrize(("phase", "node_name"), [("Succeeded", "n0"), ("Failed", None)])
def test_only_succeeded_members_in_a_dump_count(simulator, has_uids, phase, node_name):
    done, last = (adopt(each, resource("batch/v1", "Job", "job")) for each in members("g", 2))
    running([done], "n0")[0]["status"] = {"phase": phase}
    if has_uids:
        done["metadata"]["uid"], last["metadata"]["uid"] = "1", "2"
    assert nodes_of(simulator.report([*nodes(1), pod_group("g", 2), done, last])) == {"g-1": node_name}


def test_the_daemon_does_the_same(cluster, berth, simulator):
    pods = [
        *gang("racked", 3, "3", annotations={REQUIRED_TOPOLOGY: RACK}, namespace="a"),
        *members("grouped", 4, "2", namespace="b"),
        *gang("over", 3, "2", namespace="a"),
        *gang("large", 9),
        *(pod(f"lone-{i}", "1", namespace="b") for i in range(6)),
    ]
    # Pods queue by the second of their creation and then by name, so this order holds wherever a second ends.
    # In some others a quota is reclaimed, and no kubelet would remove the victim.
    pods.sort(key=name_of)
    cluster.add(*racks(a=2, b=3, c=4), *team("a", "8", "12"), *team("b", "12"), pod_group("grouped", 4, "b"), *pods)
    report = simulator.report("", "--from-cluster", f"--kubeconfig={cluster.plane.kubeconfig}", "--seed=7")
    predicted = {name: host for name, host in nodes_of(report).items() if host}
    assert {each["started"] for each in report["gangs"]} == {True, False}
    berth.start("--seed=7")
    eventually(lambda: len(cluster.placements(pods)) >= len(predicted), "the Bindings")
    assert cluster.placements(pods) == predicted
