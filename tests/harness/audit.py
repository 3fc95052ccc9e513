"""Checks from the API server's own records, with none of Berth's arithmetic, that no node is overfilled."""

from collections.abc import Iterable

from controlplane import Api, Object, condition_of, until

from .cluster import PATIENCE
from .objects import name_of


def _millicores(quantity: str) -> int:
    return int(quantity[:-1]) if quantity.endswith("m") else int(quantity) * 1000


def cpu_request(pod: Object) -> int:
    """In millicores."""
    return sum(_millicores(part["resources"].get("requests", {}).get("cpu", "0")) for part in pod["spec"]["containers"])


def free_cpu(nodes: Iterable[Object], pods: Iterable[Object]) -> dict[str, int]:
    """Millicores left on each node; below zero if it is overfilled."""
    free = {name_of(node): _millicores(node["status"]["allocatable"]["cpu"]) for node in nodes}
    for pod in pods:
        if pod["spec"].get("nodeName") in free:
            free[pod["spec"]["nodeName"]] -= cpu_request(pod)
    return free


def assert_fills_exactly(api: Api, pods: int) -> None:
    """Waits until that many pods have a verdict and every node's CPU is taken. Fails at once if one is overfilled."""

    def full() -> bool:
        live = api.items("/api/v1/pods")
        free = free_cpu(api.items("/api/v1/nodes"), live)
        assert min(free.values()) >= 0, f"a node is overfilled: {free}"
        return not any(free.values()) and sum(bool(condition_of(pod)) for pod in live) == pods

    def unbound() -> dict[str, object]:
        live = api.items("/api/v1/pods")
        return {pod["metadata"]["name"]: condition_of(pod) for pod in live if "nodeName" not in pod["spec"]}

    assert until(full, 2 * PATIENCE, 0.1), f"room is left over, or a pod has no verdict: {unbound()}"
