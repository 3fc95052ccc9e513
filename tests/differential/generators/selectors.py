"""Random CEL selectors, each with its meaning in Python for the checker of allocations."""

from collections.abc import Callable
from typing import Any

from harness.allocations import Offer

from .devices import MEMORIES, MODELS, NUMA, VERSIONS
from .dice import Dice

Meaning = Callable[[Offer], bool]
Selector = tuple[str, Meaning]

# Each fails on any device.
FAILING = [
    'device.attributes["nowhere.example.test"].model == "l4"',
    'device.capacity[device.driver].bandwidth.isGreaterThan(quantity("1"))',
    "1 / (device.driver.size() - device.driver.size()) == 1",
]


def _value(offer: Offer, name: str) -> Any:
    return next(iter((offer.attribute(f"{offer.source['driver']}/{name}") or {}).values()), None)


def _on_attribute(dice: Dice, own: str) -> tuple[str, str, Callable[[Any], Any]]:
    """An attribute's name, an expression that fails without it, and what that asks of its value."""
    model, models, cores, version = dice.choice(MODELS), dice.sample(MODELS, 2), dice.randint(1, 3), dice.randrange(3)
    choices: list[tuple[str, str, Callable[[Any], Any]]] = [
        ("model", f'{own}.model != "{model}"', lambda value: value != model),
        ("model", f'{own}["model"] in {models}', lambda value: value in models),
        ("model", f'{own}.model.matches("^[ah][0-9]+$")', lambda value: value != "l4"),
        ("model", f"{models}.exists(m, {own}.model.startsWith(m))", lambda value: value in models),
        ("cores", f"{own}.cores > {cores}", lambda value: value > cores),
        ("cores", f"cel.bind(a, {own}, a.cores % 2 == 0)", lambda value: value % 2 == 0),
        ("ecc", f"{own}.ecc", bool),
        (
            "firmware",
            f'{own}.firmware.isGreaterThan(semver("{VERSIONS[version]}"))',
            lambda value: VERSIONS.index(value) > version,
        ),
        ("firmware", f"{own}.firmware.major() == 1", lambda value: value.startswith("1.")),
    ]
    return dice.choice(choices)


def _simple(dice: Dice, driver: str | None, is_guarded: bool) -> Selector:
    domain = f'"{driver}"' if driver else "device.driver"
    if dice.chance(0.15):
        least = dice.randrange(1, len(MEMORIES))
        text = f'device.capacity[{domain}].memory.compareTo(quantity("{MEMORIES[least]}")) >= 0'
        return text, lambda offer: offer.capacity(f"{offer.source['driver']}/memory") in MEMORIES[least:]
    if dice.chance(0.1):
        text = 'device.attributes["{}"].?{}.orValue(1) == 0'.format(*NUMA.split("/"))
        return text, lambda offer: offer.attribute(NUMA) == {"int": 0}
    own = f"device.attributes[{domain}]"
    name, text, holds = _on_attribute(dice, own)
    if is_guarded:
        text = dice.choice([f"has({own}.{name}) && {text}", f'{text} && "{name}" in {own}'])
    return text, lambda offer: _value(offer, name) is not None and holds(_value(offer, name))


def random_selector(dice: Dice, driver: str | None, is_guarded: bool) -> Selector:
    """For the devices of `driver`, or of any. Unless it is guarded, it may fail on one that lacks an attribute."""
    text, meaning = _simple(dice, driver, is_guarded)
    if dice.chance(0.75):
        return text, meaning
    other_text, other = _simple(dice, driver, is_guarded)
    if dice.chance(0.7):
        return f"({text}) || ({other_text})", lambda offer: meaning(offer) or other(offer)
    return f"({text}) && !({other_text})", lambda offer: meaning(offer) and not other(offer)


def of_driver(driver: str) -> Selector:
    return f'device.driver == "{driver}"', lambda offer: bool(offer.source["driver"] == driver)
