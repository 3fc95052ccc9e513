"""Generations of objects. Each has names, labels, selectors, resources and a namespace that no other has had."""

import random
from collections import Counter
from collections.abc import Iterator

from controlplane import Api, Object, condition_of
from harness import objects
from harness.audit import cpu_request

from .pool import Pool

NODES = 4
PODS = 48
APPS = 6


class Generation(Pool):
    """Its pods ask for more CPU than its nodes have."""

    def __init__(self, api: Api, number: int, dice: random.Random) -> None:
        super().__init__(api, number, dice)
        self._device = f"example.test/device-{self.name}"
        self._nodes = [self._node(f"{self.name}-n{index}") for index in range(NODES)]
        quota = {"cpu": "100", self._device: "999"}
        self._others = [
            objects.elastic_quota(self.name, quota, quota),
            objects.service(self.name, {"app": f"{self.name}-a0"}, self.name),
            objects.controller("ReplicaSet", self.name, {"app": f"{self.name}-a1"}, self.name),
        ]

    def _node(self, name: str) -> Object:
        labels = {**self._pool, objects.ZONE: f"zone-{name}"}
        taints = [objects.taint(self.name)]
        return objects.node(name, str(self._dice.choice((4, 6))), "64Gi", labels, {self._device: "999"}, taints=taints)

    def _pod(self, index: int) -> Object:
        name, app = f"{self.name}-p{index}", f"{self.name}-a{self._dice.randrange(APPS)}"
        spec: Object = {"nodeSelector": self._pool, "tolerations": [{"key": self.name, "operator": "Exists"}]}
        spec["containers"] = [
            objects.container(
                requests={"cpu": f"{self._dice.randrange(100, 900)}m", self._device: "1"}, image=f"example.test/{name}"
            )
        ]
        style = self._dice.randrange(4)
        if style == 0:
            spec["topologySpreadConstraints"] = [objects.spread(app, objects.ZONE, whenUnsatisfiable="ScheduleAnyway")]
        elif style == 1:
            preference = {"weight": 10, "podAffinityTerm": objects.term(app)}
            spec["affinity"] = {"podAntiAffinity": {objects.PREFERRED: [preference]}}
        return objects.pod(name, labels={"app": app, name: name}, namespace=self.name, **spec)

    def arrivals(self) -> Iterator[None]:
        """Some nodes come late, and some pods go early or are replaced."""
        api = self._api
        for obj in [objects.namespace(self.name, self._pool), *self._others, *self._nodes[: NODES // 2]]:
            api.create(obj)
        for index in range(PODS):
            created = api.create(self._pod(index))
            fate = self._dice.random()
            yield
            if fate < 0.1:
                api.delete(created)
            if fate < 0.05:
                api.create(self._pod(index))
            if fate > 0.9:
                api.patch(created, {"metadata": {"labels": {"app": f"{self.name}-moved{index}"}}})
            if index == PODS * 3 // 4:
                for late in self._nodes[NODES // 2 :]:
                    api.create(late)

    def survey(self) -> Counter[str]:
        pods = self._pods()
        free = self._free_cpu(pods)

        def state(pod: Object) -> str:
            if "nodeName" in pod["spec"]:
                return "bound"
            fits = cpu_request(pod) <= max(free.values())
            return "owed" if fits or condition_of(pod).get("reason") != "Unschedulable" else "refused"

        return Counter(map(state, pods))
