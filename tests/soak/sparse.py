"""A generation with a node to spare, for Consolidation. It stands in for the controller and the kubelets."""

import random
from collections import Counter
from collections.abc import Iterator

from controlplane import Api, Object
from harness import objects

from .pool import Pool

REPLICAS = 3
STEPS = 64
READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


class Sparse(Pool):
    def __init__(self, api: Api, number: int, dice: random.Random) -> None:
        super().__init__(api, number, dice)
        self._nodes = [objects.node(f"{self.name}-n{index}", labels=self._pool) for index in range(REPLICAS)]
        self._made = 0

    def _add_replica(self, **spec: str) -> None:
        pod = objects.pod(f"p{self._made}", "1", labels=self._pool, namespace=self.name, nodeSelector=self._pool)
        pod["spec"].update(spec)
        self._api.create(objects.adopt(pod, self._others[0]))
        self._made += 1

    def _reconcile(self) -> list[Object]:
        """Returns the pods as they were."""
        pods = self._pods()
        for pod in pods:
            if "deletionTimestamp" in pod["metadata"]:
                self._api.delete(pod)
                self._add_replica()
            elif "nodeName" in pod["spec"] and pod["status"]["phase"] != "Running":
                self._api.patch(pod, READY, subresource="status")
        return pods

    def arrivals(self) -> Iterator[None]:
        for obj in [objects.namespace(self.name), *self._nodes]:
            self._api.create(obj)
        self._others.append(self._api.create(objects.controller("ReplicaSet", self.name, self._pool, self.name)))
        for node in self._nodes:
            self._add_replica(nodeName=objects.name_of(node))
        for _ in range(STEPS):
            self._reconcile()
            yield

    def survey(self) -> Counter[str]:
        """The replicas are owed a move until they all run on one node."""
        pods = self._reconcile()
        self._free_cpu(pods)
        running = [pod for pod in pods if pod["status"]["phase"] == "Running"]
        hosts = [pod["spec"]["nodeName"] for pod in running if "deletionTimestamp" not in pod["metadata"]]
        is_done = len(hosts) == REPLICAS and len(set(hosts)) == 1
        return Counter({"bound" if is_done else "owed": REPLICAS, "moved": self._made - REPLICAS})
