"""What all generations have: a namespace and nodes that no other uses, so that each can be judged alone."""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator

from controlplane import Api, Object, condition_of
from harness import objects
from harness.audit import free_cpu


class Pool(ABC):
    def __init__(self, api: Api, number: int, dice: random.Random) -> None:
        self._api = api
        self._dice = dice
        self.name = f"g{number}-{dice.getrandbits(96):024x}"
        self._pool = {f"example.test/{self.name}": self.name}
        self._nodes: list[Object] = []
        self._others: list[Object] = []  # To be deleted with it.

    @abstractmethod
    def arrivals(self) -> Iterator[None]:
        """Makes one change for each step."""

    @abstractmethod
    def survey(self) -> Counter[str]:
        """Counts the pods that are "bound", "refused" or "owed" a node or a verdict. Fails if a rule is broken."""

    def _pods(self) -> list[Object]:
        listed = self._api.items(f"/api/v1/namespaces/{self.name}/pods")
        return [{**pod, "apiVersion": "v1", "kind": "Pod"} for pod in listed]

    def _free_cpu(self, pods: list[Object]) -> dict[str, int]:
        """Fails if a node is overfilled, or a pod is on a node of another generation."""
        free = free_cpu(self._nodes, pods)
        if min(free.values()) < 0:
            raise AssertionError(f"a node is overfilled; free millicores: {free}")
        for pod in pods:
            if (host := pod["spec"].get("nodeName")) and host not in free:
                raise AssertionError(f"{objects.name_of(pod)} was bound outside its pool, to {host}")
        return free

    def describe(self) -> str:
        """A line for each pod, with its node or its condition."""
        return "\n".join(
            f"{objects.name_of(pod)}: {pod['spec'].get('nodeName') or condition_of(pod)}" for pod in self._pods()
        )

    def remove(self) -> None:
        for collection in ("pods", "events"):
            path = f"/api/v1/namespaces/{self.name}/{collection}"
            self._api.request("DELETE", path, {"gracePeriodSeconds": 0})
        for obj in self._nodes + self._others:
            self._api.delete(obj)
        terminating = self._api.delete(objects.namespace(self.name)) or {}
        self._api.request("PUT", f"/api/v1/namespaces/{self.name}/finalize", {**terminating, "spec": {}})
