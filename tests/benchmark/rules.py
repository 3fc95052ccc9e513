"""Speed counts only if every hard rule of the workloads holds."""

from collections import Counter, defaultdict
from functools import partial

from controlplane import Api
from harness.allocations import Offer, device_faults
from harness.devices import DRIVER
from harness.objects import REQUIRED, SCHEDULER_NAME, ZONE

from .workloads import ACCELERATOR, GPU_MODELS, GPU_WISHES, PARTITIONS, ZONES, partition_wish

SUFFIXES = {"m": 0.001, "Mi": 1 << 20, "Gi": 1 << 30}


class InvalidRunError(Exception):
    """The contestant did not do the work, so its figures mean nothing."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise InvalidRunError(complaint)


def _thousandths(quantity: str) -> int:
    digits = quantity.rstrip("mMGi")
    return round(1000 * int(digits) * SUFFIXES.get(quantity[len(digits) :], 1))


def check_placements(api: Api) -> None:
    """Other schedulers' pods are left out, as listing them would take longer than the case."""
    nodes = {each["metadata"]["name"]: each for each in api.items("/api/v1/nodes")}
    used: Counter[tuple[str, str]] = Counter()
    zones: defaultdict[str, Counter[str]] = defaultdict(Counter)
    apart = set()
    for live in api.items(f"/api/v1/pods?fieldSelector=spec.schedulerName%3D{SCHEDULER_NAME}"):
        spec, app = live["spec"], live["metadata"].get("labels", {}).get("app")
        require(host := spec.get("nodeName"), f"{live['metadata']['name']} is not bound")
        labels, room = nodes[host]["metadata"]["labels"], nodes[host]["status"]["allocatable"]
        for name, quantity in {"pods": "1", **spec["containers"][0]["resources"].get("requests", {})}.items():
            if name == ACCELERATOR:  # check_devices() looks at its claim.
                require("extendedResourceClaimStatus" in live["status"], f"{live['metadata']['name']} has no claim")
                continue
            used[host, name] += _thousandths(quantity)
            require(used[host, name] <= _thousandths(room[name]), f"{host} is overfilled: {name}")
        require(spec.get("nodeSelector", {}).items() <= labels.items(), f"{app} is in the wrong pool")
        if "topologySpreadConstraints" in spec:
            zones[app][labels[ZONE]] += 1
        if REQUIRED in spec.get("affinity", {}).get("podAntiAffinity", {}):
            require((app, host) not in apart, f"two pods of {app} share {host}")
            apart.add((app, host))
    for app, count in zones.items():
        require(max(count.values()) - min(count[zone] for zone in ZONES) <= 1, f"{app} is skewed: {dict(count)}")


def _is_one_of(models: tuple[int, ...], offer: Offer) -> bool:
    return offer.attribute(f"{DRIVER}/productName") in [{"string": GPU_MODELS[model][0]} for model in models]


def _has_slices(size: int, offer: Offer) -> bool:
    return offer.attribute(f"{DRIVER}/slices") == {"int": size}


def check_devices(api: Api) -> None:
    """No device is given twice, no counter is overdrawn, and each pod has one that it asked for, on its own node."""
    meanings = {wish: partial(_is_one_of, models) for wish, models in GPU_WISHES.items()}
    meanings.update({partition_wish(size): partial(_has_slices, size) for size in PARTITIONS})
    faults = device_faults(api, meanings)
    require(not faults, "; ".join(faults[:3]))
