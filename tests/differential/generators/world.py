"""One random cluster, and the pods that arrive in it."""

import copy

from controlplane import Object
from harness.objects import name_of, namespace

from .dice import Dice
from .nodes import random_node
from .owners import give_owner, random_owners
from .pods import random_pod
from .profiles import random_profile
from .storage import pod_volumes, random_storage


class World:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.dice = dice = Dice(seed)
        self.profile = random_profile(dice)
        # Every fourth cluster spans several words of Berth's node sets.
        size = dice.randint(4, 30) if seed % 4 else dice.randint(130, 300)
        nodes = [random_node(dice, f"n{i}") for i in range(size)]
        self.namespaces = [namespace("team", {"tier": "team"})]
        self.objects = nodes + random_owners(dice) + random_storage(dice, list(map(name_of, nodes)))
        self._arrivals: list[Object] = []

    def next_pod(self) -> Object:
        """Often a replica of a recent pod."""
        replica = self._arrivals and self.dice.chance(0.4)
        made = copy.deepcopy(self.dice.choice(self._arrivals[-8:])) if replica else self._new_pod()
        made["metadata"]["name"] = f"s{self.seed}-{len(self._arrivals)}"
        self._arrivals.append(made)
        return made

    def _new_pod(self) -> Object:
        made = random_pod(self.dice)
        if self.dice.chance(0.4):
            give_owner(self.dice, made)
        if self.dice.chance(0.4):
            made["spec"]["volumes"] = pod_volumes(self.dice)
        return made
