"""Random plugin arguments, which both schedulers are given."""

from controlplane import Object
from harness.objects import GPU, HOST, ZONE, profile

from .dice import Dice
from .pods import spread_rule

STRATEGIES: list[Object] = [
    {"type": "LeastAllocated"},
    {
        "type": "MostAllocated",
        "resources": [{"name": name, "weight": weight} for name, weight in [("cpu", 2), ("memory", 1), (GPU, 5)]],
    },
    {
        "type": "RequestedToCapacityRatio",
        "requestedToCapacityRatio": {
            "shape": [{"utilization": used, "score": score} for used, score in [(0, 1), (70, 10), (100, 3)]]
        },
    },
]


def random_profile(dice: Dice) -> Object:
    args: dict[str, Object] = {"NodeResourcesFit": {"scoringStrategy": dice.choice(STRATEGIES)}}
    if dice.chance(0.3):
        defaults = [spread_rule(dice, key) for key in dice.sample([ZONE, HOST], dice.randint(0, 2))]
        args["PodTopologySpread"] = {"defaultingType": "List", "defaultConstraints": defaults}
    if dice.chance(0.4):
        args["InterPodAffinity"] = {
            "hardPodAffinityWeight": dice.choice([0, 1, 50]),
            "ignorePreferredTermsOfExistingPods": dice.chance(0.4),
        }
    # With these two off, a decision leaves claims and volumes as they were for the other scheduler.
    plugins = {point: {"disabled": [{"name": "VolumeBinding"}]} for point in ("reserve", "preBind")}
    return profile(args=args, plugins=plugins, percentageOfNodesToScore=100)
