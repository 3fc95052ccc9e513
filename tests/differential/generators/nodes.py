"""Random nodes, and terms that select them."""

from controlplane import Object
from harness.objects import GPU, ZONE, expression, node, taint

from .dice import DISKS, IMAGES, ZONES, Dice

CPUS = ["2", "3920m", "8", "16"]
MEMORIES = ["4Gi", "15e9", "32Gi", "7901244Ki"]


def random_taints(dice: Dice) -> list[Object]:
    effects = ["NoSchedule", "PreferNoSchedule", "PreferNoSchedule", "NoExecute"]
    return [taint(key, dice.choice(effects), dice.choice("xy")) for key in ("t1", "t2") if dice.chance(0.2)]


def random_node(dice: Dice, name: str, with_images: bool = True) -> Object:
    labels = {"disk": dice.choice(DISKS), "gen": str(dice.randint(1, 9))}
    if dice.chance(0.9):
        labels[ZONE] = dice.choice(ZONES)
    extra = {GPU: "4"} if dice.chance(0.3) else {}
    made = node(name, dice.choice(CPUS), dice.choice(MEMORIES), labels, extra)
    made["spec"] = {"taints": random_taints(dice), "unschedulable": dice.chance(0.05)}
    made["status"]["images"] = [
        {"names": [image], "sizeBytes": (i + 1) * 400_000_000}
        for i, image in enumerate(IMAGES)
        if with_images and dice.chance(0.4)
    ]
    return made


def node_term(dice: Dice) -> Object:
    def requirement() -> Object:
        return dice.choice(
            [
                expression(ZONE, dice.choice(["In", "NotIn"]), *dice.sample(ZONES, 2)),
                expression(ZONE, dice.choice(["Exists", "Exists", "DoesNotExist"])),
                expression("gen", dice.choice(["Gt", "Lt"]), str(dice.randint(2, 8))),
            ]
        )

    return {"matchExpressions": dice.some(requirement, 2)}
