"""Checks what a scheduler wrote into claims, against the rules of the API and with no search of its own."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from controlplane import Api, ApiError, Object

from .amounts import amount_of, share_of
from .devices import FINALIZER, RESOURCE_API, RULES_API, claim_names, consumer, only_node, results_of
from .objects import name_of

MOST_DEVICES = 32
OPERATORS: dict[str, Callable[[str | None, list[str]], bool]] = {
    "In": lambda value, values: value in values,
    "NotIn": lambda value, values: value not in values,
    "Exists": lambda value, _: value is not None,
    "DoesNotExist": lambda value, _: value is None,
    "Gt": lambda value, values: value is not None and int(value) > int(values[0]),
    "Lt": lambda value, values: value is not None and int(value) < int(values[0]),
}

DeviceId = tuple[str, str, str]


@dataclass(frozen=True)
class Offer:
    """A device, and the spec of its slice."""

    device: Object
    source: Object

    def _find(self, table: str, qualified: str) -> Object | None:
        entries: dict[str, Object] = self.device.get(table, {})
        return entries.get(qualified) or entries.get(qualified.removeprefix(f"{self.source['driver']}/"))

    def attribute(self, qualified: str) -> Object | None:
        """With its type, as in {"int": 1}."""
        return self._find("attributes", qualified)

    def capacity(self, qualified: str) -> str | None:
        return (self._find("capacity", qualified) or {}).get("value")

    @property
    def place(self) -> Object:
        """Whichever of the two names the nodes."""
        return self.device if self.source.get("perDeviceNodeSelection") else self.source

    def reaches(self, node: Object) -> bool:
        return self.place.get("nodeName") in (None, name_of(node)) and admits(self.place.get("nodeSelector"), node)


Meanings = Mapping[str, Callable[[Offer], bool]]  # What CEL expressions mean. Any other is not checked.


def admits(selector: Object | None, node: Object) -> bool:
    subjects = {"matchExpressions": node["metadata"].get("labels", {}), "matchFields": {"metadata.name": name_of(node)}}
    return not selector or any(
        all(
            OPERATORS[rule["operator"]](values.get(rule["key"]), rule.get("values", []))
            for kind, values in subjects.items()
            for rule in term.get(kind, [])
        )
        for term in selector["nodeSelectorTerms"]
    )


def id_of(result: Object) -> DeviceId:
    return result["driver"], result["pool"], result["device"]


def asks_of(request: Object) -> dict[str, Object]:
    """A request, or its alternatives, by the name that results give it."""
    if "exactly" in request:
        return {request["name"]: request["exactly"]}
    return {f"{request['name']}/{each['name']}": each for each in request["firstAvailable"]}


def is_named(ask: str, names: list[str] | None) -> bool:
    return not names or ask in names or ask.partition("/")[0] in names


def requirements_of(selector: Object | None) -> list[set[str]]:
    """A node selector, regardless of the order and repetition of each term's requirements."""
    return [
        {f"{kind} {r['key']} {r['operator']} {sorted(r.get('values', []))}" for kind in term for r in term[kind]}
        for term in (selector or {}).get("nodeSelectorTerms", [])
    ]


def _reach_of(offers: list[Offer], node: Object) -> list[set[str]]:
    if any("nodeName" in offer.place or offer.device.get("bindsToNode") for offer in offers):
        return requirements_of(only_node(name_of(node)))
    terms = [term for offer in offers for term in requirements_of(offer.place.get("nodeSelector"))]
    return [set().union(*terms)] if terms else []


def _tolerates(toleration: Object, taint: Object) -> bool:
    return all(toleration.get(part) in (None, taint[part]) for part in ("key", "effect")) and (
        toleration.get("operator") == "Exists" or toleration.get("value") == taint.get("value")
    )


def _rules(api: Api) -> list[Object]:
    try:
        return [each["spec"] for each in api.items(f"/apis/{RULES_API}/devicetaintrules")]
    except ApiError as error:
        if error.status != 404:
            raise
        return []


class Inventory:
    """The devices and claims of a cluster, as they are now."""

    def __init__(self, api: Api, meanings: Meanings | None = None) -> None:
        self.meanings = meanings or {}
        self.classes = {name_of(each): each["spec"] for each in api.items(f"/apis/{RESOURCE_API}/deviceclasses")}
        self.slices = [each["spec"] for each in api.items(f"/apis/{RESOURCE_API}/resourceslices")]
        self.rules = _rules(api)
        claims = api.items(f"/apis/{RESOURCE_API}/resourceclaims")
        self.claims = {(each["metadata"]["namespace"], name_of(each)): each for each in claims}

    def offers(self, node: Object) -> dict[DeviceId, Offer]:
        """The devices in the latest generation of each pool that the node sees."""
        pools = defaultdict(list)
        for source in self.slices:
            if Offer({}, source).reaches(node):
                pools[source["driver"], source["pool"]["name"]].append(source)
        return {
            (*pool, each["name"]): Offer(each, source)
            for pool, sources in pools.items()
            for source in sources
            if source["pool"]["generation"] == max(other["pool"]["generation"] for other in sources)
            for each in source.get("devices") or []
            if Offer(each, source).reaches(node)
        }

    def _holdings(self) -> dict[DeviceId, list[tuple[str, Object]]]:
        """For each device in use, the names of its claims and their results."""
        holdings = defaultdict(list)
        for (_, name), claim in self.claims.items():
            for result in results_of(claim):
                if not result.get("adminAccess"):
                    holdings[id_of(result)].append((name, result))
        return holdings

    def given_twice(self) -> Iterator[str]:
        for held, holders in self._holdings().items():
            shares = {result.get("shareID") for _, result in holders}
            if len(holders) > 1 and (None in shares or len(shares) < len(holders)):
                yield f"{'/'.join(held)} is given twice: to {[name for name, _ in holders]}"

    def overdrawn(self) -> Iterator[str]:
        """The counters, and the capacities of shared devices."""
        holdings = self._holdings()
        left: defaultdict[str, Fraction] = defaultdict(Fraction)

        def book(owner: str, amounts: Object, sign: int) -> None:
            for name, amount in amounts.items():
                left[f"{name} of {owner}"] += sign * amount_of(amount["value"])

        for source in self.slices:
            driver, pool = source["driver"], source["pool"]["name"]
            for each in source.get("sharedCounters", []):
                book(f"counter set {driver}/{pool}/{each['name']}", each["counters"], 1)
            for each in source.get("devices") or []:
                held = (driver, pool, each["name"])
                for use in each.get("consumesCounters", []) if held in holdings else []:
                    book(f"counter set {driver}/{pool}/{use['counterSet']}", use["counters"], -1)
                book("/".join(held), each.get("capacity", {}), 1)
        for held, holders in holdings.items():
            for _, result in holders:
                book("/".join(held), {k: {"value": v} for k, v in result.get("consumedCapacity", {}).items()}, -1)
        return (f"{name} is overdrawn" for name, amount in left.items() if amount < 0)

    def claims_of(self, pod: Object) -> list[Object]:
        return [self.claims[pod["metadata"]["namespace"], name] for name in claim_names(pod)]

    def reservation_faults(self, pod: Object, claim: Object, node: Object) -> Iterator[str]:
        status = claim.get("status", {})
        if "allocation" not in status:
            yield "is not allocated"
        elif not admits(status["allocation"].get("nodeSelector"), node):
            yield f"is not available on {name_of(node)}"
        if consumer(pod) not in status.get("reservedFor", []):
            yield f"is not reserved for {name_of(pod)}"

    def allocation_faults(self, claim: Object, node: Object) -> Iterator[str]:
        """For a claim that was allocated on this node, from the slices and classes that there are now."""
        results, offers, terms = results_of(claim), self.offers(node), claim["spec"]["devices"]
        if strays := [id_of(result) for result in results if id_of(result) not in offers]:
            yield f"has {strays}, which {name_of(node)} does not offer"
            return
        uses = {(*id_of(result), result["request"] if "shareID" in result else None) for result in results}
        if len(uses) != len(results) or len(results) > MOST_DEVICES:
            yield f"has a device twice, or more than {MOST_DEVICES}"
        if FINALIZER not in claim["metadata"].get("finalizers", []):
            yield "has no finalizer"
        for request in terms.get("requests", []):
            yield from self._request_faults(request, results, offers)
        for constraint in terms.get("constraints", []):
            bound = [offers[id_of(each)] for each in results if is_named(each["request"], constraint.get("requests"))]
            values = [offer.attribute(constraint["matchAttribute"]) for offer in bound]
            if any(value is None or value != values[0] for value in values):
                yield f"has devices whose {constraint['matchAttribute']} is {values}"
        selector = claim.get("status", {}).get("allocation", {}).get("nodeSelector")
        if requirements_of(selector) != _reach_of([offers[id_of(result)] for result in results], node):
            yield f"has the node selector {selector}"

    def _suits(self, ask: Object, offer: Offer) -> bool | None:
        """None if that depends on a selector whose meaning is not known."""
        of_class = self.classes[ask["deviceClassName"]] if "deviceClassName" in ask else {}
        selectors = of_class.get("selectors", []) + ask.get("selectors", [])
        meanings = [self.meanings.get(each["cel"]["expression"]) for each in selectors]
        if not all(meaning(offer) for meaning in meanings if meaning):
            return False
        return all(meanings) or None

    def _taints(self, held: DeviceId, offer: Offer) -> Iterator[Object]:
        yield from offer.device.get("taints", [])
        for rule in self.rules:
            selector = rule.get("deviceSelector", {})
            names = zip(("driver", "pool", "device"), held, strict=True)
            if all(selector.get(part, name) == name for part, name in names) and self._suits(selector, offer):
                yield rule["taint"]

    def _result_faults(self, ask: Object, result: Object, offer: Offer) -> Iterator[str]:
        if self._suits(ask, offer) is False:
            yield "against a selector"
        if result.get("adminAccess", False) != ask.get("adminAccess", False):
            yield "with the wrong adminAccess"
        for taint in self._taints(id_of(result), offer):
            if not any(_tolerates(each, taint) for each in ask.get("tolerations", [])):
                yield f"against the taint {taint['key']}"
        share, is_shared = share_of(offer.device, ask), offer.device.get("allowMultipleAllocations", False)
        consumed = {name: amount_of(each) for name, each in result.get("consumedCapacity", {}).items()}
        if share is None:
            yield "though it lacks the capacity"
        elif ("shareID" in result, consumed) != (is_shared, share if is_shared else {}):
            yield f"with the wrong share: {result.get('consumedCapacity')}"

    def _request_faults(self, request: Object, results: list[Object], offers: dict[DeviceId, Offer]) -> Iterator[str]:
        asks = asks_of(request)
        served = Counter(result["request"] for result in results if result["request"] in asks)
        if len(served) != 1:
            yield f"serves {request['name']} as {dict(served)}"
            return
        [(name, count)] = served.items()
        ask, given = asks[name], {id_of(result): result for result in results if result["request"] == name}
        if ask["allocationMode"] == "All":
            if left := [held for held, offer in offers.items() if held not in given and self._suits(ask, offer)]:
                yield f"leaves {left} out of {name}"
        elif count != ask["count"]:
            yield f"has {count} devices for {name}"
        for held, result in given.items():
            yield from (f"has {held} for {name}, {fault}" for fault in self._result_faults(ask, result, offers[held]))


def device_faults(api: Api, meanings: Meanings | None = None) -> list[str]:
    """What is wrong with the claims of bound pods, if no slice or class has changed since they were allocated."""
    pods = [each for each in api.items("/api/v1/pods") if each["spec"].get("nodeName")]  # Claims are written first.
    nodes = {name_of(each): each for each in api.items("/api/v1/nodes")}
    inventory = Inventory(api, meanings)
    faults = [*inventory.given_twice(), *inventory.overdrawn()]
    for pod in pods:
        node = nodes[pod["spec"]["nodeName"]]
        for claim in inventory.claims_of(pod):
            found = list(inventory.reservation_faults(pod, claim, node))
            if not found and claim["status"]["reservedFor"][0] == consumer(pod):
                found = list(inventory.allocation_faults(claim, node))
            faults += [f"claim {name_of(claim)} {fault}" for fault in found]
    return faults
