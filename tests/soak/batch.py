"""A generation of gangs, which ask for more than their nodes have and more than their Queue allows."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator

from controlplane import Api, Object, condition_of
from harness import objects
from harness.gangs import GANG_MINIMUM, GANG_NAME

from .pool import Pool

SIZE = 3  # Of every gang, so that none that fits has to give way to a hold. Each member takes one CPU.
QUEUE_CPU = 2 * SIZE
STYLES = ("queued", "queued", "queued", "queued", "grouped", "grouped", "labelled")


class Batch(Pool):
    def __init__(self, api: Api, number: int, dice: random.Random) -> None:
        super().__init__(api, number, dice)
        self._nodes = [objects.node(f"{self.name}-n{index}", labels=self._pool) for index in range(3)]

    def _create(self, obj: Object) -> None:
        self._others.append(self._api.create(obj))

    def _gang(self, style: str, name: str) -> list[Object]:
        """Creates its PodGroup, if it has one, and returns its members."""
        labels, annotations = {"gang": name}, {}
        if style == "queued":
            group = objects.volcano_group(name, SIZE, self.name)
            group["metadata"]["namespace"] = self.name
            self._create(group)
            annotations[objects.VOLCANO_GROUP] = name
        elif style == "grouped":
            self._create(objects.pod_group(name, SIZE, self.name))
            labels[objects.POD_GROUP] = name
        else:
            labels |= {GANG_NAME: name, GANG_MINIMUM: str(SIZE)}
        members = [
            objects.pod(f"{name}-{index}", "1", labels=labels, namespace=self.name, nodeSelector=self._pool)
            for index in range(SIZE)
        ]
        for member in members:
            member["metadata"]["annotations"] = annotations
        return members

    def arrivals(self) -> Iterator[None]:
        """The members come in any order, and then one gang goes."""
        for obj in [objects.namespace(self.name), *self._nodes]:
            self._api.create(obj)
        self._create(objects.volcano_queue(self.name, capability={"cpu": str(QUEUE_CPU)}))
        gangs = [self._gang(style, f"{style}{index}-{self.name}") for index, style in enumerate(STYLES)]
        for member in self._dice.sample([member for gang in gangs for member in gang], len(gangs) * SIZE):
            self._api.create(member)
            yield
        for member in self._dice.choice(gangs):
            self._api.delete(member)
            yield

    def survey(self) -> Counter[str]:
        """A gang that has started in part is owed the rest."""
        pods = self._pods()
        has_room = sum(self._free_cpu(pods).values()) >= SIZE * 1000
        gangs = defaultdict(list)
        for pod in pods:
            gangs[pod["metadata"]["labels"]["gang"]].append(pod)
        bound = Counter(pod["metadata"]["labels"]["gang"] for pod in pods if "nodeName" in pod["spec"])
        queued = sum(count for name, count in bound.items() if name.startswith("queued"))
        if queued > QUEUE_CPU:
            raise AssertionError(f"the Queue {self.name} uses {queued} CPUs of {QUEUE_CPU}")
        states: Counter[str] = Counter()
        for name, members in gangs.items():
            is_over = name.startswith("queued") and queued + SIZE > QUEUE_CPU
            reasons = {"Unschedulable": not has_room, "QuotaExceeded": is_over}
            is_told = all(reasons.get(condition_of(member).get("reason", "")) for member in members)
            states["bound"] += bound[name]
            states["owed" if bound[name] or not is_told else "refused"] += len(members) - bound[name]
        return states
