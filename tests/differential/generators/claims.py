"""One random cluster with devices, and the pods with claims that arrive in it."""

from dataclasses import dataclass, field

from controlplane import Object
from harness import devices
from harness.allocations import asks_of, is_named
from harness.devices import ADMIN_LABELS, ALL, DRIVER
from harness.objects import name_of, namespace, pod

from .devices import FPGA, NIC, NUMA, random_class, random_slices
from .dice import Dice
from .nodes import random_node
from .pods import random_pod, requests
from .selectors import FAILING, Meaning, Selector, of_driver, random_selector

NAMESPACE = "devices"
DRIVERS = {"gpu": DRIVER, "choice-gpu": DRIVER, "nic": NIC, "fpga": FPGA}  # By class.
CLASS_WEIGHTS = {"gpu": 45.0, "choice-gpu": 15, "nic": 12, "fpga": 14, "any": 12, "failing": 0.5, "absent": 1}
MATCHED = [NUMA, NUMA, NUMA, "model", "model", "ecc", "firmware", "cores"]


@dataclass(frozen=True)
class Arrival:
    pod: Object
    claims: list[Object] = field(default_factory=list)  # Its own, to be created first.
    allocated_claim: Object | None = None  # Another, to be given a free GPU beforehand.


class DeviceWorld:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.dice = dice = Dice(f"devices {seed}")
        self.meanings: dict[str, Meaning] = dict.fromkeys(FAILING, lambda _: False)
        nodes = [random_node(dice, f"n{i}") for i in range(dice.randint(4, 16) if seed % 4 else dice.randint(65, 80))]
        self.namespace = namespace(NAMESPACE, ADMIN_LABELS)
        self.shared = [self._claim(f"shared{i}", 2) for i in range(4)]
        self.templates = [self._claim(f"template{i}", 2, is_template=True) for i in range(6)]
        classes = [self.new_class(name, dice) for name in CLASS_WEIGHTS if name != "absent"]
        slices = random_slices(dice, list(map(name_of, nodes)))
        self.objects = nodes + slices + classes + self.shared + self.templates
        self._arrived = 0

    def _learn(self, selector: Selector) -> str:
        text, self.meanings[selector[0]] = selector
        return text

    def new_class(self, name: str, dice: Dice) -> Object:
        selectors = [self._learn(of_driver(DRIVERS[name]))] if name in DRIVERS else []
        if name == "choice-gpu":
            selectors.append(self._learn(random_selector(dice, DRIVER, is_guarded=False)))
        if name == "failing":
            selectors = [self._learn(of_driver(DRIVER)), dice.choice(FAILING)]
        return random_class(dice, name, *selectors)

    def _selectors(self, of: str) -> list[str]:
        dice = self.dice
        is_guarded = of == "any" or dice.chance(0.7 if of == "fpga" else 0.1)
        made = [
            self._learn(random_selector(dice, DRIVERS.get(of), is_guarded))
            for _ in range(dice.choice([0, 0, 1, 1, 1, 2]))
        ]
        return [*made, dice.choice(FAILING)] if dice.chance(0.008) else made

    def _request(self, name: str, most: int, only_class: str | None) -> Object:
        dice = self.dice

        def terms(may_take_all: bool = True) -> tuple[list[str], Object]:
            of = only_class or dice.choices(list(CLASS_WEIGHTS), list(CLASS_WEIGHTS.values()))[0]
            count = dice.choices(
                [1, dice.randint(1, most), ALL, 33], [45, 42, may_take_all * (40 if only_class else 12), 1]
            )[0]
            return self._selectors(of), {"of": of, "count": count}

        if dice.chance(0.3):
            # kube-scheduler miscounts a later alternative that asks for all, so Berth differs there on purpose.
            drawn = [terms(may_take_all=i == 0) for i in range(dice.randint(2, 3))]
            return devices.first_available(
                name, *(devices.alternative(f"a{i}", *texts, **rest) for i, (texts, rest) in enumerate(drawn))
            )
        texts, rest = terms()
        return devices.exactly(name, *texts, admin=dice.chance(0.12), **rest)

    def _claim(self, name: str, budget: int, is_template: bool = False) -> Object:
        """Its exact counts add up to `budget` at most, since kube-scheduler tries every permutation of devices."""
        dice = self.dice
        only_class = "fpga" if dice.chance(0.08) else None
        count = min(budget, dice.choice([1, 1, 1, 2, 2, 3]))
        wanted = [self._request(f"r{i}", budget // count, only_class) for i in range(count)]
        names = sorted({each for request in wanted for each in (request["name"], *asks_of(request))})

        def scope() -> list[str]:
            return dice.sample(names, dice.randint(0, min(2, len(names))))

        constraints = [devices.same(dice.choice(MATCHED), *scope()) for _ in range(dice.choice([0, 0, 0, 1, 1, 2]))]
        if only_class != "fpga":
            greedy = [key for each in wanted for key, ask in asks_of(each).items() if ask["allocationMode"] == "All"]
            constraints = [each for each in constraints if not any(is_named(key, each["requests"]) for key in greedy)]
        config = [devices.opaque({"entry": f"<\u00e9{i}>"}, scope()) for i in range(dice.choice([0, 0, 1, 3]))]
        make = devices.claim_template if is_template else devices.claim
        return make(name, *wanted, namespace=NAMESPACE, constraints=constraints, config=config)

    def next_arrival(self) -> Arrival:
        dice, name = self.dice, f"s{self.seed}-claimant{self._arrived}"
        self._arrived += 1
        made = random_pod(dice) if dice.chance(0.25) else pod(name, extra=requests(dice) if dice.chance(0.3) else {})
        made["metadata"].update(name=name, namespace=NAMESPACE)
        made["spec"]["tolerations"] = [{"key": key, "operator": "Exists"} for key in ("t1", "t2") if dice.chance(0.7)]
        kinds = dice.choices(["own", "template", "shared"], [6, 2, 1.5], k=dice.choice([1, 1, 1, 2, 2, 3]))
        own_claims = [self._claim(f"{name}-{i}", 4 // len(kinds)) for i in range(kinds.count("own"))]
        sources = own_claims + dice.sample(self.templates, kinds.count("template"))
        sources += dice.sample(self.shared, kinds.count("shared"))
        # With two claims that could be taken back, kube-scheduler would pick either.
        allocated = devices.claim(f"{name}-given", namespace=NAMESPACE) if dice.chance(0.12) else None
        sources += [allocated] if allocated else []
        dice.shuffle(sources)
        return Arrival(devices.using(made, *sources), own_claims, allocated)
