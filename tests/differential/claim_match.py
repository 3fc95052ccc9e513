"""Puts pods with claims to both schedulers. A scheduler writes to the claims, so they are put back for the next one."""

import time
from collections.abc import Iterator
from dataclasses import replace

from controlplane import Object
from harness.allocations import Inventory, asks_of
from harness.cluster import Cluster
from harness.devices import EXTENDED_CLAIM, results_of
from harness.objects import HOST, name_of

from .claim_changes import allocate_beforehand, change_devices, claims_named_by, discard, put_back
from .contestant import LONG_LAG, SHORT_LAG, Contestant
from .decision import Decision
from .generators.claims import Arrival, DeviceWorld
from .generators.dice import Dice
from .judge import claims_fault
from .stage import install
from .verdict import ERROR, Verdict

CHANGE_RATE = 0.5
MOST_TRIES = 40  # For kube-scheduler to come upon the pools in Berth's order.


def _pinned(pod: Object, node: str) -> Object:
    return {**pod, "spec": {**pod["spec"], "nodeSelector": {**pod["spec"].get("nodeSelector", {}), HOST: node}}}


def _by_name(pod: Object, claims: list[Object]) -> Iterator[tuple[str, Object]]:
    """The claim for extended resources has a random name. It goes by a fixed one, with what the pod says of it."""
    for each in claims:
        if EXTENDED_CLAIM in each["metadata"].get("annotations", {}):
            mappings = pod["status"]["extendedResourceClaimStatus"]["requestMappings"]
            yield EXTENDED_CLAIM, {**each, "requestMappings": mappings}
        else:
            yield name_of(each), each


def _has_tolerations_copied(claim: Object) -> bool:
    asks = {name: ask for each in claim["spec"]["devices"]["requests"] for name, ask in asks_of(each).items()}
    return all(each.get("tolerations") == asks[each["request"]].get("tolerations") for each in results_of(claim))


class ClaimMatch:
    def __init__(self, cluster: Cluster, world: DeviceWorld, oracle: Contestant, subject: Contestant) -> None:
        self.cluster, self.seed, self.oracle, self.subject = cluster, world.seed, oracle, subject
        self.world, self.dice = world, Dice(f"device changes {world.seed}")
        self._earlier: list[Object] = []  # The claims that the current pod names, before anyone was asked.

    def play(self, pods: int) -> Iterator[Decision]:
        self.cluster.empty()
        install(self.cluster, [self.world.namespace])
        install(self.cluster, self.world.objects)
        for _ in range(pods):
            yield self._place(self.world.next_arrival())
            if self.dice.chance(CHANGE_RATE):
                change_devices(self.cluster, self.dice, self.world)

    def _place(self, arrival: Arrival) -> Decision:
        """The subject's placement stays, with its devices."""
        pod = arrival.pod
        for each in arrival.claims:
            self.cluster.api.create(each)
        if arrival.allocated_claim:
            allocate_beforehand(self.cluster, self.dice, self.cluster.api.create(arrival.allocated_claim))
        self._earlier = claims_named_by(self.cluster, pod)
        decision = self._ask_both(pod, SHORT_LAG)
        if decision.fault:
            self._withdraw(pod)
            decision = replace(self._ask_both(pod, LONG_LAG), asked_twice=True)
        if not decision.actual.node:
            self._withdraw(pod)
            for each in self._earlier:
                if name_of(each).startswith(name_of(pod)):
                    discard(self.cluster, each)
        return decision

    def _ask_both(self, pod: Object, lag: float) -> Decision:
        expected = self._consult(pod, lag)
        actual = self._ask(self.subject, pod, lag)
        if expected.node and actual.node and (expected.node != actual.node or claims_fault(actual, expected)):
            expected = self._on_node_of(actual, expected, pod, lag)
        elif expected.reason == actual.reason == ERROR and expected.message != actual.message:
            expected = self._among_errors(actual, expected, pod, lag)
        return Decision(self.seed, pod, expected, actual)

    def _on_node_of(self, actual: Verdict, expected: Verdict, pod: Object, lag: float) -> Verdict:
        """Takes kube-scheduler's claims from the node that the subject chose.

        Which alternative is left for a request can depend on the order of pools, which differs from try to try.
        """
        pinned = _pinned(pod, str(actual.node))
        self._withdraw(pod)
        for _ in range(MOST_TRIES):
            there = self._consult(pinned, lag)
            expected = replace(expected, claims=there.claims, invalid=expected.invalid + there.invalid)
            if not there.node or not claims_fault(actual, expected):
                break
        self._ask(self.subject, pinned, lag)
        return expected

    def _among_errors(self, actual: Verdict, expected: Verdict, pod: Object, lag: float) -> Verdict:
        """Nodes may fail differently, and kube-scheduler reports whichever failed first. So it is asked about each."""
        self._withdraw(pod)
        nodes = sorted(map(name_of, self.cluster.api.items("/api/v1/nodes")))
        nodes.sort(key=lambda name: f"/{name}" not in str(actual.message))  # A pool has its node's name.
        answers = (self._consult(_pinned(pod, name), lag) for name in nodes)
        return next((each for each in answers if each.message == actual.message), expected)

    def _consult(self, pod: Object, lag: float) -> Verdict:
        verdict = self._ask(self.oracle, pod, lag)
        self._withdraw(pod)
        return verdict

    def _ask(self, contestant: Contestant, pod: Object, lag: float) -> Verdict:
        time.sleep(lag)
        verdict = contestant.ask(pod, lag)
        live = self.cluster.live(pod)
        claims = claims_named_by(self.cluster, live)
        invalid = tuple(self._faults(live, claims)) if verdict.node else ()
        if not contestant.is_upstream and not all(map(_has_tolerations_copied, claims)):  # 1.34 does not copy them.
            invalid += ("a result lacks the tolerations of its request",)
        return replace(verdict, claims=dict(_by_name(live, claims)), invalid=invalid)

    def _faults(self, pod: Object, claims: list[Object]) -> Iterator[str]:
        inventory = Inventory(self.cluster.api, self.world.meanings)
        node = self.cluster.api.request("GET", f"/api/v1/nodes/{pod['spec']['nodeName']}")
        untouched = [each["status"]["allocation"] for each in self._earlier if "allocation" in each["status"]]
        yield from inventory.given_twice()
        yield from inventory.overdrawn()
        for each in claims:
            faults = list(inventory.reservation_faults(pod, each, node))
            if not faults and each["status"]["allocation"] not in untouched:
                faults = list(inventory.allocation_faults(each, node))
            yield from (f"claim {name_of(each)} {fault}" for fault in faults)

    def _withdraw(self, pod: Object) -> None:
        if not (live := self.cluster.api.get(pod)):
            return
        self.cluster.api.delete(pod)
        for each in claims_named_by(self.cluster, live):
            if "ownerReferences" in each["metadata"]:
                discard(self.cluster, each)
        for each in self._earlier:
            put_back(self.cluster, each)
