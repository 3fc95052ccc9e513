"""Builders for devices and claims. Selectors are CEL expressions. allocations.py checks what a scheduler wrote."""

from collections.abc import Iterable, Sequence
from typing import Any

from controlplane import Object

from .cluster import Cluster
from .objects import Strings, adopt, name_of, resource

RESOURCE_API = "resource.k8s.io/v1"
RULES_API = "resource.k8s.io/v1alpha3"  # Where 1.34 serves DeviceTaintRules.
DRIVER = "gpu.example.test"
FINALIZER = "resource.kubernetes.io/delete-protection"
EXTENDED_CLAIM = "resource.kubernetes.io/extended-resource-claim"  # Annotates a claim that a scheduler made.
ADMIN_LABELS = {"resource.kubernetes.io/admin-access": "true"}  # Admin access needs a namespace with these.
ALL = 0  # As a count: every matching device.


class Version(str):
    """An attribute value that is a semantic version."""

    __slots__ = ()


ATTRIBUTE_TYPES = {bool: "bool", int: "int", str: "string", Version: "version"}


def _selectors(expressions: Iterable[str]) -> list[Object]:
    return [{"cel": {"expression": each}} for each in expressions]


def _values(amounts: Strings) -> Object:
    return {key: {"value": amount} for key, amount in amounts.items()}


def device(name: str, attributes: Object | None = None, capacity: Strings | None = None, **fields: Any) -> Object:
    """An attribute's type is that of its value: bool, int, str or Version."""
    typed = {key: {ATTRIBUTE_TYPES[type(value)]: value} for key, value in (attributes or {}).items()}
    return {"name": name, "attributes": typed, "capacity": _values(capacity or {}), **fields}


def counter_set(name: str, **counters: str) -> Object:
    """An entry of a slice's `sharedCounters`."""
    return {"name": name, "counters": _values(counters)}


def consumption(of: str, **counters: str) -> Object:
    """An entry of a device's `consumesCounters`."""
    return {"counterSet": of, "counters": _values(counters)}


def taint_rule(name: str, taint: Object, **selector: Any) -> Object:
    return resource(RULES_API, "DeviceTaintRule", name, spec={"deviceSelector": selector, "taint": taint})


def gpus(count: int, **attributes: Any) -> list[Object]:
    """gpu0, gpu1 and so on, each with its `index` too."""
    return [device(f"gpu{i}", {"index": i, **attributes}) for i in range(count)]


def resource_slice(
    name: str,
    devices: list[Object],
    on: str | Object | None = None,
    pool: str | None = None,
    generation: int = 1,
    slices: int = 1,
    driver: str = DRIVER,
    **fields: Any,
) -> Object:
    """`on` is a node's name, a node selector term, or None for all nodes. The pool's name defaults to the slice's."""
    reach: Object = {} if "perDeviceNodeSelection" in fields else {"allNodes": True}
    if on:
        reach = {"nodeName": on} if isinstance(on, str) else {"nodeSelector": {"nodeSelectorTerms": [on]}}
    membership = {"name": pool or name, "generation": generation, "resourceSliceCount": slices}
    spec = {"driver": driver, "pool": membership, "devices": devices, **reach, **fields}
    return resource(RESOURCE_API, "ResourceSlice", name, spec=spec)


def opaque(parameters: Object, requests: Sequence[str] = (), driver: str = DRIVER) -> Object:
    """An entry of a class's or a claim's `config`. Only a claim's may name requests."""
    return {
        "opaque": {"driver": driver, "parameters": parameters},
        **({"requests": list(requests)} if requests else {}),
    }


def device_class(name: str = "gpu", *selectors: str, **spec: Any) -> Object:
    return resource(RESOURCE_API, "DeviceClass", name, spec={"selectors": _selectors(selectors), **spec})


def alternative(name: str, *selectors: str, count: int = 1, of: str = "gpu", **fields: Any) -> Object:
    """A subrequest for `count` devices, or ALL, of the class `of`."""
    amount = {"allocationMode": "ExactCount", "count": count} if count else {"allocationMode": "All"}
    return {"name": name, "deviceClassName": of, "selectors": _selectors(selectors), **amount, **fields}


def exactly(
    name: str = "gpu", *selectors: str, count: int = 1, of: str = "gpu", admin: bool = False, **fields: Any
) -> Object:
    terms = alternative(name, *selectors, count=count, of=of, **fields)
    return {"name": terms.pop("name"), "exactly": {**terms, **({"adminAccess": True} if admin else {})}}


def first_available(name: str, *alternatives: Object) -> Object:
    return {"name": name, "firstAvailable": list(alternatives)}


def same(attribute: str, *requests: str) -> Object:
    """A matchAttribute constraint over these requests, or all. A name without a domain gets DRIVER."""
    return {"matchAttribute": attribute if "/" in attribute else f"{DRIVER}/{attribute}", "requests": list(requests)}


def claim(name: str, *requests: Object, namespace: str = "default", **terms: Any) -> Object:
    """By default it asks for one device of the class `gpu`. `terms` are `constraints` and `config`."""
    spec = {"devices": {"requests": list(requests) or [exactly()], **terms}}
    return resource(RESOURCE_API, "ResourceClaim", name, namespace, spec=spec)


def claim_template(name: str, *requests: Object, namespace: str = "default", **terms: Any) -> Object:
    spec = claim(name, *requests, **terms)["spec"]
    return resource(RESOURCE_API, "ResourceClaimTemplate", name, namespace, spec={"spec": spec})


def extended_claim(name: str, live_pod: Object, of: str = "gpu") -> Object:
    """A claim such as a scheduler makes for the pod's extended resources."""
    made = adopt(claim(name, exactly(of=of), namespace=live_pod["metadata"]["namespace"]), live_pod)
    made["metadata"].update(annotations={EXTENDED_CLAIM: "true"}, finalizers=[FINALIZER])
    return made


def using(pod: Object, *sources: Object) -> Object:
    """Gives claims and templates to `pod`, which it returns. Each entry has the name of its source."""
    fields = {"ResourceClaim": "resourceClaimName", "ResourceClaimTemplate": "resourceClaimTemplateName"}
    pod["spec"]["resourceClaims"] = [{"name": name_of(each), fields[each["kind"]]: name_of(each)} for each in sources]
    return pod


def allocation(*devices: tuple[str, str], on: str | None = None, request: str = "gpu", driver: str = DRIVER) -> Object:
    """A claim's `status.allocation` from pairs of pool and device, tied to the node `on` if that is given."""
    results = [{"request": request, "driver": driver, "pool": pool, "device": name} for pool, name in devices]
    return {"devices": {"results": results}, **({"nodeSelector": only_node(on)} if on else {})}


def only_node(name: str) -> Object:
    return {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}]}


def consumer(live_pod: Object) -> Object:
    """An entry of a claim's `status.reservedFor`."""
    return {"resource": "pods", "name": name_of(live_pod), "uid": live_pod["metadata"]["uid"]}


def generate_claims(cluster: Cluster, live_pod: Object) -> list[Object]:
    """Stands in for the controller that makes a pod's claims from their templates. Each is named POD-ENTRY."""
    namespace, made, statuses = live_pod["metadata"]["namespace"], [], []
    for entry in live_pod["spec"].get("resourceClaims", []):
        if source := entry.get("resourceClaimTemplateName"):
            spec = cluster.live(claim_template(source, namespace=namespace))["spec"]["spec"]
            fresh = {**claim(f"{name_of(live_pod)}-{entry['name']}", namespace=namespace), "spec": spec}
            made.append(cluster.api.create(adopt(fresh, live_pod)))
            statuses.append({"name": entry["name"], "resourceClaimName": name_of(fresh)})
    if statuses:
        cluster.set_status(live_pod, resourceClaimStatuses=statuses)
    return made


def claim_names(live_pod: Object) -> list[str]:
    """The claims that the pod names, and those that have been made for it."""
    entries = live_pod["spec"].get("resourceClaims", []) + live_pod.get("status", {}).get("resourceClaimStatuses", [])
    entries.append(live_pod.get("status", {}).get("extendedResourceClaimStatus", {}))
    return [entry["resourceClaimName"] for entry in entries if "resourceClaimName" in entry]


def results_of(live_claim: Object) -> list[Object]:
    """The devices that a claim was given: request, driver, pool and device."""
    return list(live_claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", []))
