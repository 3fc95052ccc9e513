"""Builders for gangs and quotas, and waits that go for all of a gang's members."""

from functools import partial
from typing import Any

from controlplane import Object

from .cluster import Cluster, eventually
from .objects import POD_GROUP, Strings, elastic_quota, namespace, node, pod

GANG_NAME = "pod-group.scheduling.sigs.k8s.io/name"
GANG_MINIMUM = "pod-group.scheduling.sigs.k8s.io/min-available"
REQUIRED_TOPOLOGY = "berth/required-topology"
PREFERRED_TOPOLOGY = "berth/preferred-topology"
RACK = "example.test/rack"


def gang(
    name: str, size: int, cpu: str = "4", minimum: int | None = None, annotations: Strings | None = None, **spec: Any
) -> list[Object]:
    """Pods that need no PodGroup. By default each takes a whole node, and all must start together."""
    labels = {GANG_NAME: name, GANG_MINIMUM: str(minimum or size)}
    pods = [pod(f"{name}-{i}", cpu, labels=dict(labels), **spec) for i in range(size)]
    for each in pods:
        each["metadata"]["annotations"] = annotations or {}
    return pods


def members(group: str, size: int, cpu: str = "4", **spec: Any) -> list[Object]:
    """Pods of the PodGroup of that name."""
    return [pod(f"{group}-{i}", cpu, labels={POD_GROUP: group}, **spec) for i in range(size)]


def nodes(count: int, cpu: str = "4") -> list[Object]:
    return [node(f"n{i}", cpu) for i in range(count)]


def racks(**sizes: int) -> list[Object]:
    """Nodes whose names are their rack's and a number."""
    return [node(f"{rack}{i}", labels={RACK: rack}) for rack, size in sizes.items() for i in range(size)]


def running(pods: list[Object], *hosts: str) -> list[Object]:
    for each, host in zip(pods, hosts, strict=True):
        each["spec"]["nodeName"] = host
    return pods


def team(name: str, minimum: str, maximum: str | None = None) -> list[Object]:
    """A namespace, and its quota of CPU."""
    return [namespace(name), elastic_quota(name, {"cpu": minimum}, {"cpu": maximum} if maximum else None)]


def starts(cluster: Cluster, pods: list[Object]) -> list[str]:
    return [cluster.lands(each) for each in pods]


def stays(cluster: Cluster, pods: list[Object], saying: str, reason: str = "Unschedulable") -> None:
    """Waits for all to be refused in those words. None may be bound or nominated."""

    def is_answered(member: Object) -> bool:
        return bool(cluster.host(member)) or saying in cluster.condition(member).get("message", "")

    for each in pods:
        eventually(partial(is_answered, each), f"a refusal that says {saying!r}")
        assert (cluster.host(each), cluster.condition(each).get("reason")) == (None, reason)
        assert "nominatedNodeName" not in cluster.live(each)["status"]


def evicted(cluster: Cluster, count: int) -> list[str]:
    """Waits for that many victims, and removes them as their kubelets would."""
    eventually(lambda: len(cluster.victims()) >= count, f"{count} victims")
    names = cluster.victims()
    for live in cluster.api.items("/api/v1/pods"):
        if live["metadata"]["name"] in names:
            cluster.api.delete({**live, "apiVersion": "v1", "kind": "Pod"})
    return names
