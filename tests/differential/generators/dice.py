"""The source of randomness, and the small vocabulary that makes random objects refer to each other."""

import random
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

APPS = ["a", "b", "c", "d"]
REVISIONS = ["1", "2"]
NAMESPACES = ["default", "team"]
ZONES = ["z0", "z1", "z2"]
DISKS = ["ssd", "hdd"]
IMAGES = [f"example.test/i{i}:1" for i in range(3)]


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, make: Callable[[], T], most: int) -> list[T]:
        return [make() for _ in range(self.randint(1, most))]

    def maybe(self, probability: float, **fields: Any) -> dict[str, Any]:
        """The fields or nothing, to be unpacked into an object."""
        return fields if self.chance(probability) else {}
