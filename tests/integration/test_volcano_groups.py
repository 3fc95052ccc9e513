"""Volcano's PodGroups and Queues on a real server, with the chart's definitions: phases, admission and permissions."""

import re

import pytest

from controlplane import ApiError, ControlPlane
from harness.chart import CHART, DEPLOY, documents, helm, only
from harness.cluster import Cluster, eventually
from harness.objects import VOLCANO_GROUP, hyper_node, node, pod, resource, volcano_group, volcano_queue
from harness.scheduler import Schedulers

pytestmark = pytest.mark.berth_only

RBAC = "rbac.authorization.k8s.io/v1"
NEWER_GROUPS = {"batch", "leaderworkerset.x-k8s.io", "scheduling.volcano.sh", "topology.volcano.sh"}
DEFINITION = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "podgroups.scheduling.volcano.sh")


@pytest.fixture(scope="module")
def plane():
    """A cluster of its own, with the definitions that a release has left behind."""
    with ControlPlane(users={"outdated": ["users"]}) as started:
        where = ["--namespace=default", f"--kubeconfig={started.kubeconfig}"]
        helm("install", "berth", CHART, *where, values={"installVolcanoCRDs": True})
        helm("uninstall", "berth", *where)
        started.await_definitions()
        yield started


@pytest.fixture
def own(plane):
    used = Cluster(plane)
    yield used
    used.empty()


@pytest.fixture
def schedulers(plane, berth_binary):
    started = Schedulers(plane, berth_binary)
    yield started
    started.stop_all()


def member(name, group, cpu="1", scheduler="volcano"):
    made = pod(name, cpu, schedulerName=scheduler)
    made["metadata"]["annotations"] = {VOLCANO_GROUP: group}
    return made


def shows(cluster, obj, **wanted):
    def status():
        live = cluster.live(obj).get("status", {})
        return live.items() >= wanted.items() and live

    return eventually(status, f"{obj['metadata']['name']} to show {wanted}")


def test_groups_pass_through_their_phases_and_keep_their_turn_over_a_restart(own, schedulers):
    team, first = volcano_queue("team", capability={"cpu": "4"}), volcano_group("z", 2, "team", minResources={"cpu": 3})
    own.add(node("n", "8"), team, first)
    running = schedulers.start("--scheduler-name=volcano")
    shows(own, first, phase="Inqueue")
    second = own.add(volcano_group("a", 1, "team", minResources={"cpu": 3}))
    (condition,) = shows(own, second, phase="Pending")["conditions"]
    assert "exceed the capability of queue team (4)" in condition["message"]
    running.stop()
    schedulers.start("--scheduler-name=volcano")
    late = own.add(member("late", "a"))
    eventually(lambda: "it is not admitted" in own.condition(late).get("message", ""), "the pod to be told")

    workers = [own.add(member(name, "z", "1500m")) for name in ("one", "two")]
    shows(own, first, phase="Running")
    shows(own, team, state="Open", allocated={"cpu": "3"}, pending=1, running=1)
    assert re.search(r"PHASE(?s:.*)z +Running +team(?s:.*)team +Open", own.plane.kubectl("get", "vpg,q"))
    for worker in workers:
        own.set_status(worker, phase="Succeeded")
    shows(own, first, phase="Completed", succeeded=2)
    own.lands(late)
    own.api.delete(late)
    shows(own, team, allocated={}, completed=1)


def test_a_definition_with_a_status_subresource_is_written_through_it(own, schedulers, request):
    def define(subresources):
        (version,) = own.live(DEFINITION)["spec"]["versions"]
        own.api.patch(DEFINITION, {"spec": {"versions": [{**version, "subresources": subresources}]}})

    define({"status": {}})
    request.addfinalizer(lambda: define({}))
    discovery = "/apis/scheduling.volcano.sh/v1beta1"
    eventually(lambda: "podgroups/status" in str(own.api.request("GET", discovery)), "the subresource")
    own.plane.await_definitions()
    group = own.add(volcano_group("g", 1))
    schedulers.start("--scheduler-name=volcano")
    shows(own, group, phase="Inqueue")


def test_a_role_without_the_batch_kinds_holds_up_only_the_pods_that_need_them(own, schedulers):
    role = only(documents((DEPLOY / "berth.yaml").read_text()), "ClusterRole", "berth")
    rules = [rule for rule in role["rules"] if not NEWER_GROUPS & set(rule["apiGroups"])]
    grant = {"roleRef": {"kind": "ClusterRole", "name": "outdated"}, "subjects": [{"kind": "User", "name": "outdated"}]}
    own.add(resource(RBAC, "ClusterRole", "outdated", rules=rules))
    own.add(resource(RBAC, "ClusterRoleBinding", "outdated", **grant), node("n"), volcano_group("g", 1))
    schedulers.start(kubeconfig=own.plane.write_kubeconfig({"token": own.plane.tokens["outdated"]}))
    own.waits(own.add(member("grouped", "g", scheduler="berth")), "scheduling.volcano.sh")
    owned = pod("owned")
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "job", "controller": True}
    owned["metadata"]["ownerReferences"] = [owner]
    own.lands(own.add(owned))
    own.lands(own.add(pod("plain")))


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (volcano_group("g", -1), "spec.minMember"),
        (volcano_group("g", 1, networkTopology={"mode": "strict"}), "spec.networkTopology.mode"),
        (volcano_queue("q", weight=0), "spec.weight"),
        (volcano_queue("q", capability={"memory": "1GB"}), "spec.capability.memory"),
        (hyper_node("h", 1, {}), r"spec.members\[0\].selector"),
    ],
)
def test_the_definitions_refuse_mistakes(own, bad, field):
    with pytest.raises(ApiError, match=field):
        own.add(bad)


def test_the_commands_admit_groups_without_any_status(own, run_berth, simulator):
    groups = [volcano_group(name, 1, "team", minResources={"cpu": 3}) for name in "abc"]
    pods = [member("first", "a"), member("second", "b")]
    objects = [node("n", "8"), volcano_queue("team", capability={"cpu": "4"}), *groups, *pods]
    assert "gang default/b: it is not admitted" in simulator.run(objects).stdout
    for each in objects:
        own.add(each)
    flags = [f"--kubeconfig={own.plane.kubeconfig}", "--scheduler-name=volcano"]
    assert run_berth("explain", "first", *flags).returncode == 0
    assert "gang default/b: it is not admitted" in run_berth("explain", "second", *flags).stdout
    assert "It waits: it is not admitted, because" in run_berth("queue", *flags).stdout
