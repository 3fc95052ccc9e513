"""Missing permissions, under the server's own RBAC, and APIs that are not served."""

import itertools

import pytest
from test_volumes import DRIVER, bound_claim, claim, late_class, selected_node, user_of, volume

from harness.cluster import eventually
from harness.objects import node, pod, repel, resource, term
from harness.relay import failure

pytestmark = pytest.mark.berth_only
RBAC = "rbac.authorization.k8s.io"
STORAGE = "storage.k8s.io"
OPTIONAL = {
    **dict.fromkeys(["namespaces", "services", "replicationcontrollers"], ""),
    **dict.fromkeys(["persistentvolumeclaims", "persistentvolumes"], ""),
    **dict.fromkeys(["replicasets", "statefulsets", "daemonsets"], "apps"),
    **dict.fromkeys(["storageclasses", "csinodes", "csidrivers", "csistoragecapacities", "volumeattachments"], STORAGE),
    "priorityclasses": "scheduling.k8s.io",
    "poddisruptionbudgets": "policy",
    **dict.fromkeys(["podgroups", "elasticquotas"], "scheduling.x-k8s.io"),
}
DEVICES = ["deviceclasses", "resourceslices", "resourceclaims"]  # Older servers do not serve these.
EVERYTHING = {"pods", "pods/binding", "pods/status", "nodes", "events", *OPTIONAL, *DEVICES}
serial = itertools.count()


class Account:
    """A new user, whose permissions only grow."""

    def __init__(self, cluster, resources):
        self._cluster = cluster
        self._name = f"limited-{next(serial)}"
        self.kubeconfig = cluster.plane.write_kubeconfig({"token": cluster.plane.tokens["admin"], "as": self._name})
        self.grant(*resources)

    def grant(self, *resources):
        name = f"{self._name}-{next(serial)}"
        rules = [{"apiGroups": ["*"], "resources": sorted(resources), "verbs": ["*"]}]
        binding = {"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": "User", "name": self._name}]}
        self._cluster.add(
            resource(f"{RBAC}/v1", "ClusterRole", name, rules=rules),
            resource(f"{RBAC}/v1", "ClusterRoleBinding", name, **binding),
        )


def read_rule(plural):
    return f'{{apiGroups: ["{OPTIONAL.get(plural, "")}"], resources: [{plural}], verbs: [list, watch]}}'


def times_logged(scheduler, text):
    return scheduler.output().replace('\\"', '"').count(text)


def test_only_pods_and_nodes_are_essential_and_each_missing_rule_is_named_once(cluster, berth):
    account = Account(cluster, ["pods", "pods/binding", "nodes"])
    cluster.add(node("n"))
    scheduler = berth.start("-v=6", kubeconfig=account.kubeconfig)
    for number in range(3):
        cluster.lands(cluster.add(pod(f"p{number}")))
    eventually(lambda: times_logged(scheduler, "/v1/csinodes?") >= 3, "the list to be refused three times")
    scheduler.logs("Cannot write events")
    assert {plural: times_logged(scheduler, read_rule(plural)) for plural in OPTIONAL} == dict.fromkeys(OPTIONAL, 1)
    assert times_logged(scheduler, '{apiGroups: ["events.k8s.io"], resources: [events], verbs: [create, patch]}') == 1
    assert times_logged(scheduler, "Dropping an event") == 0
    for absent in ("resources: [devicetaintrules]", "resources: [workloads]", '.k8s.io"], resources: [podgroups]'):
        assert times_logged(scheduler, absent) == 0  # Forbidden too, but no permission would help.


def with_a_bound_claim(cluster):
    cluster.add(volume("v"), bound_claim("data", "v"))
    return user_of("data")


def with_a_namespace_selector(_):
    return pod("p", affinity=repel(term("x", namespaceSelector={"matchLabels": {"team": "a"}})))


@pytest.mark.parametrize(
    ("plural", "dependant"),
    [
        ("persistentvolumeclaims", with_a_bound_claim),
        ("persistentvolumes", with_a_bound_claim),
        ("csinodes", with_a_bound_claim),
        ("namespaces", with_a_namespace_selector),
    ],
)
def test_a_pod_is_told_which_rule_it_waits_for_and_goes_on_when_it_is_granted(cluster, berth, plural, dependant):
    account = Account(cluster, EVERYTHING - {plural})
    waiting = cluster.add(dependant(cluster), node("n"))
    berth.start(kubeconfig=account.kubeconfig)
    cluster.waits(waiting, read_rule(plural))
    cluster.lands(cluster.add(pod("plain")))
    account.grant(plural)
    cluster.lands(waiting)


def test_nobody_is_evicted_until_the_budgets_can_be_read(cluster, berth):
    account = Account(cluster, EVERYTHING - {"poddisruptionbudgets"})
    urgent = cluster.add(pod("urgent", "4", priorityClassName="high"), pod("victim", "4", nodeName="n"), node("n"))
    berth.start(kubeconfig=account.kubeconfig)
    cluster.waits(urgent, read_rule("poddisruptionbudgets"))
    assert cluster.victims() == []
    account.grant("poddisruptionbudgets")
    assert eventually(cluster.victims, "an eviction") == ["victim"]


@pytest.mark.parametrize(
    ("missing", "told"),
    [("nodes", read_rule("nodes")), ("pods/binding", 'cannot create resource "pods/binding"')],
    ids=["nodes", "binding"],
)
def test_without_an_essential_permission_every_pod_is_told(cluster, berth, missing, told):
    account = Account(cluster, EVERYTHING - {missing})
    waiting = cluster.add(pod("p"), node("n"))
    berth.start(kubeconfig=account.kubeconfig)
    eventually(lambda: told in cluster.condition(waiting).get("message", ""), "the condition to name it")
    account.grant(missing)
    cluster.lands(waiting)


@pytest.mark.parametrize("missing", ["pods", "pods/status"])
def test_what_no_pod_can_be_told_is_logged(cluster, berth, missing):
    account = Account(cluster, EVERYTHING - {missing})
    waiting = cluster.add(pod("p", "9"), node("n"))
    scheduler = berth.start(kubeconfig=account.kubeconfig)
    eventually(lambda: times_logged(scheduler, f'resource "{missing}" in API group'), "the log to name it")
    account.grant(missing)
    cluster.waits(waiting, "Insufficient cpu")


def test_an_api_that_is_not_served_is_used_once_it_appears(cluster, berth, relay):
    data = cluster.add(claim("data"), late_class("late", DRIVER), node("n"))
    relay.refuse = lambda request: failure(404, "NotFound") if STORAGE in request.path else None
    scheduler = berth.start(kubeconfig=relay.kubeconfig)
    cluster.lands(cluster.add(pod("plain")))
    problem = f"does not serve storageclasses in {STORAGE}/v1"
    cluster.waits(cluster.add(user_of("data")), problem)
    relay.refuse = lambda _: None
    eventually(lambda: selected_node(cluster, data), "the hand-over")
    assert times_logged(scheduler, problem) == 1
