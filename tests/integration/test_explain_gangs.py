"""What `berth explain` says of gangs and quotas, checked against what the daemon then does."""

import json

import pytest
from test_explain import Explain

from harness.gangs import RACK, REQUIRED_TOPOLOGY, evicted, gang, members, nodes, racks, running, starts, stays, team
from harness.objects import POD_GROUP, adopt, name_of, node, pod, pod_group, require_pods, resource, taint, term
from harness.simulation import workload

pytestmark = pytest.mark.berth_only


@pytest.fixture
def explain(berth_binary, tmp_path, cluster):
    return Explain(berth_binary, tmp_path, cluster.plane.kubeconfig)


def test_a_member_that_fits_alone_is_refused_with_its_gang(cluster, explain, berth):
    pods = gang("g", 3)
    cluster.add(*nodes(2), *pods)
    report = explain.report("g-0")
    assert (report["fits"], report["node"], report["reason"]) == (False, None, "Unschedulable")
    assert report["gang"].items() >= {"minimum": 3, "members": 3, "placed": 0, "starts": False}.items()
    text = explain("g-0", status=1).stdout
    assert "fits 2 of 2 nodes by itself, but would stay pending" in text
    assert "2 of 3 pods would fit" in text
    assert "For the next, 0/2 nodes are available: 2 Insufficient cpu" in text
    berth.start()
    stays(cluster, pods, report["message"])


def test_what_a_gang_lacks_is_named(cluster, explain):
    cluster.add(*nodes(3), *members("g", 2))
    assert "PodGroup not found" in explain("g-0", status=1).stdout
    cluster.add(pod_group("g", 3))
    assert "it has 2 of the 3" in explain("g-0", status=1).stdout


def test_the_domain_and_the_nodes_are_the_daemons(cluster, explain, berth):
    pods = gang("g", 2, annotations={REQUIRED_TOPOLOGY: RACK})
    cluster.add(*racks(a=1, b=2, c=3), *pods)
    report = explain.report("g-1", status=0)
    assert report["gang"]["domains"] == {RACK: "b"}
    assert f"It would start in {RACK}=b: g-0 on b" in explain("g-1", status=0).stdout
    berth.start("--seed=0")
    hosts = starts(cluster, pods)
    assert (report["node"], report["gang"]["placements"]) == (hosts[1], {"g-0": hosts[0], "g-1": hosts[1]})
    assert explain.report("g-1", status=0)["boundTo"] == hosts[1]


def test_a_member_may_fit_only_in_company_or_be_left_out(cluster, explain):
    head = pod("head", "1", labels={POD_GROUP: "g", "app": "head"})
    worker = pod("worker", "1", labels={POD_GROUP: "g"}, affinity=require_pods(term("head")))
    cluster.add(*nodes(2), pod_group("g", 2), head, worker, *gang("h", 3, minimum=2))
    assert "fits only with its gang" in explain("worker", status=0).stdout
    assert "Its gang would start without it, and then 0/2 nodes" in explain("h-2", status=1).stdout
    cluster.add(node("n2"))
    report = explain.report("h-2", status=0)
    assert {report["node"], *report["gang"]["placements"].values()} == {"n0", "n1", "n2"}


def test_the_whole_gangs_victims_are_named(cluster, explain, berth):
    lows = running([pod(f"low-{i}", "4", priorityClassName="low") for i in range(2)], "n0", "n1")
    cluster.add(*nodes(3), *lows, *gang("g", 3, priorityClassName="high"))
    report = explain.report("g-0")
    victims = {each["name"]: each["node"] for each in report["preemption"]["victims"]}
    assert victims == {"low-0": "n0", "low-1": "n1"}
    assert sorted(report["gang"]["placements"].values()) == ["n0", "n1", "n2"]
    text = explain("g-0", status=1).stdout
    assert "The gang would preempt 2 pods:" in text
    assert "default/low-1 (priority 1, on n1)" in text
    berth.start()
    assert evicted(cluster, 2) == sorted(victims)


def test_a_suggestion_must_start_the_whole_gang(cluster, explain):
    cluster.add(node("a", taints=[taint("gpu")]), *gang("g", 2))
    assert explain.report("g-0")["suggestions"] == []
    cluster.add(node("b", taints=[taint("gpu")]))
    report = explain.report("g-0")
    assert [each["text"] for each in report["suggestions"]] == ["tolerate gpu:NoSchedule"]
    assert "0 of 2 pods would fit" in report["message"]


def test_all_the_pods_of_a_gang_in_a_file_are_its_members(cluster, explain):
    (template,) = members("g", 1)
    objects = [workload("Job", "workers", template, parallelism=2), pod_group("g", 3), template, pod("other", "4")]
    manifest = "\n---\n".join(map(json.dumps, objects))
    cluster.add(*nodes(2))
    assert "2 of 3 pods would fit" in explain.report("-f", "-", "workers", stdin=manifest)["message"]
    cluster.add(node("n2"))
    report = explain.report("-f", "-", "workers", stdin=manifest, status=0)
    assert list(report["gang"]["placements"]) == ["g-0", "workers-0", "workers-1"]
    assert explain.report("-f", "-", "other", stdin=manifest, status=0)["gang"] is None


def test_a_quotas_numbers_and_whom_it_would_reclaim_from(cluster, explain):
    loan, over = pod("loan", "7", namespace="a", nodeName="n"), pod("over", "2", namespace="a")
    pods = gang("g", 2, "2", namespace="b")
    cluster.add(node("n", "64"), *team("a", "4", "8"), *team("b", "4"), loan, over, *pods)
    report = explain.report("over", "-n", "a")
    assert (report["reason"], report["preemption"], report["suggestions"]) == ("QuotaExceeded", None, [])
    assert report["quota"]["resources"] == {"cpu": {"used": 7, "asked": 2, "min": 4, "max": 8, "idle": 1}}
    text = explain(name_of(pods[0]), "-n", "b", status=1).stdout
    assert "cpu: 0 used, 4 asked; min 4, no max; 1 idle in all quotas" in text
    assert "The gang would reclaim borrowed quota from 1 pod on n: a/loan" in text


@pytest.mark.parametrize("by_labels", [True, False], ids=["labels", "PodGroup"])
def test_a_member_of_another_job_that_succeeded_before_the_start_counts(cluster, explain, berth, by_labels):
    pods = gang("g", 3, "1") if by_labels else members("g", 3, "1")
    setup, worker, replacement = (
        adopt(each, resource("batch/v1", "Job", job)) for each, job in zip(pods, ("setup", "work", "work"), strict=True)
    )
    cluster.add(*nodes(1), *([] if by_labels else [pod_group("g", 3)]))
    cluster.add(*running([setup, worker], "n0", "n0"), replacement)
    cluster.set_status(setup, phase="Succeeded")
    report = explain.report("g-2", status=0)
    assert report["gang"].items() >= {"members": 2, "placed": 1, "succeeded": 1, "starts": True}.items()
    berth.start()
    cluster.lands(replacement)


def test_hyper_nodes_can_be_tried_from_a_file(cluster, explain):
    cluster.add(*racks(a=1, b=2), *gang("g", 2, annotations={"volcano.sh/network-topology-highest-tier": "1"}))
    assert "there is no HyperNode" in explain.report("g-0")["message"]
    member = {"type": "Node", "selector": {"labelMatch": {"matchLabels": {RACK: "b"}}}}
    rack = resource("topology.volcano.sh/v1alpha1", "HyperNode", "rack-b", spec={"tier": 1, "members": [member]})
    pods = gang("h", 2, annotations={"volcano.sh/network-topology-highest-tier": "1"})
    report = explain.draft({"apiVersion": "v1", "kind": "List", "items": [*pods, rack]}, "h-0", status=0)
    assert report["gang"]["domains"] == {"tier-1 HyperNode": "rack-b"}
