"""Puts generated objects on the API server."""

from concurrent.futures import ThreadPoolExecutor

from controlplane import Object
from harness.cluster import Cluster


def install(cluster: Cluster, objects: list[Object]) -> None:
    """Creates them in parallel, each with its status. One that has a deletion grace period is left terminating."""

    def create(obj: Object) -> None:
        cluster.add(obj)
        if "status" in obj and obj["kind"] != "Node":
            cluster.set_status(obj, **obj["status"])
        if (grace := obj["metadata"].get("deletionGracePeriodSeconds")) is not None:
            cluster.terminate(obj, grace)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, objects))
