"""berth shrink, on files."""

import json
import random
from collections import Counter

import pytest
from test_devices import machine
from test_simulate_devices import BASICS, running, stored

from harness.devices import allocation, claim, consumer, device_class, extended_claim, gpus, resource_slice, using
from harness.objects import adopt, annotated, budget, controller, node, pod, repel, resource, spread, taint, term
from harness.scheduler import run_command

pytestmark = pytest.mark.berth_only
TYPE = "node.kubernetes.io/instance-type"


def replica(name, cpu, host, app="web", kind="ReplicaSet", **spec):
    owner = {**controller("ReplicaSet", app, {"app": app}), "kind": kind}
    return adopt(pod(name, cpu, labels={"app": app}, nodeName=host, **spec), owner)


@pytest.fixture
def shrink(simulator):
    def run(objects, *flags, form="json", status=0):
        result = run_command(
            simulator.binary, ["shrink", "-f", simulator.write(objects), "-o", form, *flags], simulator.folder
        )
        assert result.returncode == status, result.stderr
        return result.stderr if status else json.loads(result.stdout) if form == "json" else result.stdout

    return run


def big():
    """Its pod fits nowhere else, and leaves 2 cores free."""
    return [node("big", "8"), replica("base", "6", "big", "base")]


def web(**spec):
    return replica("web", "1", "small", **spec)


def test_a_node_goes_with_its_daemon_pod(shrink):
    plan = shrink([*big(), node("small"), web(), replica("agent", "2", "small", "agent", "DaemonSet")])
    assert plan["moves"] == [{"namespace": "default", "name": "web", "from": "small", "to": "big"}]
    assert (plan["freed"], plan["steps"]) == (["small"], [{"node": "small", "afterMoves": 1}])
    assert plan["saving"] == {"nodes": 1, "cpu": 4, "memory": 16 << 30, "gpus": 0}
    assert [(each["node"], each["cause"]) for each in plan["kept"]] == [("big", "NoRoom")]


SCRATCH = [{"name": "scratch", "emptyDir": {}}]
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
PINNED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"


def pod_quota(hard, used):
    return resource(
        "v1", "ResourceQuota", "q", "default", spec={"hard": {"pods": hard}}, status={"used": {"pods": used}}
    )


@pytest.mark.parametrize(
    ("cause", "words", "objects"),
    [
        ("NoController", "default/shell", [node("small"), pod("shell", nodeName="small")]),
        ("EmptyDir", "emptyDir", [node("small"), web(volumes=SCRATCH)]),
        ("DisruptionBudget", "keep", [node("small"), web(), budget("keep", {"matchLabels": {"app": "web"}})]),
        ("DoNotDisrupt", "do-not-disrupt", [node("small"), annotated(web(), "karpenter.sh/do-not-disrupt", "true")]),
        ("NotSafeToEvict", "safe-to-evict", [node("small"), annotated(web(), SAFE_TO_EVICT, "false")]),
        ("ScaleDownDisabled", "scale-down-disabled", [annotated(node("small"), PINNED, "true"), web()]),
        ("ResourceQuota", "default/web", [node("small"), web(), pod_quota("1", "2")]),
        ("Gang", "gang", [node("small"), annotated(web(), "scheduling.k8s.io/group-name", "train")]),
    ],
)
def test_a_blocker_is_named_with_what_it_costs(shrink, cause, words, objects):
    plan = shrink([*big(), *objects])
    assert (plan["freed"], plan["moves"], plan["kept"][1]["cause"]) == ([], [], cause)
    assert words in plan["kept"][1]["reason"]
    assert [(each["cause"], each["nodes"]) for each in plan["blockers"]] == [(cause, ["small"])]


def test_a_quota_that_is_only_full_lets_pods_move(shrink):
    assert shrink([*big(), node("small"), web(), pod_quota("2", "2")])["freed"] == ["small"]


def with_extended_resource(name, on, given):
    user = stored(replica(name, "100m", on))
    user["spec"]["containers"][0]["resources"]["requests"]["example.test/gpu"] = "1"
    own = stored(extended_claim(f"{name}-extended", user))
    own["status"] = {"allocation": allocation((on, given), on=on), "reservedFor": [consumer(user)]}
    return [user, own]


@pytest.mark.parametrize("make", [running, with_extended_resource])
@pytest.mark.parametrize(("size", "n_freed"), [(1, 0), (2, 2), (3, 3), (5, 4)])
def test_each_move_takes_a_device_of_its_own(shrink, make, size, n_freed):
    objects = [device_class(extendedResourceName="example.test/gpu"), BASICS[1]]
    for name in "abcde":
        objects += [*machine(name, size), *make(f"on-{name}", name, "gpu0")]
    plan = shrink(objects)
    users = Counter("abcde")
    for move in plan["moves"]:
        users.update({move["from"]: -1, move["to"]: +1})
        assert users[move["to"]] <= size
    assert len(plan["freed"]) == n_freed


def test_a_named_claim_ties_its_pod_to_the_devices_that_it_has(shrink):
    shared = stored(claim("shared"))
    user = stored(using(web(), shared))
    shared["status"] = {"allocation": allocation(("small", "gpu0"), on="small"), "reservedFor": [consumer(user)]}
    plan = shrink([*BASICS, *machine("small", 1), *machine("big", 2), pod("shell", nodeName="big"), user, shared])
    assert [each["cause"] for each in plan["kept"]] == ["NoController", "NoRoom"]


@pytest.mark.parametrize("is_owned", [False, True])
def test_a_named_claim_keeps_its_device_when_its_pod_moves(shrink, is_owned):
    named = stored(claim("named"))
    user = stored(using(web(), named))
    named["status"] = {"allocation": allocation(("fabric", "gpu0")), "reservedFor": [consumer(user)]}
    objects = [*BASICS, *big(), node("small"), resource_slice("fabric", gpus(1)), user]
    objects += [adopt(named, user) if is_owned else named, *machine("local", 1), *running("trainer", "local")]
    objects.append(replica("extra", "100m", "local"))  # So that `small` is emptied first.
    assert shrink(objects)["freed"] == ["small"]


def test_an_empty_dir_is_given_up_by_a_flag_or_an_annotation(shrink):
    assert shrink([*big(), node("small"), web(volumes=SCRATCH)], "--delete-emptydir-data")["freed"] == ["small"]
    assert shrink([*big(), node("small"), annotated(web(volumes=SCRATCH), SAFE_TO_EVICT, "true")])["freed"] == ["small"]


def test_the_control_plane_stays_and_a_node_that_is_leaving_takes_no_pod(shrink):
    leader = node("leader", "1m", labels={"node-role.kubernetes.io/control-plane": ""})
    leaving = annotated(node("leaving", taints=[taint("ToBeDeletedByClusterAutoscaler")]), PINNED, "true")
    plan = shrink([leader, leaving, node("small"), web(tolerations=[{"operator": "Exists"}])])
    assert [each["cause"] for each in plan["kept"]] == ["ControlPlane", "ScaleDownDisabled", "NoRoom"]


def test_a_pending_pod_keeps_room_but_evicts_nobody(shrink):
    assert shrink([*big(), node("small"), web(), pod("waiting", "2")])["freed"] == []
    plan = shrink([*big(), node("small"), web(), pod("waiting", "1"), pod("urgent", "8", priority=1000)])
    assert ([each["name"] for each in plan["moves"]], plan["unplacedPods"]) == (["web"], 1)


def test_a_smaller_pod_makes_room_first(shrink):
    pods = [replica("large", "3", "a"), replica("small", "1", "b"), replica("other", "1", "b", "x")]
    stay = [annotated(node(name, cpu), PINNED, "true") for name, cpu in (("b", "4"), ("c", "1"))]
    moves = shrink([node("a"), *stay, *pods])["moves"]
    assert [(each["from"], each["to"]) for each in moves] == [("b", "c"), ("a", "b")]


def test_no_pod_makes_room_on_a_node_that_must_not_be_disrupted(shrink):
    stay = [annotated(node("b"), "karpenter.sh/do-not-disrupt", "true"), annotated(node("c", "1"), PINNED, "true")]
    pods = [replica("large", "3", "a"), replica("small", "1", "b"), replica("other", "1", "b", "x")]
    assert shrink([node("a"), *stay, *pods])["moves"] == []


def test_the_pods_of_a_cordoned_node_leave_the_spare_room_alone(shrink):
    cordoned = {**node("small"), "spec": {"unschedulable": True}}
    assert shrink([*big(), cordoned, web()], "--spare", "10")["freed"] == ["small"]
    assert shrink([*big(), cordoned, web()], "--spare", "20")["freed"] == []
    assert shrink([*big(), cordoned], "--spare", "90")["freed"] == ["small"]


def test_an_emptied_node_still_counts_for_spread(shrink):
    rule = {"topologySpreadConstraints": [spread("web")]}
    plan = shrink([node("a"), node("b"), replica("one", "1", "a", **rule), replica("two", "1", "b", **rule)])
    assert plan["freed"] == []
    assert "topology spread" in plan["kept"][0]["reason"]


def test_flags_narrow_the_plan(shrink, simulator):
    objects = [node(name, labels={TYPE: name}) for name in "abc"] + [replica(name, "1", name) for name in "abc"]
    assert len(shrink(objects)["freed"]) == 2
    assert shrink(objects, "--candidates", f"{TYPE}=b")["freed"] == ["b"]
    assert len(shrink(objects, "--spare", "30")["freed"]) == 1
    prices = simulator.write("\ufeffa: 1\r\nb: 1 # spot\r\n---\r\nc: 2.5\r\n", "prices.yaml")
    plan = shrink(objects, "--max-moves", "1", "--prices", prices)
    assert (plan["freed"], plan["saving"]["price"]) == (["c"], 2.5)
    wrong = simulator.write("a: 1\nb: cheap\n", "wrong.yaml")
    assert "wrong.yaml:2: b: " in shrink(objects, "--prices", wrong, status=2)
    assert "no node has such labels" in shrink(objects, "--candidates", "pool=none", status=2)


def test_the_reports_for_people(shrink):
    objects = [*big(), node("small"), web(), node("pinned"), pod("<b>", "4", nodeName="pinned")]
    assert "  small\n    default/web to big\n" in shrink(objects, form="text")
    page = shrink(objects, "--spare", "1", form="html")
    assert "<li>Keep 1% of each resource free.</li>" in page
    assert "<td>default/web<td>small<td>big" in page
    assert "default/&#60;b&#62; has no controller" in page


@pytest.mark.parametrize("seed", range(4))
def test_every_move_has_room_at_its_turn(shrink, seed):
    dice = random.Random(seed)
    names, pods, used, apart = [f"n{i}" for i in range(24)], {}, Counter(), set()
    for i in range(200):
        host, app = dice.choice(names), dice.randrange(20)
        size = 1 + app % 7
        if used[host] + size <= 12 and (app, host) not in apart:
            pods[f"p{i}"] = (app, size, host)
            used[host] += size
            apart |= {(app, host)} if app % 3 == 0 else set()
    objects = [node(name, "16") for name in names]
    for name, (app, size, host) in pods.items():
        rule = {"affinity": repel(term(f"a{app}"))} if app % 3 == 0 else {}
        objects.append(replica(name, str(size), host, f"a{app}", **rule))
    plan = shrink(objects)
    emptied_after = {step["node"]: step["afterMoves"] for step in plan["steps"]}
    for count, move in enumerate(plan["moves"], 1):
        app, size, host = pods.pop(move["name"])
        assert (host, move["to"] in emptied_after, (app, move["to"]) in apart) == (move["from"], False, False)
        used.update({host: -size, move["to"]: size})
        apart ^= {(app, host), (app, move["to"])} if app % 3 == 0 else set()
        assert used[move["to"]] <= 16
        assert not any(used[name] for name, after in emptied_after.items() if after <= count)
    assert len(names) - len(plan["freed"]) <= sum(used.values()) // 16 + 2
