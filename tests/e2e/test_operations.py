"""What an operator does to a cluster: a drain, consolidation, an upgrade, and trying an example."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from controlplane import condition_of, find_helm
from harness.admission import await_in_force
from harness.gangs import GANG_MINIMUM, GANG_NAME
from harness.objects import expression, prefer_nodes, priority_class, profile, resource

from .installation import Installation
from .release import CHECKOUT, MANIFEST, image_of
from .sandbox import host, is_ready, uids, wait_for


@pytest.fixture
def last_node(sandbox):
    if len(sandbox.nodes) < 2:
        pytest.skip("needs two nodes")
    return sandbox.nodes[-1]


def preferring_last_node(sandbox, name, **options):
    pod = sandbox.pod(name, **options)
    favourite = prefer_nodes((100, expression(sandbox.zone, "In", f"zone-{len(sandbox.nodes) - 1}")))
    pod["spec"]["affinity"]["nodeAffinity"].update(favourite["nodeAffinity"])
    return pod


def test_a_drained_nodes_pods_move_or_wait_for_its_return(sandbox, kubectl, last_node):
    room = len(sandbox.nodes)
    sandbox.add_workload("Deployment", sandbox.pod("large", slots=1), replicas=room)
    sandbox.add_workload("Deployment", preferring_last_node(sandbox, "small"), replicas=1)
    staying = [pod for pod in sandbox.running("large", room) if host(pod) != last_node]
    assert host(sandbox.running("small")[0]) == last_node

    with kubectl.drained(last_node):
        (moved,) = sandbox.running("small")
        assert host(moved) != last_node
        assert sandbox.reporters(moved, "Scheduled") == {"berth"}
        assert "1 node(s) were unschedulable" in condition_of(sandbox.refused("large"))["message"]
        assert uids(sandbox.running("large", room - 1)) == uids(staying)
    assert sorted(map(host, sandbox.running("large", room))) == sorted(sandbox.nodes)


def consolidating_release(sandbox, manifest):
    """Writes a second release of the chart, in the sandbox's namespace, whose scheduler has the sandbox's name."""
    settings = profile(sandbox.name, args={"Consolidation": {"after": "1s"}})
    settings["plugins"] = {"multiPoint": {"enabled": [{"name": "Consolidation"}]}}
    values = json.dumps({"replicas": 1, "nodeSelector": {sandbox.zone: "zone-0"}, "config": {"profiles": [settings]}})
    command = [find_helm(), "template", sandbox.name, CHECKOUT / "deploy/chart", "-n", sandbox.name, "--values=-"]
    manifest.write_text(subprocess.check_output(command, input=values, text=True))
    return manifest


def test_consolidation_empties_a_node(sandbox, kubectl, last_node, tmp_path):
    with kubectl.drained(last_node):
        # Other schedulers' pods would keep the node in use, so their replacements must be elsewhere before it returns.
        wait_for(lambda: all(map(host, sandbox.api.items("/api/v1/pods"))), "every pod to have a node")
    with kubectl.applied(consolidating_release(sandbox, tmp_path / "release.yaml")):
        pod = preferring_last_node(sandbox, "web", schedulerName=sandbox.name)
        sandbox.add_workload("Deployment", pod, replicas=1)
        evicted = wait_for(lambda: sandbox.about("Consolidating"), "a pod to be moved")[0]
        sandbox.goes(evicted)
        (moved,) = sandbox.running("web")
        assert host(moved) != last_node
        assert sandbox.reporters(moved, "Scheduled") == {sandbox.name}
        assert not sandbox.about("ConsolidationStopped")


def test_an_upgrade_keeps_running_pods_and_places_those_that_waited(sandbox, kubectl):
    if not os.environ.get("BERTH_E2E_PREVIOUS"):
        pytest.skip("needs the previous release: see docs/contribute/testing.md")
    previous, berth, room = Path(os.environ["BERTH_E2E_PREVIOUS"]), Installation(sandbox.api), len(sandbox.nodes)
    assert image_of(previous) != image_of(CHECKOUT)
    try:
        kubectl("apply", "--filename", previous / MANIFEST)
        wait_for(lambda: berth.runs(image_of(previous)), "the previous release to run")
        holder = sandbox.add_pod("holder", slots=1)
        sandbox.running("holder")
        member = sandbox.pod("member", rank="polite", slots=1)
        member["metadata"]["labels"].update({GANG_NAME: "train", GANG_MINIMUM: str(room)})
        sandbox.add_workload("Deployment", member, replicas=room)
        sandbox.refused("member")
        sandbox.add_pod("single", on=host(sandbox.live(holder)), slots=1)
        sandbox.refused("single")
        members = sandbox.pods("member")
    finally:
        kubectl("apply", "--filename", CHECKOUT / MANIFEST)
    sandbox.add_pod("meanwhile")
    wait_for(lambda: berth.runs(image_of(CHECKOUT)), "this release to run")
    sandbox.add_pod("afterwards")
    sandbox.running("meanwhile")
    sandbox.running("afterwards")
    assert is_ready(sandbox.live(holder))
    assert not any(map(host, sandbox.pods("member") + sandbox.pods("single")))

    sandbox.delete(holder)
    assert uids(sandbox.running("member", room)) == uids(members)
    sandbox.api.delete(resource("apps/v1", "Deployment", "member", sandbox.name))
    sandbox.running("single")


def test_the_example_of_preemption_needs_nothing_of_the_demo(sandbox, kubectl):
    evicted, preemptor = (resource("v1", "Pod", name, "default") for name in ("evicted", "preemptor"))
    with kubectl.applied(CHECKOUT / "manifests/priority-classes.yaml"):
        await_in_force(sandbox.api, [priority_class("example-critical", 0)])
        with kubectl.applied(CHECKOUT / "manifests/pods/preemption.yaml"):
            wait_for(lambda: is_ready(sandbox.live(preemptor)), "the preemptor to run")
            wait_for(lambda: not sandbox.live(evicted), "its victim to go")
