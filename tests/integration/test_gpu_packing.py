"""--strategy gpu, in the daemon, in explain and in simulate."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from harness.objects import GPU, expression, node, pod, prefer_nodes, profile, service, taint
from harness.simulation import nodes_of

pytestmark = pytest.mark.berth_only

ROOT = Path(__file__).resolve().parents[2]
NVIDIA = "nvidia.com/gpu"
ACCELERATORS = [
    NVIDIA,
    "nvidia.com/gpu.shared",
    "nvidia.com/mig-1g.10gb",
    "amd.com/gpu",
    "gpu.intel.com/i915",
    "gpu.intel.com/xe",
    "habana.ai/gaudi",
    "google.com/tpu",
    "aws.amazon.com/neuroncore",
    "huawei.com/Ascend910",
]
EXAMPLE = [
    *("-f", ROOT / "manifests/gpu/nodes.yaml"),
    *("-f", ROOT / "manifests/gpu/workload.yaml"),
    *("--fill", ROOT / "manifests/gpu/training.yaml"),
    "--compare=default,gpu",
]


def gpu_node(name, count=8, kind=NVIDIA, **fields):
    return node(name, "64", "256Gi", extra={kind: str(count)}, **fields)


def gpu_pod(name, kind=NVIDIA, **fields):
    return pod(name, "1", "1Gi", extra={kind: "1"}, **fields)


@pytest.mark.parametrize("kind", [NVIDIA, GPU], ids=["preset", "a resource named by the file"])
def test_the_daemon_packs_gpus_and_spreads_other_pods_over_other_nodes(cluster, berth, kind):
    cluster.add(*(gpu_node(f"g{n}", kind=kind) for n in range(3)), node("c0"), node("c1"), service("s", {"app": "s"}))
    args = {"ResourcePacking": {"resources": [{"name": GPU, "type": "MostAllocated", "scarce": True}]}}
    berth.start("--strategy=gpu", profiles=[profile(args=args if kind == GPU else {})])
    models = [gpu_pod(f"model-{n}", kind, labels={"app": "s"}) for n in range(10)]
    others = [pod(f"web-{n}", "1", "1Gi") for n in range(6)]
    cluster.add(*models, *others)
    assert sorted(Counter(cluster.placements(models).values()).values()) == [2, 8]
    assert Counter(cluster.placements(others).values()) == {"c0": 3, "c1": 3}


@pytest.mark.parametrize("kind", ACCELERATORS)
def test_one_device_in_sixteen_outweighs_every_score_that_spreads(simulator, kind):
    idle = gpu_node("idle", 16, kind)
    idle["status"]["images"] = [{"names": ["example.test/app:1"], "sizeBytes": 2**33}]
    hog = pod("hog", "60", "1Gi", {"app": "s"}, {kind: "1"}, nodeName="used")
    pods = [hog, gpu_pod("model", kind, labels={"app": "s"}), pod("web", "1")]
    objects = [idle, gpu_node("used", 16, kind), node("plain", "1"), service("s", {"app": "s"}), *pods]
    default, gpu = map(nodes_of, simulator.report(objects, "--compare=default,gpu")["strategies"])
    assert (default["model"], default["web"]) == ("idle", "idle")
    assert (gpu["model"], gpu["web"]) == ("used", "plain")


def test_preferences_about_nodes_outweigh_packing(simulator):
    used = [gpu_node("used"), pod("hog", extra={NVIDIA: "7"}, nodeName="used")]
    choosy = gpu_pod("p", affinity=prefer_nodes((1, expression("model", "In", "new"))))
    assert (
        nodes_of(simulator.report([*used, gpu_node("new", labels={"model": "new"}), choosy], "--strategy=gpu"))["p"]
        == "new"
    )
    used[0]["spec"]["taints"] = [taint("leaving", effect="PreferNoSchedule")]
    assert nodes_of(simulator.report([*used, gpu_node("idle"), gpu_pod("p")], "--strategy=gpu"))["p"] == "idle"


def test_explain_shows_the_score(cluster, run_berth):
    cluster.add(gpu_node("idle"), gpu_node("used"), pod("hog", extra={NVIDIA: "3"}, nodeName="used"), gpu_pod("p"))
    command = ("explain", "p", "--strategy=gpu", "--kubeconfig", cluster.plane.kubeconfig)
    nodes = json.loads(run_berth(*command, "-o", "json").stdout)["nodes"]
    assert [(each["name"], each["scores"]["ResourcePacking"]) for each in nodes] == [("used", 60000), ("idle", 58200)]
    assert "ResourcePacking" in run_berth(*command).stdout


def test_the_example_leaves_room_for_five_more_8_gpu_pods(simulator):
    default, gpu = simulator.report([], *EXAMPLE)["strategies"]
    assert [(each["pending"], each["fill"]["count"]) for each in (default, gpu)] == [(0, 0), (0, 5)]
    assert {on[:3] for name, on in nodes_of(gpu).items() if name.startswith(("web", "etl"))} == {"cpu"}
    assert re.search(r"More \S*train-8-gpu fit +0 +5\n", simulator.run([], *EXAMPLE).stdout)
