"""Backfill by a Job's time limit on the real API server, and what `berth explain` says of held room."""

import json

import pytest
from test_explain import Explain

from harness.gangs import gang, nodes, running, starts, stays
from harness.objects import adopt, pod, profile
from harness.simulation import workload

pytestmark = pytest.mark.berth_only

PROFILES = [profile(args={"Coscheduling": {"holdAfter": "0s"}})]


def pod_of_job(cluster, name, cpu, seconds):
    job = workload("Job", name, pod(name, cpu, restartPolicy="Never"), activeDeadlineSeconds=seconds)
    del job["spec"]["selector"]
    return adopt(pod(name, cpu), cluster.live(cluster.add(job)))


def test_only_a_job_that_ends_in_time_uses_held_room_and_explain_agrees(cluster, berth, berth_binary, tmp_path):
    cluster.add(*nodes(2))
    residents, large = running([pod_of_job(cluster, "current", "4", 3600)], "n0"), gang("g", 2)
    cluster.add(*residents, *large)
    berth.start(profiles=PROFILES)
    stays(cluster, large, "The pods that it waits for end by")
    held = "Room that it could use is held for gang default/g, which starts by"
    cluster.waits(cluster.add(pod_of_job(cluster, "long", "1", 7200)), held)
    short = cluster.add(pod_of_job(cluster, "short", "1", 600))
    cluster.lands(short, "n1")

    config = tmp_path / "holds.json"
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config.write_text(json.dumps({**header, "profiles": PROFILES}))
    explain = Explain(berth_binary, tmp_path, cluster.plane.kubeconfig)
    assert held in explain.report("long", "--config", str(config))["message"]
    assert held in explain("long", "--config", str(config), status=1).stdout

    for each in (*residents, short):
        cluster.api.delete(each)
    starts(cluster, large)
