"""The quantities of devices: what a share takes of a capacity, and a partition of a counter."""

from fractions import Fraction
from math import ceil

from controlplane import Object

SUFFIXES = {"": 1, "m": Fraction(1, 1000), "k": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}


def amount_of(quantity: str) -> Fraction:
    digits = quantity.rstrip("mkKMGi")
    return Fraction(digits) * Fraction(str(SUFFIXES[quantity[len(digits) :]]))


def _taken(capacity: Object, requested: str | None) -> Fraction | None:
    policy = capacity.get("requestPolicy", {})
    if requested is None:
        return amount_of(policy.get("default", capacity["value"]))
    amount = amount_of(requested)
    if "validValues" in policy:
        return min((each for each in map(amount_of, policy["validValues"]) if each >= amount), default=None)
    if "validRange" not in policy:
        return amount
    limits = {key: amount_of(value) for key, value in policy["validRange"].items()}
    amount = max(amount, limits["min"])
    if "step" in limits:
        amount = limits["min"] + limits["step"] * ceil((amount - limits["min"]) / limits["step"])
    return amount if amount <= limits.get("max", amount) else None


def share_of(device: Object, ask: Object) -> dict[str, Fraction] | None:
    """What the request takes of each of the device's capacities, or None if even an idle device cannot give that."""
    capacities, requested = device.get("capacity", {}), ask.get("capacity", {}).get("requests", {})
    share = {}
    for name, capacity in capacities.items():
        taken = _taken(capacity, requested.get(name))
        if taken is None or taken > amount_of(capacity["value"]):
            return None
        share[name] = taken
    return share if requested.keys() <= capacities.keys() else None
