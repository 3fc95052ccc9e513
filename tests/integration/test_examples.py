"""The examples in manifests/ do what their comments say, and deploy/demo shows it."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness.chart import documents
from harness.cluster import eventually
from harness.devices import claim, results_of
from harness.gangs import nodes, starts, stays
from harness.objects import ZONE, name_of, node, pod
from harness.simulation import nodes_of

ROOT = Path(__file__).resolve().parents[2]
MANIFESTS = ROOT / "manifests"
DEMO_PODS = sorted(MANIFESTS.glob("pods/*.yaml"))
CONFIGURATIONS = ("kind-cluster.yaml", "scheduler-config.yaml")
EXAMPLES = sorted(path for path in MANIFESTS.rglob("*.yaml") if path.name not in CONFIGURATIONS)
MEANT_TO_WAIT = {"pods/too-big.yaml": {"too-big"}, "pods/preemption.yaml": {"evicted"}}
LINUX = {"kubernetes.io/os": "linux"}


def test_every_example_is_used_by_a_test():
    """The demo applies all of pods/. Any other file must be named by the demo, a test or the kind wrapper."""
    runners = [ROOT / "deploy/demo.py", ROOT / "tests/e2e/kind", *ROOT.glob("tests/**/test_*.py")]
    users = "".join(path.read_text() for path in runners)
    others = {
        str(path.relative_to(MANIFESTS)) for path in MANIFESTS.rglob("*") if path.is_file() and path not in DEMO_PODS
    }
    assert others
    assert {name for name in others if not re.search(f'(manifests/|/ "){re.escape(name)}["\\s]', users)} == set()


@pytest.mark.berth_only
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: str(path.relative_to(MANIFESTS)))
def test_an_example_needs_nothing_of_the_demo(simulator, path):
    """Its pods fit two small nodes with only a kubelet's own labels, or two with GPUs if it asks for those."""
    name, text = str(path.relative_to(MANIFESTS)), path.read_text()
    assert "nodeName" not in text
    assert set(re.findall(r"image: ([^\s}]+)", text)) <= {"registry.k8s.io/pause:3.10"}
    size = ("256", "2Ti", LINUX, {"nvidia.com/gpu": "48"}) if "nvidia.com/gpu" in text else ("2", "2Gi", LINUX)
    files = (MANIFESTS / "priority-classes.yaml", MANIFESTS / "devices/demo-gpus.yaml", path)
    report = simulator.report(
        [node("a", *size), node("b", *size)], *(f"--filename={each}" for each in dict.fromkeys(files))
    )
    assert {pod for pod, host in nodes_of(report).items() if not host} == MEANT_TO_WAIT.get(name, set())


@pytest.mark.berth_only
def test_the_example_of_preemption_needs_only_one_node(simulator):
    files = (f"--filename={MANIFESTS / name}" for name in ("priority-classes.yaml", "pods/preemption.yaml"))
    report = simulator.report([node("a", labels=LINUX)], *files)
    assert nodes_of(report) == {"evicted": None, "bystander": "a", "preemptor": "a"}


def test_the_sample_config_spreads_with_one_profile_and_packs_with_the_other(cluster, berth):
    cluster.add(node("empty"), node("busy"), pod("resident", "2", "8Gi", nodeName="busy"))
    sample = (ROOT / "manifests/scheduler-config.yaml").read_text()
    connection = f"clientConnection: {{kubeconfig: {cluster.plane.kubeconfig}}}\n"
    berth.spawn(f"--config={cluster.plane.write_file('config.yaml', sample + connection)}", "--secure-port=0")
    cluster.lands(cluster.add(pod("packed", "1", "1Gi", schedulerName="berth-batch")), "busy")
    cluster.lands(cluster.add(pod("spread", "1", "1Gi")), "empty")


@pytest.mark.berth_only
def test_the_gang_job_starts_whole_under_the_real_job_controller(cluster, berth):
    cluster.add(*nodes(3, "250m"), *documents((ROOT / "manifests/gangs/job.yaml").read_text()))
    cluster.start_component("kube-controller-manager", "--controllers=job")
    berth.start()
    eventually(lambda: len(cluster.api.items("/api/v1/pods")) == 4, "the Job's pods", 60)
    pods = [pod(name_of(each)) for each in cluster.api.items("/api/v1/pods")]
    stays(cluster, pods, "3 of 4 pods would fit")
    cluster.add(node("fourth", "250m"))
    starts(cluster, pods)


@pytest.mark.berth_only
def test_the_labelled_gang_keeps_to_one_zone(simulator):
    zones = [node(name, "250m", labels={ZONE: name[0]}) for name in ("a0", "a1", "b0", "b1", "b2")]
    report = simulator.report(zones, "-f", ROOT / "manifests/gangs/one-zone.yaml")
    assert sorted(nodes_of(report).values()) == ["b0", "b1", "b2"]


@pytest.mark.berth_only
def test_the_example_quotas_lend_up_to_their_max(cluster, berth):
    cluster.add(node("n", "64", "256Gi"), *documents((ROOT / "manifests/quotas.yaml").read_text()))
    berth.start()
    cluster.lands(cluster.add(pod("borrows", "12", "1Gi", namespace="research")))
    over = cluster.add(pod("over", "1", "1Gi", namespace="research"))
    stays(cluster, [over], "more than Max", "QuotaExceeded")


@pytest.mark.since(34)
def test_the_example_claim_gets_the_only_pair_that_suits_it(cluster, berth):
    for name in ("manifests/demo-nodes.yaml", "manifests/devices/demo-gpus.yaml", "manifests/devices/claim.yaml"):
        cluster.plane.kubectl("apply", "-f", ROOT / name)
    berth.start()
    cluster.lands(pod("fine-tune"))
    assert [each["device"] for each in results_of(cluster.live(claim("large-pair")))] == ["gpu-2", "gpu-3"]


@pytest.mark.berth_only
def test_the_example_template_gives_each_replica_a_device(simulator):
    files = ("manifests/demo-nodes.yaml", "manifests/devices/demo-gpus.yaml", "manifests/devices/template.yaml")
    report = simulator.report([], *(f"--filename={ROOT / name}" for name in files))
    assert [given["device"] for each in report["pods"] for given in each["devices"]] == ["gpu-0", "gpu-1"]


@pytest.mark.berth_only
def test_the_examples_of_devices_all_fit_together(simulator):
    files = (
        "manifests/demo-nodes.yaml",
        "manifests/devices/claim.yaml",
        "manifests/devices/demo-gpus.yaml",
        "manifests/devices/extended-resource.yaml",
        "manifests/devices/partitions.yaml",
        "manifests/devices/shared.yaml",
        "manifests/devices/template.yaml",
    )
    report = simulator.report([], *(f"--filename={ROOT / name}" for name in files))
    given = {each["name"]: each["devices"][0]["device"] for each in report["pods"]}
    assert (given["notebook-2"], given["embedding-0"], given["render-0"]) == ("gpu-0", "gpu-0-half-0", "accelerator-0")


@pytest.mark.berth_only
def test_the_demo_places_the_examples_and_cleans_up(berth_binary, tmp_path):
    own_kubeconfig = tmp_path / "kubeconfig"
    environment = {**os.environ, "BERTH_BINARY": str(berth_binary), "KUBECONFIG": str(own_kubeconfig)}
    rows = {}
    with subprocess.Popen([ROOT / "deploy/demo", "--keep"], stdout=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            for line in demo.stdout:
                first, _, rest = line.strip().partition(" ")
                rows[first] = rest.strip()
                if first == "No":  # The last line of the instructions.
                    break
            advice = f"alias {rows['alias']}\nkubectl get pods"
            listing = subprocess.check_output(["bash", "-O", "expand_aliases", "-c", advice], text=True)
        finally:
            demo.send_signal(signal.SIGTERM)
            demo.communicate(timeout=30)
    assert demo.returncode == 0
    examples = [obj for path in DEMO_PODS for obj in documents(path.read_text())]
    assert {name_of(obj) for obj in examples if obj["kind"] == "Pod"} <= set(rows)
    assert rows["trainer"] == "gpu"
    assert rows["Today:"].startswith("4 nodes, ")
    assert rows["avoids-hdd"] == rows["prefers-ssd"] == "medium"
    assert len({rows["ingress-1"], rows["ingress-2"]} & {"small", "medium", "large"}) == 2
    assert {rows["priority"], rows["requests"], rows["bystander"]} <= {"small", "medium", "large"}
    assert "0/4 nodes are available: 1 node(s) had untolerated taint(s), 3 Insufficient cpu." in rows["too-big"]
    assert {rows[f"spread-{i}"] for i in (1, 2, 3)} == {"small", "medium", "large"}
    assert rows["near-cache"] == rows["cache"] != rows["far-from-cache"]
    assert "preempting to accommodate a higher priority pod" in rows["evicted"]
    assert "3 node(s) didn't match pod anti-affinity rules" in rows["preemptor"]
    assert "too-big" in listing
    assert not Path(rows["tail"].removeprefix("-f ")).parent.exists()
    assert not own_kubeconfig.exists()
