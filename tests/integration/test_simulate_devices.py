"""berth simulate with devices: claims from templates, what-ifs, bad input, and agreement with the daemon."""

import random

import pytest
import test_volumes as volumes
from test_devices import ATTRIBUTES, NO_DEVICES, claimant, held, machine
from test_faults_devices import not_served

from harness.devices import (
    DRIVER,
    RESOURCE_API,
    allocation,
    alternative,
    claim,
    claim_template,
    consumer,
    consumption,
    counter_set,
    device,
    device_class,
    exactly,
    extended_claim,
    first_available,
    gpus,
    resource_slice,
    same,
    taint_rule,
    using,
)
from harness.gangs import gang
from harness.objects import adopt, controller, name_of, node, pod, priority_class
from harness.simulation import nodes_of, workload

pytestmark = pytest.mark.berth_only
ONE = claim_template("one")
BASICS = [device_class(), ONE]


def devices_of(report):
    return {
        each["name"]: [f"{given['pool']}/{given['device']}" for given in each["devices"]]
        for each in report["pods"]
        if "devices" in each
    }


def standing(report):
    return tuple(report["devices"][DRIVER][key] for key in ("total", "inUse", "free"))


def stored(obj):
    obj["metadata"]["uid"] = f"uid-{obj['kind']}-{name_of(obj)}"
    return obj


def running(name, on, given="gpu0", **spec):
    """A ReplicaSet's pod and the claim that was made for it, as a dump has them."""
    user = adopt(stored(using(pod(name, nodeName=on, **spec), ONE)), controller("ReplicaSet", "set", {"a": "b"}))
    own = adopt(stored(claim(f"{name}-x7k2p")), user)
    user["status"] = {"resourceClaimStatuses": [{"name": "one", "resourceClaimName": name_of(own)}]}
    own["status"] = {"allocation": allocation((on, given), on=on), "reservedFor": [consumer(user)]}
    return [user, own]


@pytest.mark.parametrize(
    ("kind", "size"), [("Deployment", "replicas"), ("StatefulSet", "replicas"), ("Job", "parallelism")]
)
def test_each_replica_gets_a_claim_of_its_own(simulator, kind, size):
    objects = [*machine("a", 2), *machine("b", 1), workload(kind, "w", using(pod("w"), ONE), **{size: 4}), *BASICS]
    report = simulator.report(objects)
    assert sorted(devices_of(report).values()) == [["a/gpu0"], ["a/gpu1"], ["b/gpu0"]]
    assert NO_DEVICES in report["pods"][3]["message"]
    assert standing(report) == (3, 3, 0)


def test_daemon_pods_and_a_dumps_waiting_pods_get_claims_too(simulator):
    agent, waiting = workload("DaemonSet", "agent", using(pod("agent"), ONE)), stored(using(pod("waiting"), ONE))
    report = simulator.report([*BASICS, *machine("a", 2), *machine("b", 1), agent, waiting])
    assert devices_of(report) == {"agent-a": ["a/gpu0"], "agent-b": ["b/gpu0"], "waiting": ["a/gpu1"]}


def test_a_made_claim_does_not_take_the_place_of_another(simulator):
    report = simulator.report([*BASICS, *machine("n", 2), *claimant("p-one"), using(pod("p"), ONE)])
    assert devices_of(report) == {"p-one": ["n/gpu0"], "p": ["n/gpu1"]}


def test_a_missing_template_is_named(simulator):
    report = simulator.report([device_class(), *machine("n", 1), using(pod("p"), ONE)])
    assert report["pods"][0]["message"] == "ResourceClaimTemplate default/one does not exist"


def test_the_summary_counts_the_latest_generation_and_only_reachable_devices_as_free(simulator):
    old = resource_slice("old", gpus(9), on="a", pool="a", generation=0)
    objects = [*BASICS, *machine("a", 3), old, *machine("off", 2, unschedulable=True), *running("p", "off")]
    objects.append(resource_slice("fabric", gpus(1), driver="nic.example.test"))
    assert standing(simulator.report(objects)) == (5, 1, 3)
    lines = [" ".join(line.split()) for line in simulator.run(objects).stdout.splitlines()]
    assert lines[-2:] == [f"Devices of {DRIVER} 1 in use, 3 free", "Devices of nic.example.test 0 in use, 1 free"]


def test_a_drained_pod_gives_up_its_device_even_without_its_template(simulator):
    report = simulator.report([device_class(), *machine("a", 1), *machine("b", 1), *running("p", "a")], "--drain=a")
    assert (devices_of(report), standing(report)) == ({"p": ["b/gpu0"]}, (2, 1, 0))


def test_each_strategy_repacks_from_free_devices(simulator):
    busy = [*running("p", "a", "gpu1", cpu="1"), *running("q", "b", "gpu1", cpu="1")]
    objects = [*BASICS, *machine("a", 2), *machine("b", 2), *busy]
    runs = simulator.report(objects, "--repack", "--compare=pack,default")["strategies"]
    assert [(run["nodesInUse"], standing(run)) for run in runs] == [(1, (4, 2, 2)), (2, (4, 2, 2))]


def test_an_added_node_has_devices_of_its_own(simulator):
    objects = [*BASICS, *machine("a", 1), resource_slice("more", gpus(1), on="a"), *running("p", "a")]
    filler = simulator.write([using(pod("filler"), ONE)], "filler.yaml")
    report = simulator.report(objects, "--add-nodes=a=2", f"--fill={filler}")
    assert (standing(report), report["fill"]["count"]) == ((6, 1, 5), 5)


@pytest.mark.parametrize(
    ("model", "count"), [(running("p", "n")[0], 5), (using(gang("g", 2, "100m")[0], ONE), 4)], ids=["stored", "gang"]
)
def test_copies_get_claims_of_their_own(simulator, model, count):
    filler = simulator.write([model], "filler.yaml")
    fill = simulator.report([*BASICS, *machine("n", 6), *running("p", "n")], f"--fill={filler}")["fill"]
    assert fill["count"] == count
    assert NO_DEVICES in fill["message"]


def test_a_victim_frees_its_device_and_its_replacement_gets_another(simulator):
    urgent = pod("urgent", "4", priorityClassName="high")
    objects = [*BASICS, priority_class("high", 9), *machine("a", 1), *machine("b", 1, cpu="2"), urgent]
    report = simulator.report([*objects, *running("victim", "a", cpu="1")])
    assert (devices_of(report), standing(report)) == ({"victim": ["b/gpu0"]}, (2, 1, 1))


def test_a_pod_that_waits_for_its_volume_has_its_devices(simulator):
    storage = [volumes.late_class("late", volumes.DRIVER), volumes.claim("data")]
    report = simulator.report([*BASICS, *machine("n", 2), *storage, using(volumes.user_of("data"), ONE)])
    assert (list(devices_of(report).values()), standing(report)) == ([["n/gpu0"]], (2, 1, 1))


GPU = "example.com/gpu"
MEETS_GPU = device_class(extendedResourceName=GPU)
HOT = {"key": "hot", "effect": "NoSchedule"}


def asking(name, resource=GPU, **spec):
    asker = pod(name, **spec)
    asker["spec"]["containers"][0]["resources"] = {"requests": {resource: "1"}, "limits": {resource: "1"}}
    return asker


def running_on_a_class(name, on):
    user = adopt(stored(asking(name, nodeName=on)), controller("ReplicaSet", "set", {"a": "b"}))
    own = stored(extended_claim(f"{name}-extended-resources-x7k2p", user))
    own["status"] = {"allocation": allocation((on, "gpu0"), on=on), "reservedFor": [consumer(user)]}
    return [user, own]


def test_devices_that_meet_an_extended_resource_are_listed_and_added_up(simulator):
    objects = [MEETS_GPU, device_class("other"), *machine("n", 4), *running_on_a_class("old", "n"), asking("new")]
    report = simulator.report(objects, f"--fill={simulator.write([asking('filler')], 'filler.yaml')}")
    assert devices_of(report) == {"old": ["n/gpu0"], "new": ["n/gpu1"]}
    assert [each["devices"][0]["claim"] for each in report["pods"]] == [GPU, GPU]
    assert (report["free"][GPU], report["allocatable"][GPU], report["fill"]["count"]) == (2, 4, 2)
    assert not [name for name in report["free"] if name.startswith("deviceclass.")]
    assert f"\n{GPU}: 2 of 4" in simulator.run(objects, "-o", "html").stdout


def test_a_resource_named_after_a_class_is_added_up_once_a_pod_requests_it(simulator):
    name = "deviceclass.resource.kubernetes.io/gpu"
    assert simulator.report([device_class(), *machine("n", 3), asking("p", name)])["free"][name] == 2


@pytest.mark.parametrize("flag", ["--drain=a", "--repack"])
def test_a_moved_pod_gives_up_its_claim_for_extended_resources(simulator, flag):
    report = simulator.report([MEETS_GPU, *machine("a", 1), *machine("b", 1), *running_on_a_class("p", "a")], flag)
    assert (len(devices_of(report)["p"]), report["pending"], standing(report)[1]) == (1, 0, 1)


def test_a_victim_gives_up_its_claim_for_extended_resources(simulator):
    victim = running_on_a_class("victim", "a")
    victim[0]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "1"
    objects = [MEETS_GPU, priority_class("high", 9), *machine("a", 1), *machine("b", 1, cpu="2"), *victim]
    report = simulator.report([*objects, pod("urgent", "4", priorityClassName="high")])
    assert (devices_of(report), standing(report)) == ({"victim": ["b/gpu0"]}, (2, 1, 1))


def test_a_device_that_cannot_be_given_is_not_free(simulator):
    listed = {"name": "listed", "attributes": {"links": {"ints": [1, 2]}}}
    own = resource_slice("own", [device("good"), device("hot", taints=[HOT]), device("ruled"), listed], on="n")
    reaches = [device("near", nodeName="n"), device("far", nodeName="gone")]
    others = [resource_slice("part", gpus(2), slices=2), resource_slice("each", reaches, perDeviceNodeSelection=True)]
    assert standing(simulator.report([node("n"), own, *others, taint_rule("r", HOT, device="ruled")])) == (8, 0, 2)


def test_a_shared_device_has_room_until_the_least_share_would_not_fit(simulator):
    memory = {"value": "10", "requestPolicy": {"default": "4", "validRange": {"min": "3"}}}
    shared = {"name": "d", "allowMultipleAllocations": True, "capacity": {"memory": memory}}
    objects = [*BASICS, node("n"), resource_slice("s", [shared], on="n"), using(pod("p"), ONE)]
    in_use = {"total": 1, "inUse": 1, "free": 0}
    assert simulator.report(objects)["devices"][DRIVER] == {**in_use, "withRoom": 1}
    assert simulator.report([*objects, using(pod("q"), ONE)])["devices"][DRIVER] == in_use


def test_an_added_node_has_counters_of_its_own_and_none_of_another_nodes_devices(simulator):
    def part(name, on, size):
        return device(name, nodeName=on, consumesCounters=[consumption(on, m=size)])

    parts = [part("half0", "a", "1"), part("half1", "a", "1"), part("whole", "a", "2")]
    slices = [
        resource_slice("sets", [], pool="p", slices=3, sharedCounters=[counter_set(on, m="2") for on in "ab"]),
        resource_slice("of-a", parts, pool="p", slices=3, perDeviceNodeSelection=True),
        resource_slice("of-b", [part("other", "b", "2")], pool="p", slices=3, perDeviceNodeSelection=True),
    ]
    filler = simulator.write([using(pod("filler"), ONE)], "filler.yaml")
    objects = [
        *BASICS,
        node("a"),
        node("b"),
        *slices,
        using(pod("p", nodeSelector={"kubernetes.io/hostname": "a"}), ONE),
    ]
    report = simulator.report(objects, "--add-nodes=a=1", f"--fill={filler}")
    assert (standing(report), report["fill"]["count"]) == ((7, 1, 5), 4)


def changed(obj, **spec):
    return {**obj, "spec": {**obj["spec"], **spec}}


def with_device(**fields):
    return changed(SLICE, devices=[{"name": "d", **fields}])


def with_policy(shared=True, **policy):
    return with_device(allowMultipleAllocations=shared, capacity={"m": {"value": "8", "requestPolicy": policy}})


SLICE = resource_slice("s", gpus(1), on="n")
BAD = {
    "too many devices": (resource_slice("s", gpus(129)), "spec.devices: has 129 items, and the limit is 128"),
    "repeated device": (resource_slice("s", gpus(1) * 2), 'spec.devices[1].name: "gpu0" is given twice'),
    "no driver": (changed(SLICE, driver=""), "spec: has no driver"),
    "no slice count": (changed(SLICE, pool={"name": "p"}), "spec.pool: has no resourceSliceCount"),
    "two reaches": (changed(SLICE, allNodes=True), "spec: needs exactly one of nodeName, nodeSelector, allNodes and"),
    "bare attribute": (changed(SLICE, devices=[{"name": "d", "attributes": {"a": 1}}]), "devices[0].attributes.a: "),
    "typeless attribute": (changed(SLICE, devices=[{"name": "d", "attributes": {"a": {"integer": 1}}}]), "one of bool"),
    "bad capacity": (changed(SLICE, devices=[{"name": "d", "capacity": {"m": {"value": "1GB"}}}]), "not a quantity"),
    "bare selector": (changed(device_class(), selectors=[{"expression": "true"}]), "spec.selectors[0]: has no cel"),
    "older request": (claim("c", alternative("gpu")), "requests[0]: needs exactly one of exactly and firstAvailable"),
    "negative count": (claim("c", exactly(count=-1)), "requests[0].exactly.count: "),
    "no class": (claim_template("t", exactly(of="")), "spec.spec.devices.requests[0].exactly: has no deviceClassName"),
    "one spec short": ({**ONE, "spec": claim("c")["spec"]}, "spec: has no spec"),
    "stray constraint": (claim("c", constraints=[same("a", "gpu/x")]), 'the claim has no request "gpu/x"'),
    "no domain": (claim("c", constraints=[{"matchAttribute": "numa"}]), "matchAttribute: needs a domain"),
    "no domain to differ in": (claim("c", constraints=[{"distinctAttribute": "numa"}]), "Attribute: needs a domain"),
    "stray device node": (with_device(nodeName="n"), "devices[0].nodeName: needs perDeviceNodeSelection"),
    "no device node": (
        resource_slice("s", [device("d")], perDeviceNodeSelection=True),
        "devices[0]: needs exactly one",
    ),
    "misspelt effect": (with_device(taints=[{**HOT, "effect": "Noschedule"}]), "taints[0].effect: "),
    "many taints": (with_device(taints=[HOT] * 17), "taints: has 17 items, and the limit is 16"),
    "rule without effect": (taint_rule("r", {"key": "hot"}), "spec.taint: has no effect"),
    "comparison": (claim("c", exactly(tolerations=[{"key": "hot", "operator": "Gt"}])), "tolerations[0].operator: "),
    "needless value": (claim("c", exactly(tolerations=[{"operator": "Exists", "value": "a"}])), "must be empty"),
    "no counters": (changed(SLICE, sharedCounters=[{"name": "card"}]), "sharedCounters[0]: has no counters"),
    "set twice": (with_device(consumesCounters=[consumption("card", m="1")] * 2), '"card" is given twice'),
    "idle policy": (with_policy(False, default="1"), "requestPolicy: needs allowMultipleAllocations"),
    "no default": (with_policy(validValues=["1"]), "requestPolicy: has no default"),
    "descending": (with_policy(default="1", validValues=["2", "1"]), "validValues: must be in ascending order"),
    "no min": (with_policy(default="1", validRange={"step": "2"}), "validRange: has no min"),
    "native resource": (device_class(extendedResourceName="gpu"), "extendedResourceName: must be an extended"),
    "no source": (pod("p", resourceClaims=[{"name": "gpu"}]), "spec.resourceClaims[0]: needs exactly one of"),
    "misspelt kind": ({**SLICE, "kind": "Resourceslice"}, f"did you mean ResourceSlice in {RESOURCE_API}?"),
}


@pytest.mark.parametrize(("obj", "complaint"), BAD.values(), ids=BAD)
def test_a_bad_object_is_refused_with_its_place(simulator, obj, complaint):
    refusal = simulator.refusal([node("n"), obj])
    assert "input.yaml:3: " in refusal
    assert complaint in refusal


def test_the_largest_slice_is_read_and_an_older_api_is_passed_over(simulator):
    older = {**claim("c", alternative("gpu")), "apiVersion": "resource.k8s.io/v1beta1"}
    report = simulator.report([*machine("n", 128), older])
    assert (standing(report), report["skipped"]) == ((128, 0, 128), {"ResourceClaim": 1})


def random_request(rng):
    selector = f"{ATTRIBUTES}.index >= {rng.randrange(3)}"
    either = first_available("gpu", alternative("many", selector, count=3), alternative("one"))
    return rng.choice([exactly("gpu", selector), exactly(count=2), either])


@pytest.mark.since(34)
def test_a_dump_gets_the_nodes_and_devices_that_the_daemon_then_gives(cluster, berth, simulator):
    rng = random.Random(3)
    cluster.add(device_class(), *(each for i in range(5) for each in machine(f"n{i}", rng.randint(2, 4))))
    names = [f"p{i:02}" for i in range(16)]
    cluster.add(*(each for name in names for each in claimant(name, random_request(rng), cpu="100m")))
    dump = cluster.plane.kubectl("get", "nodes,pods,deviceclasses,resourceslices,resourceclaims", "-A", "-o", "yaml")
    live = simulator.report([], "--from-cluster", "--kubeconfig", cluster.plane.kubeconfig, "--seed=7")
    berth.start("--seed=7")
    placed = cluster.placements(list(map(pod, names)))
    assert 5 < len(placed) < len(names)
    for report in (live, simulator.report(dump, "--seed=7")):
        assert {name: on for name, on in nodes_of(report).items() if on} == placed
        assert devices_of(report) == {name: held(cluster, name) for name in placed}


def test_only_a_pod_with_claims_hears_that_the_cluster_serves_none(cluster, relay, simulator):
    cluster.add(node("n"))
    relay.refuse = not_served
    flags = ("--from-cluster", "--kubeconfig", relay.kubeconfig)
    plain = simulator.run([pod("plain")], *flags)
    assert (plain.returncode, plain.stderr) == (0, "")
    assert "the API server does not serve" in simulator.report(claimant("p"), *flags)["pods"][0]["message"]
