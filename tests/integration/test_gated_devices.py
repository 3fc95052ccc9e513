"""The device features that Kubernetes 1.34 keeps behind gates, on a control plane that has them on."""

import json
import uuid

import pytest
from test_benchmark import fill
from test_devices import CLAIMS, NO_DEVICES, claimant, held, machine, traces
from test_explain import Explain, details
from test_faults_devices import writes_allocation
from test_metrics import OPEN, samples

from benchmark import trials
from controlplane import ControlPlane
from differential.driver import Plan, play
from harness import devices
from harness.admission import await_in_force
from harness.allocations import Inventory, device_faults
from harness.chart import DEFINITIONS
from harness.cluster import PRIORITY_CLASSES, eventually
from harness.devices import EXTENDED_CLAIM, FINALIZER, claim, device, device_class, resource_slice, using
from harness.gangs import gang, starts, stays
from harness.gates import GATES_FLAG, SERVER_FLAGS, has_gates
from harness.objects import GPU, elastic_quota, name_of, node, pod, profile, taint
from harness.relay import Hold, Request, failure
from harness.serving import Served

pytestmark = pytest.mark.berth_only

ONE_GPU = {GPU: "1"}
CARD = devices.counter_set("card", cores="4")


@pytest.fixture(scope="module")
def plane():
    if not has_gates():
        pytest.skip("needs Kubernetes 1.34")
    with ControlPlane(apiserver_flags=SERVER_FLAGS) as started:
        await_in_force(started.api, started.api.create_all(PRIORITY_CLASSES))
        started.install_definitions(DEFINITIONS)
        yield started


def test_kube_scheduler_can_join_a_claim_that_berth_allocated(cluster, berth):
    cluster.add(device_class(), *machine("n", 1), *claimant("p"))
    cluster.start_component("kube-scheduler", GATES_FLAG)
    berth.start()
    cluster.lands(pod("p"))
    assert "allocationTimestamp" in cluster.live(claim("p"))["status"]["allocation"]
    cluster.lands(cluster.add(using(pod("joiner", schedulerName="default-scheduler"), claim("p"))))


def test_a_rule_bars_a_device_until_it_goes_but_not_to_a_request_that_tolerates_it(cluster, berth):
    rule = devices.taint_rule("repair", taint("example.test/repair", "NoExecute"), pool="n")
    tolerations = [{"key": "example.test/repair", "operator": "Exists"}]
    cluster.add(device_class(), *machine("n", 2), rule, *claimant("p"))
    cluster.add(*claimant("tolerant", devices.exactly(tolerations=tolerations)))
    berth.start()
    cluster.lands(pod("tolerant"))
    assert devices.results_of(cluster.live(claim("tolerant")))[0]["tolerations"] == tolerations
    cluster.waits(pod("p"), NO_DEVICES)
    cluster.api.delete(rule)
    cluster.lands(pod("p"))


def test_explain_names_the_taint_counter_capacity_or_pool_in_the_way(cluster, berth, berth_binary, tmp_path):
    def part(name, size):
        return device(name, None, {"memory": "80Gi"}, consumesCounters=[devices.consumption("card", cores=size)])

    shared = device("shared", None, {"memory": "50Gi"}, allowMultipleAllocations=True)
    tainted = [device(key, taints=[taint(key)]) for key in ("hot", "old")]
    cluster.add(
        resource_slice("a", [part("half", "2"), part("whole", "4")], "a", sharedCounters=[CARD]),
        resource_slice("b", [shared, device("small", None, {"memory": "8Gi"}), device("plain"), *tainted], "b"),
        resource_slice("c", [device("gpu0")], "c", slices=2),
    )
    request = devices.exactly(capacity={"requests": {"memory": "30Gi"}})
    cluster.add(device_class(), *map(node, "abc"), *claimant("p", request), *claimant("q", request))
    berth.start()
    cluster.lands(pod("p"))
    cluster.lands(pod("q"))
    cluster.add(*claimant("r", request))
    said = details(Explain(berth_binary, tmp_path, cluster.plane.kubeconfig).report("r"))
    assert "counter cores of card has only 2 left: whole" in said["a"][0]
    assert said["b"][0].split("; ")[1:] == [
        "a share takes 30Gi of memory, and 20Gi is left: shared",
        "with only 8Gi of memory: small",
        "without the capacity memory: plain",
        "tainted hot:NoSchedule: hot",
        "tainted old:NoSchedule: old",
    ]
    assert "pool c is incomplete" in said["c"][0]


def test_explain_and_the_metrics_show_devices_for_an_extended_resource(cluster, berth, berth_binary, tmp_path):
    explain = Explain(berth_binary, tmp_path, cluster.plane.kubeconfig)
    cluster.add(device_class(extendedResourceName=GPU), device_class("other"), *machine("n", 3))
    cluster.add(pod("p", extra={GPU: "2"}))
    foretold = [{"claim": GPU, "driver": devices.DRIVER, "pool": "n", "device": name} for name in ("gpu0", "gpu1")]
    assert explain.report("p", status=0)["devices"] == foretold
    served = Served(berth, OPEN)
    cluster.lands(pod("p"))
    assert explain.report("p", status=0)["devices"] == foretold
    assert explain.draft(pod("p", extra={GPU: "2"}), status=0)["devices"] == foretold
    (reason,) = details(explain.draft(pod("q", extra={GPU: "2"})))["n"]
    assert f"{GPU} needs 2 devices of class gpu, 1 free" in reason
    metrics = samples(served.get("/metrics").text)
    assert metrics[f'berth_cluster_free_capacity{{resource="{GPU}"}}'] == 1
    assert not [name for name in metrics if "deviceclass.resource" in name]


def attachable(host, count=1):
    """A node whose devices must be attached before a pod is bound."""
    conditions = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}
    return [node(host), resource_slice(host, [device(f"gpu{i}", **conditions) for i in range(count)], host)]


def report(cluster, name, kind):
    """Stands in for the driver, once the claim is allocated."""
    (result,) = eventually(lambda: devices.results_of(cluster.live(claim(name))), "the allocation")
    condition = {"type": kind, "status": "True", "reason": kind, "lastTransitionTime": "2025-01-01T00:00:00Z"}
    entry = {part: result[part] for part in ("driver", "pool", "device")}
    cluster.set_status(claim(name), devices=[{**entry, "conditions": [{**condition, "message": "so it is"}]}])


def await_event(cluster, live_pod, text):
    eventually(lambda: text in json.dumps(cluster.events(live_pod)), f"an event that says {text!r}")


def test_a_pod_waits_for_its_binding_conditions_and_starts_afresh_when_they_fail(cluster, berth):
    cluster.add(device_class(), *attachable("n"), *claimant("p"))
    waiting = cluster.live(pod("p"))
    berth.start()
    await_event(cluster, waiting, "BindingConditionsPending")
    cluster.lands(cluster.add(pod("plain")))
    assert not cluster.host(waiting)
    report(cluster, "p", "Broken")
    await_event(cluster, waiting, "device binding failed: claim=p, reason=Broken")
    eventually(lambda: traces(cluster, "p") == {FINALIZER, "allocation", "reservedFor"}, "a new allocation")
    assert not cluster.host(waiting)
    report(cluster, "p", "Attached")
    cluster.lands(waiting)


def test_no_member_of_a_gang_is_bound_until_the_devices_of_all_are_attached(cluster, berth):
    claims = [claim(f"c{i}") for i in range(2)]
    members = list(map(using, gang("g", 2, "1"), claims))
    cluster.add(device_class(), *attachable("n", 2), *claims, *members)
    berth.start()
    report(cluster, "c0", "Attached")
    cluster.add(resource_slice("other", [device("nic")], "n"), *claimant("later"))
    cluster.lands(pod("later"))  # So Berth has seen the report.
    assert [cluster.host(each) for each in members] == [None, None]
    report(cluster, "c1", "Attached")
    starts(cluster, members)


def claims_made(cluster):
    return [each for each in cluster.api.items(CLAIMS) if EXTENDED_CLAIM in each["metadata"].get("annotations", {})]


def assert_claims_are_those_of(cluster, pods):
    """Each pod has one claim, which it owns and names in its status, and there is no other."""
    owners = {name_of(each): each["metadata"]["ownerReferences"][0]["uid"] for each in claims_made(cluster)}
    assert owners == {devices.claim_names(live)[0]: live["metadata"]["uid"] for live in map(cluster.live, pods)}
    assert device_faults(cluster.api) == []


def test_an_extended_resource_gets_a_claim_that_the_pod_names_before_it_is_bound(cluster, berth, relay):
    cluster.add(device_class(extendedResourceName=GPU), *machine("n", 2), node("bare"), pod("p", "1", extra={GPU: "2"}))
    with Hold(Request.binds) as relay.refuse:
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: relay.refuse.held, "the Binding")
        (made,) = claims_made(cluster)
        mapping = {"containerName": "app", "resourceName": GPU, "requestName": "container-0-request-1"}
        status = cluster.live(pod("p"))["status"]["extendedResourceClaimStatus"]
        assert status == {"resourceClaimName": name_of(made), "requestMappings": [mapping]}
        assert held(cluster, name_of(made)) == ["n/gpu0", "n/gpu1"]
    cluster.lands(pod("p"), "n")
    cluster.waits(cluster.add(pod("more", extra=ONE_GPU)), NO_DEVICES)
    assert_claims_are_those_of(cluster, [pod("p")])


@pytest.mark.parametrize("size", [1, 2], ids=["pod", "gang"])
def test_a_refused_binding_deletes_the_claim_of_an_extended_resource(cluster, berth, relay, size):
    pods = gang("g", size, "1", extra=ONE_GPU) if size > 1 else [pod("p", extra=ONE_GPU)]
    cluster.add(device_class(extendedResourceName=GPU), *machine("n", size), *pods)
    with Hold(Request.binds) as hold:
        relay.refuse = lambda request: hold(request) or (failure(403, "Forbidden") if request.binds() else None)
        berth.start(kubeconfig=relay.kubeconfig)
        eventually(lambda: hold.held, "a Binding")
        first_claims = set(map(name_of, claims_made(cluster)))
        assert len(first_claims) == size
    eventually(lambda: first_claims.isdisjoint(map(name_of, claims_made(cluster))), "the claims to go")
    assert first_claims.isdisjoint(name for each in pods for name in devices.claim_names(cluster.live(each)))
    relay.refuse = lambda _: None
    starts(cluster, pods)
    assert_claims_are_those_of(cluster, pods)


@pytest.mark.parametrize("size", [1, 2], ids=["pod", "gang"])
def test_a_claim_from_before_a_crash_is_deleted_and_charges_no_quota(cluster, berth, size):
    pods = gang("g", size, "1", extra=ONE_GPU) if size > 1 else [pod("p", extra=ONE_GPU)]
    quota = elastic_quota("default", {GPU: str(size), "cpu": "4"}, {GPU: str(size), "cpu": "4"})
    cluster.add(device_class(extendedResourceName=GPU), *machine("n", size), quota, *pods)
    owner = cluster.live(pods[0])
    leftover = devices.extended_claim("leftover", owner)
    given = devices.allocation(("n", "gpu0"), on="n")
    cluster.set_status(cluster.add(leftover), allocation=given, reservedFor=[devices.consumer(owner)])
    berth.start()
    starts(cluster, pods)
    assert not cluster.api.get(leftover)
    assert_claims_are_those_of(cluster, pods)


def test_a_gang_gets_claims_for_all_its_members_or_none_and_they_count_against_its_quota(cluster, berth):
    members = gang("g", 3, "1", extra=ONE_GPU)
    quota = elastic_quota("default", {GPU: "3", "cpu": "8"}, {GPU: "3", "cpu": "8"})
    cluster.add(device_class(extendedResourceName=GPU), *machine("a", 2), quota, *members)
    berth.start()
    stays(cluster, members, "2 of 3 pods would fit")
    assert claims_made(cluster) == []
    cluster.add(*machine("b", 2))
    starts(cluster, members)
    stays(cluster, [cluster.add(pod("excess", extra=ONE_GPU))], "ElasticQuota", "QuotaExceeded")
    assert_claims_are_those_of(cluster, members)


def whole_devices():
    """Each of these gives a slice, a request that Berth first meets with gpu0, and a result that clashes with that."""
    return resource_slice("n", devices.gpus(2), "n"), devices.exactly(), {"device": "gpu0"}


def shares():
    cards = [device(f"gpu{i}", capacity={"memory": "10Gi"}, allowMultipleAllocations=True) for i in range(2)]
    theirs = {"device": "gpu0", "shareID": str(uuid.uuid4()), "consumedCapacity": {"memory": "6Gi"}}
    return resource_slice("n", cards, "n"), devices.exactly(capacity={"requests": {"memory": "6Gi"}}), theirs


def partitions():
    cuts = {"gpu0": "a", "gpu1": "b", "overlapping": "a"}
    cards = [device(name, consumesCounters=[devices.consumption(of, memory="6Gi")]) for name, of in cuts.items()]
    counters = [devices.counter_set(name, memory="10Gi") for name in "ab"]
    return resource_slice("n", cards, "n", sharedCounters=counters), devices.exactly(), {"device": "overlapping"}


class Race:
    """Berth's pod `p` and another scheduler's claim `rival` want the same thing. The relay sets the order."""

    def __init__(self, cluster, relay, contested):
        offered, request, self.theirs = contested()
        self.cluster, self.faults_at_bindings = cluster, []
        cluster.add(device_class(), node("n"), offered, *claimant("p", request), claim("rival", request))
        self.write = Hold(writes_allocation)
        relay.refuse = self._watch_over

    def _watch_over(self, request):
        if request.binds() and "/p/" in request.path:
            inventory = Inventory(self.cluster.api)
            self.faults_at_bindings.append([*inventory.given_twice(), *inventory.overdrawn()])
        return self.write(request)

    def await_write(self):
        assert eventually(lambda: held(self.cluster, "p"), "Berth's allocation") == ["n/gpu0"]

    def allocate_rival(self):
        given = devices.allocation(("n", "gpu0"), on="n")
        given["devices"]["results"][0].update(self.theirs)
        self.cluster.set_status(claim("rival"), allocation=given)

    def assert_berth_gives_way(self):
        self.cluster.lands(pod("p"))
        assert self.faults_at_bindings == [[]]
        assert (held(self.cluster, "p"), held(self.cluster, "rival")) == (["n/gpu1"], [f"n/{self.theirs['device']}"])
        assert device_faults(self.cluster.api) == []


@pytest.fixture(params=[whole_devices, shares, partitions])
def race(request, cluster, relay):
    started = Race(cluster, relay, request.param)
    with started.write:
        yield started


@pytest.mark.parametrize(
    ("race", "watch_lags"),
    [(whole_devices, False), (whole_devices, True), (shares, False), (partitions, False)],
    indirect=["race"],
)
def test_berth_gives_way_to_a_claim_written_just_before_its_own(cluster, berth, relay, race, watch_lags):
    berth.start(kubeconfig=relay.kubeconfig)
    eventually(lambda: race.write.held, "the write to leave")
    if watch_lags:
        relay.stall_watches("resourceclaims")
    race.allocate_rival()
    race.write.release()
    if watch_lags:
        race.await_write()
        eventually(lambda: not any(map(writes_allocation, relay.unfinished)), "the reply")
        cluster.lands(cluster.add(pod("plain")))
        relay.resume_watches()
    race.assert_berth_gives_way()


def test_berth_gives_way_to_a_claim_written_between_its_own_and_the_binding(cluster, berth, relay, race):
    """The other scheduler's pod is undecided, which is what holds the Binding back."""
    berth.start(kubeconfig=relay.kubeconfig, profiles=[profile(args={"Yield": {"maxWait": "30s"}})])
    eventually(lambda: race.write.held, "the write to leave")
    theirs = cluster.add(using(pod("rival", schedulerName="default-scheduler"), claim("rival")))
    cluster.waits(cluster.add(pod("huge", "1000")))  # So Berth has seen the other pod.
    race.write.release()
    race.await_write()
    race.allocate_rival()
    cluster.add(*claimant("later", devices.exactly(of="absent")))
    cluster.waits(pod("later"), "device class absent does not exist")  # So Berth has seen the other claim.
    cluster.api.delete(theirs)
    race.assert_berth_gives_way()


@pytest.mark.usefixtures("cluster")
def test_berth_allocates_as_kube_scheduler_does(plane, berth_binary):
    seed = 3  # One whose cluster has shared devices too.
    decisions = list(play(plane, Plan(berth_binary, pods=0, preemptions=0, claims=20, gates=True), seed))
    assert not [f"{each.fault}: {json.dumps(each.pod)}" for each in decisions if each.fault]
    assert any(EXTENDED_CLAIM in each.actual.claims for each in decisions)


@pytest.mark.parametrize("name", ["extended", "partitions"])
def test_a_case_of_the_benchmark_counts_its_work(cluster, berth_binary, name):
    assert fill(cluster.plane, name).measure(trials.Trial(cluster.plane, berth_binary))["bound"] == 8
