"""Services and controllers, whose selectors give pods their default spread constraints."""

from controlplane import Object
from harness.objects import Strings, adopt, controller, service

from .dice import APPS, NAMESPACES, REVISIONS, Dice

KINDS = ["ReplicaSet", "StatefulSet", "ReplicationController"]


def _selected(dice: Dice, app: str) -> Strings:
    return {"app": app, **dice.maybe(0.3, rev=dice.choice(REVISIONS))}


def random_service(dice: Dice, name: str) -> Object:
    selector = dice.choice([_selected(dice, dice.choice(APPS)), {"rev": dice.choice(REVISIONS)}])
    return service(name, selector, dice.choice(NAMESPACES))


def random_owners(dice: Dice) -> list[Object]:
    """Controllers are named after their app. Some are left out, so that pods refer to owners that are gone."""
    controllers = [
        controller(kind, app, _selected(dice, app), namespace)
        for kind in KINDS
        for app in APPS
        for namespace in NAMESPACES
        if dice.chance(0.7)
    ]
    return controllers + [random_service(dice, f"s{i}") for i in range(dice.randint(0, 3))]


def give_owner(dice: Dice, pod: Object) -> None:
    owner = controller(dice.choice(KINDS), pod["metadata"]["labels"]["app"], {})
    adopt(pod, owner)["metadata"]["ownerReferences"][0]["controller"] = dice.chance(0.9)
