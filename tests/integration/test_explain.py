"""`berth explain` on the real API server. What it predicts is checked against what the daemon then does."""

import json
import os
import pty
import subprocess

import pytest
from test_faults_permissions import Account
from test_volumes import DRIVER, STORAGE, bound_claim, claim, late_class, user_of, volume

from harness.cluster import PATIENCE, eventually
from harness.objects import (
    GPU,
    HOST,
    ZONE,
    adopt,
    container,
    controller,
    expression,
    namespace,
    node,
    pod,
    profile,
    repel,
    require_nodes,
    require_pods,
    resource,
    spread,
    taint,
    term,
)
from harness.scheduler import isolated_environment, run_command

pytestmark = pytest.mark.berth_only
WEB = {"app": "web"}
PORT_80 = [container(ports=[{"containerPort": 80, "hostPort": 80}])]
ON_SSD = require_nodes({"matchExpressions": [expression("disk", "In", "ssd")]})


class Explain:
    def __init__(self, binary, home, kubeconfig):
        self.binary, self.home, self.kubeconfig = binary, home, kubeconfig

    def __call__(self, *args, status, stdin=""):
        result = run_command(self.binary, ["explain", f"--kubeconfig={self.kubeconfig}", *args], self.home, stdin=stdin)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def report(self, *args, status=1, stdin=""):
        return json.loads(self(*args, "-o", "json", status=status, stdin=stdin).stdout)

    def draft(self, obj, *args, status=1):
        """The report on an object that has not been created."""
        return self.report("-f", "-", *args, status=status, stdin=json.dumps(obj))


@pytest.fixture
def explain(berth_binary, tmp_path, cluster):
    return Explain(berth_binary, tmp_path, cluster.plane.kubeconfig)


def details(report):
    """By node: each reason, less kube-scheduler's words for it."""
    return {each["name"]: [reason.split(": ", 1)[-1] for reason in each["reasons"]] for each in report["nodes"]}


def mounting(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def test_all_of_a_nodes_obstacles_are_named_at_once(cluster, explain):
    cluster.add(
        node(
            "a",
            labels={ZONE: "east", "disk": "hdd"},
            extra={"pods": "3"},
            unschedulable=True,
            taints=[taint("gpu", value="yes")],
        ),
        node("b", labels={ZONE: "west"}),
        node("c"),
        pod("web", "2600m", labels=WEB, nodeName="a"),
        pod("proxy", nodeName="a", containers=PORT_80),
        pod("loner", nodeName="a", affinity=repel(term("web"))),
    )
    wanting = [{**container(requests={"cpu": "2", "memory": "17Gi", GPU: "1"}), "ports": PORT_80[0]["ports"]}]
    rules = {
        "nodeSelector": {"tier": "gold"},
        "affinity": {**ON_SSD, **repel(term("web")), **require_pods(term("db", ZONE))},
        "topologySpreadConstraints": [spread("web", ZONE, nodeAffinityPolicy="Ignore")],
    }
    cluster.add(pod("p", labels=WEB, containers=wanting, **rules))
    found = details(explain.report("p"))
    assert found["a"] == [
        "is cordoned",
        "has the taint gpu=yes:NoSchedule",
        "nodeSelector wants tier=gold, but it has no label tier",
        "node affinity wants disk=ssd, but it has disk=hdd",
        "host port 80/TCP in use by default/proxy",
        "holds its limit of 3 pods",
        "needs 2 CPU, 1.4 free",
        "needs 17Gi memory, 16Gi free",
        f"needs 1 {GPU}, 0 free",
        f"{ZONE}=east has 1 matching pod, west has 0, and maxSkew is 1",
        f"the pod's affinity to app=db finds no such pod in {ZONE}=east",
        "the pod's anti-affinity to app=web rules out default/web in kubernetes.io/hostname=a",
        "default/loner in kubernetes.io/hostname=a has anti-affinity to app=web",
    ]
    assert f"has no label {ZONE} to spread over" in found["c"]
    assert f"has no label {ZONE} for the pod's affinity to app=db" in found["c"]


def test_volume_obstacles_name_the_claim(cluster, explain):
    drivers = [{"name": DRIVER, "nodeID": "n", "allocatable": {"count": 1}}]
    only_west = [{"matchLabelExpressions": [{"key": ZONE, "values": ["west"]}]}]
    disk = {"name": "disk", "iscsi": {"targetPortal": "192.0.2.1", "iqn": "iqn.2001-04.test.example:d", "lun": 0}}
    solo = bound_claim("solo", "s")
    solo["spec"]["accessModes"] = ["ReadWriteOncePod"]
    cluster.add(node("n", labels={ZONE: "east"}), resource(STORAGE, "CSINode", "n", spec={"drivers": drivers}))
    cluster.add(resource(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": True}))
    cluster.add(late_class("late", "kubernetes.io/no-provisioner"), late_class("full", DRIVER))
    cluster.add({**late_class("western", DRIVER), "allowedTopologies": only_west})
    cluster.add(volume("z", labels={ZONE: "west"}), volume("l", on="m"), volume("s"))
    cluster.add(bound_claim("zonal", "z"), bound_claim("local", "l"), solo, claim("static"))
    cluster.add(claim("big", storageClassName="full"), claim("far", storageClassName="western"))
    cluster.add(pod("holder", nodeName="n", volumes=[disk, *mounting("solo")]))
    many = pod("p", volumes=[disk, *mounting("zonal", "local", "solo", "static", "far")])
    assert set(details(explain.draft(many))["n"]) == {
        "default/holder has one of the pod's disks",
        "claim solo is ReadWriteOncePod, and another pod uses it",
        f"would pass its limit of 1 volume of {DRIVER}",
        "claim local is bound to the volume l, which needs kubernetes.io/hostname=m",
        "no free volume of class late suits claim static (1Gi)",
        "is outside the allowedTopologies of class western, for claim far",
        f"claim zonal is bound to the volume z, in {ZONE}=west",
    }
    assert "class full reports no space for claim big (1Gi)" in details(explain.draft(user_of("big")))["n"]


def test_each_change_to_the_pod_that_it_suggests_gets_the_pod_bound(cluster, berth, explain):
    cluster.add(node("n", labels={ZONE: "east"}), node("gpu", "1", labels={ZONE: "west"}, taints=[taint("gpu")]))
    cluster.add(pod("web", "2600m", labels=WEB, nodeName="n"), pod("proxy", nodeName="n", containers=PORT_80))
    berth.start()
    tolerant = {"tolerations": [{"key": "gpu", "effect": "NoSchedule"}]}
    hard, soft = ([spread("web", ZONE, whenUnsatisfiable=mode)] for mode in ("DoNotSchedule", "ScheduleAnyway"))
    cases = [
        ("ask for at most 1.4 CPU", "n", {"cpu": "2"}, {"cpu": "1.4"}),
        ("ask for at most 16Gi memory", "n", {"memory": "17Gi"}, {"memory": "16Gi"}),
        (
            "tolerate gpu:NoSchedule",
            "gpu",
            {"nodeSelector": {ZONE: "west"}},
            {"nodeSelector": {ZONE: "west"}, **tolerant},
        ),
        ("drop the nodeSelector on disk", "n", {"nodeSelector": {"disk": "ssd"}}, {}),
        ("drop the required node affinity", "n", {"affinity": ON_SSD}, {}),
        ("give up host port 80", "n", {"containers": PORT_80}, {}),
        (
            f"make the spread over {ZONE} ScheduleAnyway",
            "n",
            {"topologySpreadConstraints": hard},
            {"topologySpreadConstraints": soft},
        ),
        ("drop the required pod affinity", "n", {"affinity": require_pods(term("db"))}, {}),
        ("drop the required pod anti-affinity", "n", {"affinity": repel(term("web"))}, {}),
    ]
    for change, host, before, after in cases:
        cluster.waits(refused := cluster.add(pod("before", labels=WEB, **before)))
        suggestions = explain.report("before")["suggestions"]
        assert {"text": change, "node": host, "changes": [change]} in suggestions
        cluster.api.delete(refused)
        cluster.lands(changed := cluster.add(pod("after", labels=WEB, **after)), host)
        cluster.api.delete(changed)


def test_the_changes_to_the_cluster_that_it_suggests_get_the_pod_bound(cluster, berth, explain):
    cordoned = cluster.add(node("n", unschedulable=True, taints=[taint("node.kubernetes.io/unschedulable")]))
    loner = cluster.add(pod("loner", nodeName="n", affinity=repel(term("web"))))
    berth.start()
    cluster.waits(waiting := cluster.add(pod("p", labels=WEB)))
    assert [each["changes"] for each in explain.report("p")["suggestions"]] == [
        ["uncordon n", "move default/loner away"]
    ]
    cluster.api.patch(cordoned, {"spec": {"unschedulable": False, "taints": None}})
    cluster.api.delete(loner)
    cluster.lands(waiting, "n")
    assert "default/p is bound to n" in explain("pod/p", status=0).stdout


def test_a_change_that_would_not_be_enough_is_not_suggested(cluster, explain):
    cluster.add(node("n"), *(pod(name, nodeName="n", affinity=repel(term("web"))) for name in ("one", "two")))
    assert not [each for each in explain.draft(pod("p", labels=WEB))["suggestions"] if len(each["changes"]) < 2]


def test_a_change_that_is_enough_is_not_suggested_again_with_more(cluster, explain):
    cluster.add(node("a", taints=[taint("gpu")]), node("b", taints=[taint("gpu")], unschedulable=True))
    assert [each["text"] for each in explain.draft(pod("p"))["suggestions"]] == ["tolerate gpu:NoSchedule"]


def test_it_only_reads_and_names_the_daemons_victims(cluster, berth, explain, relay):
    cluster.add(node("a"), node("b"), pod("mid", "4", nodeName="b", priorityClassName="mid"))
    cluster.add(*(pod(f"low-{cpu}", cpu, nodeName="a", priorityClassName="low") for cpu in ("1", "1200m", "1800m")))
    urgent = cluster.add(pod("urgent", "3", priorityClassName="high"))
    explain.kubeconfig = relay.kubeconfig
    preemption = explain.report("urgent")["preemption"]
    victims = sorted(each["name"] for each in preemption["victims"])
    assert f"It would preempt {len(victims)} pods on a: default/low-" in explain("urgent", status=1).stdout
    assert {request.method for request in relay.seen} == {"GET"}
    berth.start()
    eventually(lambda: cluster.victims() == victims, f"the eviction of {victims}")
    eventually(lambda: cluster.live(urgent)["status"].get("nominatedNodeName") == preemption["node"], "the nomination")
    assert "It is nominated to a" in explain("urgent", status=1).stdout


def test_causes_outside_the_filters(cluster, explain):
    assert "no nodes available" in explain.draft(pod("p"))["causes"][0]
    cluster.add(node("n"), pod("served", nodeName="n"), pod("gated", schedulingGates=[{"name": "example.test/quota"}]))
    cluster.add(user_of("absent"), pod("orphan", schedulerName="brth"))
    assert explain.report("gated")["causes"] == ["It is held by spec.schedulingGates: example.test/quota."]
    assert explain.report("uses-absent")["causes"] == ['No node can take it: persistentvolumeclaim "absent" not found.']
    assert 'Nothing seems to serve its schedulerName, "brth"' in explain("orphan", status=0).stdout


def test_files_folders_and_workloads_get_the_clusters_defaults(cluster, explain, tmp_path):
    limits = [{"type": "Container", "defaultRequest": {"cpu": "5"}}]
    cluster.add(node("n"), namespace("capped"), resource("v1", "LimitRange", "l", "capped", spec={"limits": limits}))
    deployment = controller("Deployment", "web", WEB, namespace=None)
    (folder := tmp_path / "manifests").mkdir()
    (folder / "a.json").write_text(json.dumps(deployment))
    (folder / "b.yaml").write_text(json.dumps(pod("huge", "9")))
    assert explain.report("-f", folder / "a.json", status=0)["node"] == "n"
    assert details(explain.report("-f", folder / "a.json", "-n", "capped")) == {"n": ["needs 5 CPU, 4 free"]}
    assert details(explain.report("-f", folder, "huge")) == {"n": ["needs 9 CPU, 4 free"]}
    assert "several pods or workloads" in explain("-f", folder, status=0).stderr


def test_a_pod_from_a_file_stands_in_for_its_namesake(cluster, explain):
    cluster.add(node("n"), pod("p", "3", nodeName="n"))
    assert explain.draft(pod("p", "4"), status=0)["node"] == "n"
    assert details(explain.draft(pod("q", "4"))) == {"n": ["needs 4 CPU, 1 free"]}


def test_the_ranking_follows_the_strategy_and_the_configuration(cluster, berth, explain):
    cluster.add(node("busy"), node("idle"), namespace("team"), pod("load", "2", "8Gi", nodeName="busy"))
    cluster.add(pod("p", "1", "4Gi", namespace="team"))
    best, other = explain.report("p", "-n", "team", status=0)["nodes"]
    assert (best["name"], best["fits"], best["reasons"]) == ("idle", True, [])
    assert best["total"] == sum(best["scores"].values()) > other["total"]
    assert "would go to busy" in explain("p", "-n", "team", "--strategy=pack", status=0).stdout
    config = berth.write_config(explain.kubeconfig, {"profiles": [profile(score_only="NodeResourcesFit")]})
    scores = [each["scores"] for each in explain.report("p", "-n", "team", "--config", config, status=0)["nodes"]]
    assert scores == [{"NodeResourcesFit": 75}, {"NodeResourcesFit": 25}]


@pytest.mark.parametrize(
    ("args", "stdin", "complaint"),
    [
        ([], "", "name a pod"),
        (["absent"], "", 'there is no pod "absent" in the namespace "default"'),
        (["team/p"], "", "give a namespace with -n"),
        (["p", "q"], "", "it explains one pod"),
        (["p", "-o", "yaml"], "", "json"),
        (["-f", "-"], json.dumps(namespace("team")), "no pod or workload"),
        (["-f", "-"], json.dumps(pod("p", "lots")), "lots"),
    ],
)
def test_an_error_exits_with_2(explain, args, stdin, complaint):
    result = explain(*args, status=2, stdin=stdin)
    assert complaint in result.stderr
    assert not result.stdout


def test_a_hidden_kind_is_reported_and_never_guessed_at(cluster, explain):
    cluster.add(node("n"), pod("plain"), volume("v"), bound_claim("data", "v"), user_of("data"))
    explain.kubeconfig = Account(cluster, ["pods", "nodes"]).kubeconfig
    (warning,) = explain("plain", status=0).stderr.splitlines()
    assert "persistentvolumeclaims, persistentvolumes" in warning
    assert "is forbidden" in warning
    assert "cannot list persistentvolume" in explain("uses-data", status=1).stdout
    explain.kubeconfig = Account(cluster, ["pods"]).kubeconfig
    assert "cannot list nodes" in explain("plain", status=2).stderr


def test_control_characters_stay_harmless(cluster, explain):
    cluster.add(node("n"))
    awkward = pod("p", schedulingGates=[{"name": "\x1b[2J\n\x9b\a"}])
    assert "schedulingGates: ?[2J????." in explain("-f", "-", stdin=json.dumps(awkward), status=1).stdout
    assert "schedulingGates: \x1b[2J\n\x9b\a." in explain.draft(awkward)["causes"][0]


def test_as_a_kubectl_plugin_it_has_colour_only_on_a_terminal(cluster, berth_binary, tmp_path):
    cluster.add(node("n"), pod("p"))
    (tmp_path / "kubectl-berth").symlink_to(berth_binary)
    extra = {"PATH": str(tmp_path), "KUBECONFIG": str(cluster.plane.kubeconfig)}
    argv = [cluster.plane.binary("kubectl"), "berth", "explain", "p"]
    options = {"env": isolated_environment(tmp_path, extra), "timeout": PATIENCE}
    piped = subprocess.run(argv, capture_output=True, check=True, **options)
    assert piped.stdout.startswith(b"default/p fits 1 of 1 node, and would go to n.\n")
    assert b"\x1b" not in piped.stdout + piped.stderr
    with os.fdopen((ends := pty.openpty())[0], "rb", 0) as screen, os.fdopen(ends[1], "wb") as terminal:
        subprocess.run(argv, stdout=terminal, check=True, **options)
        assert screen.readline().startswith(b"\x1b[1;32mdefault/p fits")


def test_thousands_of_nodes_fit_on_one_screen(explain):
    nodes = [node(f"n{i}", f"{1000 + i}m", taints=[taint(f"team-{i % 50}")] * (i % 2)) for i in range(3000)]
    stdin = "\n---\n".join(map(json.dumps, [*nodes, pod("p", "8")]))
    lines = explain("-f", "-", stdin=stdin, status=1).stdout.splitlines()
    assert lines[0] == "default/p fits none of 3000 nodes."
    assert "   1500  too little CPU" in lines
    assert "  n2998: needs 8 CPU, 3.998 free" in lines
    assert len(lines) <= 32
    assert max(map(len, lines)) <= 120


def test_the_event_names_the_nearest_miss_and_the_condition_does_not(cluster, berth):
    cluster.add(node("small", "1"), node("near"), node("tainted", "16", taints=[taint("gpu")]))
    berth.start()
    message = cluster.waits(refused := cluster.add(pod("p", "5")), "2 Insufficient cpu")
    assert "Nearest" not in message
    event = eventually(lambda: cluster.events(refused), "an event")[0]
    assert event["note"] == f"{message} Nearest miss: near (needs 5 CPU, 4 free)."


def test_a_nomination_is_blamed_only_for_what_it_holds(cluster, explain):
    cluster.add(node("a"), node("tainted", taints=[taint("gpu")]))
    for host in ("a", "tainted"):
        nominee = cluster.add(pod(f"for-{host}", "3", priorityClassName="high", schedulerName="other"))
        cluster.set_status(nominee, nominatedNodeName=host)
    small, large = (
        explain("-f", "-", stdin=json.dumps(pod("p", cpu, nodeSelector=on)), status=1).stdout
        for cpu, on in (("1", {HOST: "tainted"}), ("2", {HOST: "a"}))
    )
    assert "gpu:NoSchedule" in small
    assert "room held" not in small
    assert "a: needs 2 CPU, 1 free, with room held for the nominated pod default/for-a" in large


def test_a_workloads_pending_and_rejected_pods_are_listed_from_the_cluster(cluster, explain, run_berth, tmp_path):
    owner = cluster.add(controller("ReplicaSet", "web", WEB))
    cluster.add(node("n"), pod("other", "9"), *(adopt(pod(name, "5", labels=WEB), owner) for name in "ab"))
    cluster.add(adopt(pod("bound", labels=WEB, nodeName="n"), owner))
    rejected = cluster.add(adopt(pod("late", "1", labels=WEB, nodeName="n"), owner))
    cluster.set_status(rejected, phase="Failed", reason="OutOfcpu", message="No room")
    report = explain.report("rs/web")
    assert (report["bound"], [group["pods"] for group in report["groups"]]) == (1, [["a", "b"], ["late"]])
    assert explain.report("late", status=0)["rejection"] == {"reason": "OutOfcpu", "message": "No room"}
    (dump := tmp_path / "dump.json").write_text(run_berth("dump", f"--kubeconfig={explain.kubeconfig}").stdout)
    assert explain.report("rs/web", "--dump", dump)["groups"][0] == report["groups"][0]
