"""Random pods: requests, ports, tolerations, node rules, affinity and spread."""

from collections.abc import Callable

from controlplane import Object
from harness.objects import GPU, HOST, PREFERRED, REQUIRED, ZONE, Strings, container, expression, pod

from .dice import APPS, DISKS, IMAGES, NAMESPACES, REVISIONS, Dice
from .nodes import node_term

TOLERATIONS = [
    {"operator": "Exists"},
    {"key": "t1", "operator": "Exists"},
    {"key": "t2", "value": "x"},
    {"key": "t2", "operator": "Exists", "effect": "PreferNoSchedule"},
]


def requests(dice: Dice) -> Strings:
    drawn = {
        "cpu": dice.choice([None, "0", "50m", "0.25", "700m", "1", "2500m"]),
        "memory": dice.choice([None, "64Mi", "500M", "1.5Gi", "3e9"]),
        "ephemeral-storage": "30Gi" if dice.chance(0.1) else None,
        GPU: "1" if dice.chance(0.08) else None,
    }
    return {name: amount for name, amount in drawn.items() if amount}


def host_port(dice: Dice) -> Object:
    address = dice.choice(["", "0.0.0.0", "127.0.0.1", "127.0.0.2"])
    return {"containerPort": 80, "hostPort": 80, "protocol": dice.choice(["TCP", "UDP"]), "hostIP": address}


def selector(dice: Dice) -> Object:
    """Never {}, which Berth reads differently on purpose."""
    if dice.chance(0.5):
        return {"matchLabels": {"app": dice.choice(APPS)}}
    return {"matchExpressions": [expression("app", dice.choice(["In", "In", "NotIn"]), *dice.sample(APPS, 2))]}


def pod_term(dice: Dice) -> Object:
    # No selector matches a namespace without labels, other than {}: Berth differs there on purpose, as
    # kube-scheduler takes it to match every namespace.
    in_team = [expression("tier", "In", "team")]
    in_another = [expression("tier", "Exists"), expression("tier", "NotIn", "team")]
    scopes: list[Object] = [
        {},
        {},
        {"namespaces": NAMESPACES},
        {"namespaceSelector": {}},
        {"namespaceSelector": {"matchExpressions": dice.choice([in_team, in_team, in_another])}},
    ]
    return {
        "labelSelector": selector(dice),
        "topologyKey": dice.choice([HOST, HOST, ZONE]),
        **dice.choice(scopes),
        **dice.maybe(0.1, **{dice.choice(["matchLabelKeys", "mismatchLabelKeys"]): ["rev"]}),
    }


def spread_rule(dice: Dice, key: str) -> Object:
    """A constraint without a selector, as a default one is."""
    hard = dice.chance(0.5)
    return {
        "maxSkew": dice.randint(1, 3),
        "topologyKey": key,
        "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
        "nodeTaintsPolicy": dice.choice(["Honor", "Ignore"]),
        "nodeAffinityPolicy": dice.choice(["Honor", "Ignore"]),
        **dice.maybe(0.2 * hard, minDomains=dice.randint(2, 5)),
    }


def spread_constraints(dice: Dice) -> list[Object]:
    return [
        {**spread_rule(dice, key), "labelSelector": selector(dice), **dice.maybe(0.2, matchLabelKeys=["rev"])}
        for key in dice.sample([ZONE, HOST], dice.randint(1, 2))
    ]


def affinity(dice: Dice) -> Object:
    def weighted(field: str, term: Callable[[Dice], Object]) -> list[Object]:
        return dice.some(lambda: {"weight": dice.randint(1, 100), field: term(dice)}, 3)

    def between_pods() -> Object:
        return {
            **dice.maybe(0.08, **{REQUIRED: dice.some(lambda: pod_term(dice), 2)}),
            **dice.maybe(0.2, **{PREFERRED: weighted("podAffinityTerm", pod_term)}),
        }

    to_nodes = {
        **dice.maybe(0.2, **{REQUIRED: {"nodeSelectorTerms": dice.some(lambda: node_term(dice), 2)}}),
        **dice.maybe(0.25, **{PREFERRED: weighted("preference", node_term)}),
    }
    kinds = {"nodeAffinity": to_nodes, "podAffinity": between_pods(), "podAntiAffinity": between_pods()}
    return {kind: terms for kind, terms in kinds.items() if terms}


def random_pod(dice: Dice) -> Object:
    """It has no name yet."""
    labels = {"app": dice.choice(APPS), "rev": dice.choice(REVISIONS)}
    made = pod("", labels=labels, namespace=dice.choice(NAMESPACES), affinity=affinity(dice))
    spec = made["spec"]
    spec["containers"] = [
        container(f"c{i}", requests(dice), image=dice.choice(IMAGES)) for i in range(dice.randint(1, 2))
    ]
    if dice.chance(0.25):
        spec["initContainers"] = [
            container(f"i{i}", requests(dice), **dice.maybe(0.5, restartPolicy="Always"))
            for i in range(dice.randint(1, 3))
        ]
    if dice.chance(0.15):
        spec["containers"][0]["ports"] = [host_port(dice)]
    if dice.chance(0.4):
        spec["tolerations"] = dice.some(lambda: dice.choice(TOLERATIONS), 2)
    if dice.chance(0.15):
        spec["nodeSelector"] = {"disk": dice.choice(DISKS)}
    if dice.chance(0.3):
        spec["topologySpreadConstraints"] = spread_constraints(dice)
    return made
