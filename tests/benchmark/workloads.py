"""The nodes and pods of each case. They are seeded, so the same on every run."""

import random
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from controlplane import Object
from harness import devices
from harness.gangs import GANG_MINIMUM, GANG_NAME
from harness.objects import (
    HOST,
    PREFERRED,
    REQUIRED,
    VOLCANO_GROUP,
    ZONE,
    container,
    node,
    pod,
    volcano_group,
    volcano_queue,
)

ZONES = ("z0", "z1", "z2")
NODE_SIZES = (("8", "32Gi"), ("16", "32Gi"), ("16", "64Gi"), ("32", "128Gi"))
VICTIMS_PER_NODE = 4
GANG_SIZE = 5
GPUS_PER_NODE = 8
GPU_MODELS = (("A100-SXM4-40GB", "Ampere", "8.0.0", "40Gi"), ("H100-80GB-HBM3", "Hopper", "9.0.0", "80Gi"))
ACCELERATOR = "example.test/accelerator"  # An extended resource that the class `gpu` meets.
# The ways to cut a GPU of eight memory slices: how many a partition takes, and where it may start.
PARTITIONS: dict[int, Sequence[int]] = {1: range(7), 2: (0, 2, 4), 4: (0, 4), 8: (0,)}
GPU = f'device.attributes["{devices.DRIVER}"]'
GPU_CLASS = f'device.driver == "{devices.DRIVER}" && {GPU}.type == "gpu"'
# What pods ask of a GPU, and which of GPU_MODELS have it.
GPU_WISHES = {
    f'{GPU}.driverVersion.isGreaterThan(semver("550.0.0"))': (0, 1),
    f'device.capacity["{devices.DRIVER}"].memory.compareTo(quantity("64Gi")) >= 0': (1,),
    f'{GPU}.productName.lowerAscii().matches("^a100-.*$")': (0,),
    f'{GPU}.architecture in ["Ampere", "Hopper"] && {GPU}.computeCapability.major() >= 8': (0, 1),
}

Workload = Callable[[int], Object]


@dataclass(frozen=True)
class Scale:
    """Every case's size follows from these two."""

    nodes: int = 5000
    pods: int = 10000


def nodes(count: int) -> Iterator[Object]:
    dice = random.Random(1)
    for i in range(count):
        yield node(f"n{i}", *dice.choice(NODE_SIZES), {ZONE: ZONES[i % 3], "pool": f"pool{i % 5}"})


def uniform(i: int) -> Object:
    return pod(f"p{i}", "100m", "200Mi")


def gang_member(i: int, size: int) -> Object:
    return pod(f"p{i}", "4", "8Gi", {GANG_NAME: "gang", GANG_MINIMUM: str(size)})


def queued_gangs(pods: int) -> Iterator[Object]:
    """Volcano's gangs of five, four to a Queue."""
    queues = max(1, pods // (4 * GANG_SIZE))
    yield from (volcano_queue(f"q{i}", weight=1 + i % 4) for i in range(queues))
    for first in range(0, pods, GANG_SIZE):
        name, size = f"g{first}", min(GANG_SIZE, pods - first)
        room = {"cpu": str(size), "memory": f"{2 * size}Gi"}
        yield volcano_group(name, size, f"q{first // GANG_SIZE % queues}", minResources=room)
        for i in range(first, first + size):
            member = pod(f"p{i}", "1", "2Gi")
            member["metadata"]["annotations"] = {VOLCANO_GROUP: name}
            yield member


def distinct(i: int) -> Object:
    dice = random.Random(i)
    return pod(f"p{i}", f"{dice.randint(50, 1500)}m", f"{dice.randint(64, 4096)}Mi")


def services(i: int) -> Object:
    """Deployments of 20 replicas, interleaved, constrained as production charts constrain them."""
    group = i // 400 * 20 + i % 20
    labels, dice = {"app": f"app{group}"}, random.Random(group)
    by_host, by_zone = ({"labelSelector": {"matchLabels": labels}, "topologyKey": key} for key in (HOST, ZONE))
    spread = [
        {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **by_zone},
        {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", **by_host},
    ]
    constraints: list[Object] = [
        {"topologySpreadConstraints": spread},
        {"affinity": {"podAntiAffinity": {REQUIRED: [by_host]}}},
        {"affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": by_host}]}}},
        {"nodeSelector": {"pool": f"pool{group % 5}"}},
    ]
    cpu, memory = f"{dice.randint(1, 10) * 100}m", f"{dice.randint(1, 16) * 128}Mi"
    return pod(f"p{i}", cpu, memory, labels, **constraints[group % 4])


def foreign(i: int, node_name: str = "") -> Object:
    """A pod of another scheduler, as large as real ones are: about 7 kB of JSON as the server returns it."""
    keys = ("name", "instance", "component", "part-of", "version")
    labels = {f"app.kubernetes.io/{key}": f"svc{i // 20}" for key in keys}
    details: Object = {
        "env": [{"name": f"SETTING_{j}", "value": "some-value"} for j in range(12)],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
        "volumeMounts": [{"name": "config", "mountPath": "/c"}],
    }
    containers = [container(name, {"cpu": "50m", "memory": "100Mi"}, **details) for name in ("app", "proxy")]
    volumes = [{"name": "config", "configMap": {"name": "config"}}]
    made = pod(
        f"r{i}", labels=labels, nodeName=node_name, schedulerName="other", containers=containers, volumes=volumes
    )
    made["metadata"]["annotations"] = {f"example.test/note{j}": f"{i:040}" for j in range(5)}
    return made


def full_nodes(count: int) -> Iterator[Object]:
    for i in range(count):
        yield node(f"n{i}", str(VICTIMS_PER_NODE))
    for i in range(count * VICTIMS_PER_NODE):
        yield pod(f"v{i}", "1", "1Gi", {"role": "victim"}, nodeName=f"n{i % count}", priorityClassName="low")


def preemptor(i: int) -> Object:
    """Needs the room of two victims."""
    return pod(f"p{i}", "2", "1Gi", priorityClassName="high")


def _gpu(host: int, index: int) -> Object:
    """With what a vendor's driver publishes, so that no two are alike."""
    product, architecture, capability, memory = GPU_MODELS[host % len(GPU_MODELS)]
    attributes = {
        "type": "gpu",
        "uuid": f"GPU-{uuid.UUID(int=random.Random(host * GPUS_PER_NODE + index).getrandbits(128))}",
        "index": index,
        "productName": product,
        "architecture": architecture,
        "computeCapability": devices.Version(capability),
        "driverVersion": devices.Version("570.86.15"),
        "pcieBusID": f"0000:{16 * index + 7:02x}:00.0",
        "resource.kubernetes.io/pcieRoot": f"pci0000:{index // 2:02x}",
    }
    return devices.device(f"gpu-{index}", attributes, {"memory": memory})


def gpu_nodes(count: int, **class_spec: str) -> Iterator[Object]:
    yield devices.device_class("gpu", GPU_CLASS, **class_spec)
    for i in range(count):
        yield node(f"n{i}", "96", "768Gi", {ZONE: ZONES[i % 3]})
        yield devices.resource_slice(f"n{i}", [_gpu(i, index) for index in range(GPUS_PER_NODE)], f"n{i}")


def claimants(count: int) -> Iterator[Object]:
    """Pods, each with a claim of its own for one GPU."""
    wishes = list(GPU_WISHES)
    for i in range(count):
        yield (own := devices.claim(f"p{i}", devices.exactly("gpu", wishes[i % len(wishes)])))
        yield devices.using(pod(f"p{i}", "8", "64Gi"), own)


def accelerated(i: int) -> Object:
    """Asks for a GPU as it would of a device plugin."""
    return pod(f"p{i}", "8", "64Gi", extra={ACCELERATOR: "1"})


def _partitions(host: int, index: int) -> Object:
    """One GPU, as a pool of partitions that overlap. Each memory slice is a counter."""

    def memory(start: int, size: int) -> dict[str, str]:
        return {f"memory-slice-{i}": "1" for i in range(start, start + size)}

    offered = [
        devices.device(
            f"part-{size}-{start}",
            {"type": "partition", "slices": size},
            {"memory": f"{10 * size}Gi"},
            consumesCounters=[devices.consumption("gpu", **memory(start, size))],
        )
        for size, starts in PARTITIONS.items()
        for start in starts
    ]
    counters = [devices.counter_set("gpu", **memory(0, 8))]
    return devices.resource_slice(f"n{host}-gpu-{index}", offered, f"n{host}", sharedCounters=counters)


def partitioned_nodes(count: int) -> Iterator[Object]:
    yield devices.device_class("gpu", f'device.driver == "{devices.DRIVER}" && {GPU}.type == "partition"')
    for i in range(count):
        yield node(f"n{i}", "96", "768Gi", {ZONE: ZONES[i % 3]})
        yield from (_partitions(i, index) for index in range(GPUS_PER_NODE))


def partition_wish(size: int) -> str:
    return f"{GPU}.slices == {size}"


def partition_claimants(count: int) -> Iterator[Object]:
    """Pods, each with a claim of its own for a partition of any size."""
    sizes = list(PARTITIONS)
    for i in range(count):
        yield (own := devices.claim(f"p{i}", devices.exactly("gpu", partition_wish(sizes[i % len(sizes)]))))
        yield devices.using(pod(f"p{i}", "8", "64Gi"), own)
