"""PodGroupStatus and ElasticQuotaStatus. Pods come with their nodes, and the tests play the kubelet."""

import json

import pytest
from test_election import ENDLESS, replica, writes
from test_faults_permissions import EVERYTHING, Account, times_logged

from harness.cluster import eventually
from harness.objects import GPU, POD_GROUP, adopt, elastic_quota, namespace, node, pod, pod_group, profile, resource
from harness.relay import HANG_UP, Hold, answer, failure

pytestmark = pytest.mark.berth_only
JOB = resource("batch/v1", "Job", "train", "default")


def member(name, group="g", **spec):
    return adopt(pod(name, labels={POD_GROUP: group}, nodeName="n", **spec), JOB)


def is_status_patch(request):
    return request.method == "PATCH" and "scheduling.x-k8s.io" in request.path


def patches(relay):
    return list(filter(is_status_patch, relay.seen))


def shows(cluster, obj, **fields):
    def status():
        found = cluster.live(obj).get("status", {})
        return found if found.items() >= fields.items() else None

    return eventually(status, f"the status {fields}")


def test_a_group_is_followed_from_pending_to_finished(cluster, berth):
    berth.start()
    group = cluster.add(pod_group("g", 2))
    first = cluster.add(member("a"))
    assert "scheduleStartTime" not in shows(cluster, group, phase="Pending", occupiedBy="default/train")
    second = cluster.add(member("b"))
    shows(cluster, group, phase="Scheduling", running=0, scheduleStartTime=second["metadata"]["creationTimestamp"])
    cluster.set_status(first, phase="Running")
    shows(cluster, group, phase="Scheduling", running=1)
    cluster.set_status(second, phase="Succeeded")
    shows(cluster, group, phase="Running", running=1, succeeded=1)
    cluster.set_status(first, phase="Succeeded")
    shows(cluster, group, phase="Finished", running=0, succeeded=2, failed=0)


def test_an_outcome_that_the_watch_has_yet_to_show_is_not_overwritten(cluster, berth, relay):
    group, only = cluster.add(pod_group("g", 1)), cluster.add(member("a"))
    cluster.set_status(only, phase="Running")
    berth.start(kubeconfig=relay.kubeconfig)
    shows(cluster, group, phase="Running")
    stalled = []

    def stall_the_echo(request):
        if is_status_patch(request) and b"Finished" in request.body and not stalled:
            stalled.append(relay.stall_watches("podgroups"))

    relay.refuse = stall_the_echo
    cluster.set_status(only, phase="Succeeded")
    outcome = shows(cluster, group, phase="Finished")
    before = len(patches(relay))
    cluster.api.delete(only)
    eventually(lambda: len(patches(relay)) > before + 1, "a write from the old version to be refused and retried")
    assert cluster.live(group)["status"] == outcome


def test_pods_that_finished_before_the_start_count_and_other_schedulers_groups_are_left(cluster, berth, relay):
    ours, theirs, over = (cluster.add(pod_group(name, 2)) for name in ("g", "theirs", "over"))
    cluster.set_status(cluster.add(member("a")), phase="Failed")
    cluster.set_status(cluster.add(member("b", schedulerName="other")), phase="Running")
    cluster.add(member("c", "theirs", schedulerName="other"))
    cluster.set_status(cluster.add(member("d", "over", schedulerName="other")), phase="Succeeded")
    with Hold(lambda request: "labelSelector" in request.query) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        cluster.lands(cluster.add(pod("plain"), node("n")))
        assert patches(relay) == []
    shows(cluster, ours, phase="Failed", running=1, failed=1)
    assert ["status" in cluster.live(each) for each in (theirs, over)] == [False, False]
    assert len(patches(relay)) == 1


def test_a_large_gang_takes_a_few_writes(cluster, berth, relay):
    size = 200
    group = cluster.add(pod_group("g", size))
    quota = cluster.add(elastic_quota("default", {"cpu": "1"}))
    berth.start(kubeconfig=relay.kubeconfig).logs("Caches are synced")
    for each in cluster.api.create_all(member(f"m{number}", cpu="10m") for number in range(size)):
        cluster.set_status(each, phase="Running")
    shows(cluster, group, phase="Running", running=size)
    shows(cluster, quota, used={"cpu": "2"})
    assert len(patches(relay)) < 20


def test_used_is_what_the_placed_pods_request_and_only_the_quota_in_force_shows_it(cluster, berth):
    cluster.add(namespace("team"))
    first = cluster.add(elastic_quota("team", {"cpu": "4"}, {"cpu": "8", "memory": "8Gi"}, name="a"))
    second = cluster.add(elastic_quota("team", name="b"))
    gpu = cluster.add(pod("gpu", "1400m", "1536Mi", extra={GPU: "2"}, namespace="team", nodeName="n"))
    cluster.add(pod("foreign", "100m", namespace="team", nodeName="n", schedulerName="other"))
    cluster.add(pod("unplaced", "1", namespace="team", schedulerName="other"), pod("elsewhere", "1", nodeName="n"))
    berth.start()
    shows(cluster, first, used={"cpu": "1500m", "memory": "1536Mi", GPU: "2"})
    cluster.set_status(gpu, phase="Succeeded")
    shows(cluster, first, used={"cpu": "100m", "memory": "0"})
    assert "status" not in cluster.live(second)
    cluster.api.delete(first)
    shows(cluster, second, used={"cpu": "100m"})


def test_a_failed_write_is_retried(cluster, berth, relay):
    relay.refuse = answer(is_status_patch, HANG_UP, failure(422, "Invalid"), failure(422, "Invalid"))
    scheduler = berth.start(kubeconfig=relay.kubeconfig)
    shows(cluster, cluster.add(pod_group("g", 2)), phase="Pending")
    assert (len(patches(relay)), times_logged(scheduler, "Cannot write a status")) == (4, 1)


def test_a_slow_write_is_alone_delays_no_binding_and_misses_a_successor_of_the_same_name(cluster, berth, relay):
    group = cluster.add(pod_group("g", 1), member("a"), node("n"))
    with Hold(is_status_patch) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: patches(relay), "a write")
        cluster.set_status(member("a"), phase="Running")
        cluster.lands(cluster.add(pod("plain")))
        assert len(patches(relay)) == 1
        relay.stall_watches("podgroups")
        cluster.api.delete(group)
        cluster.add(pod_group("g", 5))
    eventually(lambda: len(patches(relay)) > 1, "the refused write to be retried")
    assert "status" not in cluster.live(group)
    relay.resume_watches()
    shows(cluster, group, phase="Pending", running=1)


def test_another_writer_is_corrected(cluster, berth):
    berth.start()
    group = cluster.add(pod_group("g", 1))
    shows(cluster, group, phase="Pending")
    cluster.set_status(group, phase="Unknown")
    shows(cluster, group, phase="Pending")


def test_a_missing_permission_is_named_once(cluster, berth):
    account = Account(cluster, EVERYTHING)
    group = cluster.add(pod_group("g", 1), pod_group("h", 1))
    scheduler = berth.start("-v=6", kubeconfig=account.kubeconfig)
    eventually(lambda: times_logged(scheduler, "/podgroups/g/status") >= 2, "a retry")
    account.grant("podgroups/status")
    shows(cluster, group, phase="Pending")
    assert times_logged(scheduler, '["scheduling.x-k8s.io"], resources: [podgroups/status], verbs: [patch]}') == 1


def test_a_standby_writes_none_until_it_leads(cluster, berth, relay):
    leader = replica(berth, ENDLESS, leads=True)
    replica(berth, ENDLESS, relay)
    group = cluster.add(pod_group("g", 1))
    shows(cluster, group, phase="Pending")
    leader.kill()
    cluster.add(member("a"))
    cluster.set_status(member("a"), phase="Running")
    assert writes(relay) == []
    cluster.api.patch(resource("coordination.k8s.io/v1", "Lease", "berth", "default"), {"spec": {"holderIdentity": ""}})
    shows(cluster, group, phase="Running")
    assert [json.loads(each.body)[1]["value"]["phase"] for each in patches(relay)] == ["Running"]


def test_each_can_be_disabled_and_the_written_config_says_so(cluster, berth, run_berth, tmp_path):
    plugins = {"multiPoint": {"disabled": [{"name": "PodGroupStatus"}]}}
    given = berth.write_config(cluster.plane.kubeconfig, {"profiles": [profile(plugins=plugins)]})
    assert run_berth(f"--config={given}", f"--write-config-to={tmp_path / 'written.yaml'}").returncode == 0
    group, quota = cluster.add(pod_group("g", 1)), cluster.add(elastic_quota("default", {"cpu": "1"}))
    berth.spawn(f"--config={tmp_path / 'written.yaml'}", "--secure-port=0")
    shows(cluster, quota, used={"cpu": "0"})
    cluster.add(pod("later", "1", nodeName="n"))  # The group's status would be due before this one.
    shows(cluster, quota, used={"cpu": "1"})
    assert "status" not in cluster.live(group)


def test_simulate_writes_none(cluster, relay, simulator):
    cluster.add(pod_group("g", 1), elastic_quota("default", {"cpu": "1"}), node("n"), member("a"))
    simulator.report([pod("new")], "--from-cluster", f"--kubeconfig={relay.kubeconfig}")
    assert any(each.lists("elasticquotas") for each in relay.seen)
    assert writes(relay) == []
