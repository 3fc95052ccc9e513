"""Random slices and classes.

kube-scheduler visits pools and slices in no fixed order, and fails on the first bad thing that it meets. So that its
verdict does not depend on chance, attributes that a selector may miss are on FPGAs, of which a node has one slice.
Likewise a constraint binds a request for all devices only in a claim for FPGAs: the first device that is busy refuses
the pod, and the first that breaks the constraint fails it.

No pool is incomplete or invalid. Berth skips those, as kube-scheduler does only from 1.35.
"""

from controlplane import Object
from harness.devices import DRIVER, Version, device, device_class, opaque, resource_slice

from .dice import Dice
from .nodes import node_term

NIC, FPGA = "nic.example.test", "fpga.example.test"
NUMA = "topology.example.test/numa"
MODELS = ["a100", "h100", "l4"]
VERSIONS = ["1.2.3", "1.10.0-rc.1", "1.10.0", "2.0.0"]  # Ascending.
MEMORIES = ["16G", "16Gi", "40Gi", "80Gi"]  # Ascending.


def _random_device(dice: Dice, name: str, driver: str, model: str) -> Object:
    def spelt(key: str) -> str:
        return f"{driver}/{key}" if dice.chance(0.3) else key

    own: Object = {
        "model": model if dice.chance(0.8) else dice.choice(MODELS),
        "cores": dice.randint(1, 4),
        "ecc": dice.chance(0.7),
        "firmware": Version(dice.choice(VERSIONS)),
    }
    attributes = {spelt(key): value for key, value in own.items() if driver != FPGA or dice.chance(0.85)}
    if dice.chance(0.9):
        attributes[NUMA] = dice.choice([0, 0, 0, 1, 1, "0", False])  # Only values of one type are equal.
    return device(name, attributes, {spelt("memory"): dice.choice(MEMORIES)})


def random_pool(dice: Dice, name: str, on: str | Object | None, driver: str = DRIVER) -> list[Object]:
    """Its slices. One may be left from an earlier generation."""
    model, generation = dice.choice(MODELS), dice.randint(1, 3)
    count = 1 if driver == FPGA else dice.randint(1, 2)

    def part(index: int, of_generation: int, declared: int) -> Object:
        devices = [_random_device(dice, f"d{index}-{i}", driver, model) for i in range(dice.choice([0, 1, 2, 3, 3, 4]))]
        title = f"{driver.partition('.')[0]}-{name}-{of_generation}-{index}"
        return resource_slice(title, devices, on, name, of_generation, declared, driver)

    stale = [part(0, generation - 1, dice.randint(1, 2))] if dice.chance(0.25) else []
    return [part(index, generation, count) for index in range(count)] + stale


def random_slices(dice: Dice, nodes: list[str]) -> list[Object]:
    pools = [
        random_pool(dice, name, name, driver)
        for name in nodes
        for driver, share in ((DRIVER, 0.8), (FPGA, 0.4))
        if dice.chance(share)
    ]
    pools += [random_pool(dice, "fabric", node_term(dice)), random_pool(dice, "everywhere", None, NIC)]
    pools += [random_pool(dice, f"rack{i}", node_term(dice), NIC) for i in range(2)]
    return [each for pool in pools for each in pool]


def random_class(dice: Dice, name: str, *selectors: str) -> Object:
    config = [opaque({"class": name, "entry": [i, None, {"x": 1.5}]}) for i in range(dice.randint(0, 2))]
    return device_class(name, *selectors, config=config)
