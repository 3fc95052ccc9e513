"""berth shrink, on what berth dump writes of a real server."""

import json

import pytest

from harness.objects import adopt, controller, node, pod, resource
from harness.scheduler import run_command

pytestmark = pytest.mark.berth_only


def test_a_dump_has_what_blocks_a_move(cluster, berth_binary, tmp_path):
    web = cluster.add(controller("ReplicaSet", "web", {"app": "web"}))
    cluster.add(node("a"), node("b"), node("c", "16"), pod("bare", "1", nodeName="b"))
    scratch = [{"name": "scratch", "emptyDir": {}}]
    cluster.add(adopt(pod("cache", "1", nodeName="c", volumes=scratch), web))
    cluster.add(adopt(pod("old", "1", nodeName="a"), web))

    dump = run_command(berth_binary, ["dump", f"--kubeconfig={cluster.plane.kubeconfig}"], tmp_path)
    (tmp_path / "dump.json").write_text(dump.stdout)
    plan = json.loads(
        run_command(berth_binary, ["shrink", "-f", tmp_path / "dump.json", "-o", "json"], tmp_path).stdout
    )
    assert [(each["name"], each["to"]) for each in plan["moves"]] == [("old", "b")]
    assert [each["cause"] for each in plan["kept"]] == ["NoController", "EmptyDir"]

    quota = cluster.add(resource("v1", "ResourceQuota", "lowered", "default", spec={"hard": {"pods": "1"}}))
    cluster.set_status(quota, hard={"pods": "1"}, used={"pods": "3"})
    live = run_command(berth_binary, ["shrink", f"--kubeconfig={cluster.plane.kubeconfig}", "-o", "json"], tmp_path)
    cluster.api.delete(quota)
    assert json.loads(live.stdout)["kept"][0]["cause"] == "ResourceQuota"
