"""Servers of other versions: the warning, the version that is followed, and pod fields that only newer ones have."""

import json

import pytest

from harness.cluster import eventually
from harness.objects import node, pod
from harness.relay import HANG_UP, Hold, Reply, answer, failure

pytestmark = pytest.mark.berth_only

WARNING = "untested on this Kubernetes version"
RETRY = "Cannot read the server's version"


def asks_version(request):
    return request.path == "/version"


def version(major, minor):
    return Reply(200, json.dumps({"major": major, "minor": minor}).encode(), {"Content-Type": "application/json"})


def run_until_answered(cluster, berth, relay, tries=1):
    """Returns the log."""
    cluster.add(node("n"))
    scheduler = berth.start("-v=2", kubeconfig=relay.kubeconfig)
    eventually(lambda: sum(map(asks_version, relay.seen)) >= tries, "the question")
    eventually(lambda: not any(map(asks_version, relay.unfinished)), "the answer")
    cluster.lands(cluster.add(pod("p")))
    return scheduler.output()


@pytest.mark.parametrize(("major", "minor"), [("1", "38"), ("1", "100+"), ("1", "28"), ("2", "30")])
def test_an_untested_version_gets_one_warning(cluster, berth, relay, major, minor):
    relay.falsify = answer(asks_version, version(major, minor))
    (line,) = [line for line in run_until_answered(cluster, berth, relay).splitlines() if WARNING in line]
    assert f"{major}.{minor.rstrip('+')}" in line
    assert "1.29 to 1.37" in line


@pytest.mark.parametrize("reply", [None, version("1", "29"), version("1", "37+")], ids=["real", "29", "37+"])
def test_a_tested_version_gets_none(cluster, berth, relay, reply):
    relay.falsify = answer(asks_version, reply)
    log = run_until_answered(cluster, berth, relay)
    assert WARNING not in log
    assert RETRY not in log
    assert sum(map(asks_version, relay.seen)) == 1


@pytest.mark.parametrize(
    "faults",
    [(HANG_UP, failure(403, "Forbidden")), (Reply(200, b"<html>"), Reply(200, b"[]")), (version("", None),)],
    ids=["failures", "no object", "no numbers"],
)
def test_the_question_is_repeated_until_it_is_answered(cluster, berth, relay, faults):
    relay.falsify = answer(asks_version, *faults, version("1", "38"))
    log = run_until_answered(cluster, berth, relay, tries=len(faults) + 1)
    assert (log.count(RETRY), log.count(WARNING)) == (len(faults), 1)


def uneven_cluster():
    """With these, balance alone prefers the empty node for 1 CPU and 6Gi before 1.36, and the used one from then on."""
    return node("used"), node("empty"), pod("old", "2", "2Gi", nodeName="used")


def simulated_hosts(report):
    return {each["name"]: each["node"] for each in json.loads(report.stdout)["pods"]}


@pytest.fixture
def balance_only(tmp_path):
    profile = {"plugins": {"score": {"disabled": [{"name": "NodeResourcesFit"}]}}}
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [profile],
    }
    (path := tmp_path / "balance.json").write_text(json.dumps(config))
    return f"--config={path}"


@pytest.mark.parametrize(
    ("flags", "host"), [((), "used"), (("--emulated-version=1.35",), "empty")], ids=["server", "flag"]
)
def test_the_first_decision_follows_the_version(cluster, berth, relay, run_berth, balance_only, flags, host):
    relay.falsify = lambda request: version("1", "36") if asks_version(request) else None
    cluster.add(*uneven_cluster())
    waiting = cluster.add(pod("p", "1", "6Gi"))
    report = run_berth(
        "simulate", "--from-cluster", f"--kubeconfig={relay.kubeconfig}", "-o=json", balance_only, *flags
    )
    assert simulated_hosts(report)["p"] == host
    berth.start(balance_only, *flags, kubeconfig=relay.kubeconfig)
    cluster.lands(waiting, host)


def test_an_upgrade_is_noticed_when_the_server_is_back(cluster, berth, relay, balance_only):
    cluster.add(*uneven_cluster())
    scheduler = berth.start(balance_only, kubeconfig=relay.kubeconfig)
    scheduler.logs("Read the server's version")
    scheduler.logs("Caches are synced")
    relay.refuse = lambda _: failure(503, "ServiceUnavailable")
    relay.cut_watches("nodes")
    scheduler.logs("Cannot watch")
    relay.refuse = lambda request: version("1", "36") if asks_version(request) else None
    scheduler.logs('serverVersion="1.36"')
    cluster.lands(cluster.add(pod("p", "1", "6Gi")), "used")


@pytest.mark.parametrize(("kubelet", "host"), [("", "empty"), ("v1.35.1", "empty"), ("v1.36.2-eks-1", "used")])
def test_files_follow_their_newest_kubelet(run_berth, balance_only, tmp_path, kubelet, host):
    objects = [*uneven_cluster(), pod("p", "1", "6Gi")]
    objects[1]["status"]["nodeInfo"] = {"kubeletVersion": kubelet}
    (path := tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    report = run_berth("simulate", "-f", str(path), "-o=json", balance_only)
    assert simulated_hosts(report)["p"] == host


def test_neither_scheduling_nor_stopping_waits_long_for_the_answer(cluster, berth, relay):
    cluster.add(node("n"))
    with Hold(asks_version) as relay.refuse:
        scheduler = berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: relay.refuse.held, "the question")
        cluster.lands(cluster.add(pod("p")))
        scheduler.stop()


@pytest.mark.parametrize(("field", "number"), [("workloadRef", 42), ("schedulingGroup", 43)])
def test_a_pod_of_a_gang_is_held_and_told_why(cluster, berth, relay, field, number):
    """No server here stores these fields, so the relay puts one in the place of a hostname of the same length."""
    hostname = b"\x82\x01\x06ganger"  # Field 16 of a PodSpec.
    reference = bytes([0x80 | (number << 3 | 2) & 0x7F, number >> 4]) + b"\x06\x0a\x04gang"
    relay.garble = lambda _, piece: piece.replace(hostname, reference)
    cluster.add(node("n"))
    berth.start(kubeconfig=relay.kubeconfig).logs("Caches are synced")  # A list may be split in mid-field.
    member = cluster.add(pod("member", hostname="ganger"))
    cluster.waits(member, f"spec.{field}")
    cluster.lands(cluster.add(pod("plain")))
    assert not cluster.host(member)
