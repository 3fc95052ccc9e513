"""PodGroup and ElasticQuota: their definitions, and clusters that lack, gain and lose them."""

import re

import pytest
from test_status import member, patches

from controlplane import ApiError, ControlPlane
from harness.chart import CHART, DEFINITIONS, helm
from harness.cluster import Cluster, eventually
from harness.objects import POD_GROUP, elastic_quota, node, pod, pod_group
from harness.relay import Relay
from harness.scheduler import Schedulers, run_command
from harness.serving import Served

pytestmark = pytest.mark.berth_only
PLURALS = ("podgroups", "elasticquotas")


@pytest.fixture(scope="module")
def bare():
    """A cluster of its own, without the definitions."""
    with ControlPlane() as plane:
        yield Cluster(plane)


def test_a_cluster_may_lack_gain_and_lose_the_definitions(bare, berth_binary, request, tmp_path):
    relay, schedulers = Relay(bare.plane), Schedulers(bare.plane, berth_binary)
    request.addfinalizer(relay.close)
    request.addfinalizer(schedulers.stop_all)
    bare.add(node("n"))
    served = Served(
        schedulers, "--authorization-always-allow-paths=/metrics,/healthz,/readyz", kubeconfig=relay.kubeconfig
    )
    bare.lands(bare.add(pod("plain")))
    gauges = re.findall(
        r'berth_(?:api_missing|watch_stale_seconds)\{resource="(?:podgroups|elasticquotas)"\} (.*)',
        served.get("/metrics").text,
    )
    assert gauges == ["0"] * 4
    assert not any(plural in schedulers.started[0].output() for plural in PLURALS)
    explained = run_command(berth_binary, ["explain", "plain", f"--kubeconfig={bare.plane.kubeconfig}"], tmp_path)
    assert explained.stdout
    assert not any(plural in explained.stderr for plural in PLURALS)

    def lists():
        return sum(each.lists("podgroups") and "x-k8s.io" in each.path for each in relay.seen)

    bare.plane.install_definitions(DEFINITIONS)
    group = bare.add(pod_group("late", 2))
    eventually(lambda: "status" in bare.live(group), "the new kind to be noticed")

    # With its deletion unseen, only the missing definition can take the group out of the cache.
    relay.stall_watches("podgroups")
    bare.plane.kubectl("delete", "-f", DEFINITIONS)
    eventually(lambda: "podgroups" not in bare.plane.kubectl("api-resources"), "the kind to go")
    before = lists()
    relay.cut_watches("podgroups")
    relay.resume_watches()
    eventually(lambda: lists() >= before + 4, "the absence to be confirmed")
    eventually(lambda: not relay.unfinished, "the last answer")
    bare.add(member("a", "late"), member("b", "late"))
    bare.waits(bare.add(pod("orphan", labels={POD_GROUP: "late"})), "late")  # It would land if the group were known.
    assert len(patches(relay)) == 1
    assert 'berth_api_missing{resource="podgroups"} 0' in served.get("/metrics").text


def test_the_chart_installs_the_definitions_if_asked_and_leaves_them_behind(bare, request):
    def defined():
        return bare.plane.kubectl("get", "crd", "-o", "name").count("scheduling.x-k8s.io")

    where = ["--namespace=default", f"--kubeconfig={bare.plane.kubeconfig}"]
    request.addfinalizer(lambda: bare.plane.kubectl("delete", "--ignore-not-found", "-f", DEFINITIONS))
    helm("install", "berth", CHART, *where)
    assert defined() == 0
    helm("upgrade", "berth", CHART, *where, values={"installCRDs": True})
    helm("uninstall", "berth", *where)
    assert defined() == 2


def test_finished_pods_are_read_only_once_a_pod_group_exists(cluster, berth, relay, run_berth):
    def asked():
        return [each for each in relay.seen if "labelSelector" in each.query]

    explain = ["explain", "plain", f"--kubeconfig={relay.kubeconfig}"]
    cluster.add(node("n"))
    berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("plain")))
    assert run_berth(*explain).stdout
    assert asked() == []
    cluster.add(pod_group("g", 2))
    eventually(lambda: any(each.watches("pods") for each in asked()), "the second watch")
    assert run_berth(*explain).stdout
    assert sum(each.lists("pods") for each in asked()) == 2


def test_the_definitions_take_what_job_operators_write(cluster):
    room = {"cpu": 4, "memory": "1.5Gi", "nvidia.com/gpu": "8", "hugepages-2Mi": "1e3"}
    group = cluster.add(pod_group("job", 3, minResources=room, scheduleTimeoutSeconds=0))
    assert group["spec"] == {"minMember": 3, "minResources": room, "scheduleTimeoutSeconds": 0}
    cluster.add({**pod_group("empty", 1), "spec": {}, "status": {"scheduleStartTime": None}})
    cluster.add(elastic_quota("default", {"cpu": "500m"}, room))
    assert re.search(r"MINMEMBER(?s:.*)job +3 (?s:.*)MAX(?s:.*)500m", cluster.plane.kubectl("get", "pg,eq"))


BAD = [
    (pod_group("g", 0), "spec.minMember"),
    (pod_group("g", 1 << 31), "spec.minMember"),
    (pod_group("g", "three"), "spec.minMember"),
    (pod_group("g", 2, minResources={"cpu": "-1"}), "spec.minResources.cpu"),
    (elastic_quota("default", {"cpu": -1}), "spec.min.cpu"),
    (elastic_quota("default", None, {"memory": "1GB"}), "spec.max.memory"),
]


@pytest.mark.parametrize(("bad", "field"), BAD)
def test_the_server_and_files_refuse_the_same_objects(cluster, simulator, bad, field):
    with pytest.raises(ApiError, match=field):
        cluster.add(bad)
    assert re.search(rf"input\.yaml:3\b.*{field}", simulator.refusal([node("n"), bad]))


def test_a_mistyped_kind_is_refused_and_another_groups_pod_group_is_passed_over(simulator):
    assert "did you mean ElasticQuota" in simulator.refusal([{**elastic_quota("default"), "kind": "Elasticquota"}])
    volcano = {**pod_group("g", 0), "apiVersion": "scheduling.volcano.sh/v1beta1"}
    assert simulator.run([node("n"), pod("p"), volcano]).returncode == 0
