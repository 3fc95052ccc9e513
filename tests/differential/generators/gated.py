"""A random cluster that also uses the device features that Kubernetes 1.34 keeps behind gates.

It leaves out what kube-scheduler 1.34 gets wrong. That forgets to refund counters when a taint or a constraint then
rejects the device, and miscounts those of shared devices. So each feature has a driver of its own, and only GPUs and
links are tainted or constrained. It also gives a shared device twice to one request, accepts equal values for
`distinctAttribute`, and gives each init container devices of its own.

It takes an allocatable of 0 to mean that a device plugin offers an extended resource, so no node has that. For a pod
with a claim of its own, it wants devices even where a device plugin does offer the resource. So device plugins offer
only one of the two, and such pods ask for the other.

With DRAConsumableCapacity on, it checks the capacity of a request's nth device against the nth of the slice, and
crashes if there is none. So only some clusters have shares. There each link has a slice to itself, and a request for
several devices can draw on only one slice.
"""

from controlplane import Object
from harness import devices
from harness.allocations import asks_of
from harness.devices import ALL, DRIVER, consumption, counter_set, device, resource_slice
from harness.gates import GATES_FLAG
from harness.objects import container, name_of, pod, taint

from .claims import NAMESPACE, Arrival, DeviceWorld
from .devices import FPGA, NIC, NUMA, random_class
from .dice import Dice
from .nodes import node_term
from .selectors import of_driver, random_selector

MIG, LINK, TPU = "mig.example.test", "link.example.test", "tpu.example.test"
GATED_DRIVERS = {"mig": MIG, "link": LINK, "tpu": TPU}  # By class.
EXTENDED = {"gpu": "example.test/accelerator", "mig": "example.test/partition"}  # By class.
TAINT_KEYS = ["example.test/hot", "example.test/worn"]
EFFECTS = ["NoSchedule", "NoExecute"]
PROFILES = {1: "5Gi", 2: "10Gi", 3: "20Gi", 4: "20Gi", 7: "40Gi"}  # The memory of a partition with that many slices.
POLICIES: list[Object | None] = [
    None,
    {"default": "2Gi"},
    {"default": "1Gi", "validValues": ["1Gi", "2Gi", "6Gi"]},
    {"default": "2Gi", "validRange": {"min": "2Gi"}},
    {"default": "1Gi", "validRange": {"min": "1Gi", "max": "7Gi", "step": "2Gi"}},
    {"default": "512Mi", "validRange": {"min": "512Mi", "step": "256Mi"}},
]


def has_shares(seed: int) -> bool:
    return seed % 3 == 0


def upstream_gates(seed: int) -> tuple[str, ...]:
    return (GATES_FLAG,) if has_shares(seed) else (GATES_FLAG, "--feature-gates=DRAConsumableCapacity=false")


def _taint(dice: Dice) -> Object:
    return taint(dice.choice(TAINT_KEYS), dice.choice(EFFECTS), dice.choice("xy"))


def _toleration(dice: Dice) -> Object:
    key, value = dice.choice(TAINT_KEYS), dice.choice("xy")
    match = dice.choice([{"operator": "Exists"}, {"key": key, "operator": "Exists"}, {"key": key, "value": value}])
    return {**match, **dice.maybe(0.4, effect=dice.choice(EFFECTS))}


def _taint_some(dice: Dice, source: Object) -> None:
    for each in source["spec"]["devices"]:
        each.update(dice.maybe(0.2, taints=dice.some(lambda: _taint(dice), 2)))


def _partitions(dice: Dice, host: str) -> Object:
    cards = [f"card{i}" for i in range(dice.randint(1, 2))]

    def partition(index: int) -> Object:
        size = dice.choice([1, 1, 2, 2, 3, 4, 7])
        uses = [consumption(dice.choice(cards), slices=str(size), memory=PROFILES[size])]
        return device(f"part{index}", {"size": size}, consumesCounters=uses)

    counters = [counter_set(each, slices="7", memory=dice.choice(["40Gi", "40G"])) for each in cards]
    offered = [partition(i) for i in range(dice.randint(3, 8))]
    return resource_slice(f"mig-{host}", offered, host, driver=MIG, sharedCounters=counters)


def _links(dice: Dice, name: str, on: str | Object) -> list[Object]:
    def link(index: int) -> Object:
        made = device(f"link{index}", {"size": dice.randint(1, 4), NUMA: dice.randint(0, 1)})
        made["capacity"] = {"bandwidth": {"value": dice.choice(["8Gi", "10Gi", "16Gi"])}}
        made["capacity"].update(dice.maybe(0.5, queues={"value": "4"}))
        if dice.chance(0.8):
            made["allowMultipleAllocations"] = True
            if policy := dice.choice(POLICIES):
                made["capacity"]["bandwidth"]["requestPolicy"] = policy
            if "queues" in made["capacity"] and dice.chance(0.8):
                made["capacity"]["queues"]["requestPolicy"] = {"default": "1"}
        return made

    count = dice.randint(1, 3)
    return [resource_slice(f"link-{name}-{i}", [link(i)], on, name, slices=count, driver=LINK) for i in range(count)]


def _boards(dice: Dice, hosts: list[str]) -> Object:
    """Devices that name their own nodes, and draw on counters that span nodes."""

    def board(index: int) -> Object:
        selector = {"nodeSelectorTerms": [node_term(dice)]}
        reaches: list[Object] = [{"nodeName": dice.choice(hosts)}, {"nodeSelector": selector}, {"allNodes": True}]
        size = dice.randint(1, 4)
        uses = dice.maybe(0.6, consumesCounters=[consumption(f"rack{index % 3}", power=str(size))])
        return device(f"board{index}", {"size": size}, **dice.choices(reaches, [6, 4, 0.5])[0], **uses)

    offered, counters = [board(i) for i in range(20)], [counter_set(f"rack{i}", power="6") for i in range(3)]
    return resource_slice("boards", offered, driver=TPU, perDeviceNodeSelection=True, sharedCounters=counters)


class GatedWorld(DeviceWorld):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        dice, nodes = self.dice, [each for each in self.objects if each["kind"] == "Node"]
        self.hosts = list(map(name_of, nodes))
        self.plugin_resource = dice.choice(list(EXTENDED.values()))
        for each in nodes:
            if dice.chance(0.3):
                each["status"]["allocatable"][self.plugin_resource] = dice.choice("124")
        if has_shares(seed):
            self.objects += [each for host in self.hosts if dice.chance(0.5) for each in _links(dice, host, host)]
            self.objects += _links(dice, "fabric", node_term(dice))
        for each in self.objects:
            if each["kind"] == "ResourceSlice":
                _taint_some(dice, each)
        self.objects += [_partitions(dice, host) for host in self.hosts if dice.chance(0.6)]
        self.objects += [_boards(dice, self.hosts), *(self.new_class(name, dice) for name in GATED_DRIVERS)]
        self.objects += [self.new_rule(f"rule{i}", dice) for i in range(2)]

    def new_class(self, name: str, dice: Dice) -> Object:
        if name in GATED_DRIVERS:
            made = random_class(dice, name, self._learn(of_driver(GATED_DRIVERS[name])))
        elif name == "any":
            ungated = [DRIVER, FPGA, NIC]
            selector = f"device.driver in {ungated}"
            made = random_class(dice, name, self._learn((selector, lambda offer: offer.source["driver"] in ungated)))
        else:
            made = super().new_class(name, dice)
        if name in EXTENDED:
            made["spec"]["extendedResourceName"] = EXTENDED[name]
        return made

    def new_rule(self, name: str, dice: Dice) -> Object:
        expression = self._learn(random_selector(dice, DRIVER, is_guarded=True))
        selectors: list[Object] = [
            {"driver": dice.choice([FPGA, NIC, LINK])},
            {"pool": dice.choice(self.hosts)},
            {"device": dice.choice(["d0-0", "d0-1", "link0"])},
            {"driver": DRIVER, "pool": dice.choice(self.hosts), "device": "d0-0"},
            {"deviceClassName": dice.choice(["fpga", "choice-gpu"])},
            {"driver": DRIVER, "selectors": [{"cel": {"expression": expression}}]},
        ]
        return devices.taint_rule(name, _taint(dice), **dice.choice(selectors))

    def _gated_ask(self, name: str, of: str, most: int, may_take_all: bool) -> Object:
        dice, least = self.dice, self.dice.randint(1, 4)
        selectors = []
        if dice.chance(0.5):
            text, wanted = f'device.attributes["{GATED_DRIVERS[of]}"].size >= {least}', f"{GATED_DRIVERS[of]}/size"
            selectors.append(
                self._learn((text, lambda offer: int((offer.attribute(wanted) or {"int": 0})["int"]) >= least))
            )
        if of != "link":
            count = ALL if may_take_all and dice.chance(0.12) else dice.randint(1, most)
            return devices.alternative(name, *selectors, count=count, of=of)
        if dice.chance(0.2):
            text = "device.allowMultipleAllocations"
            selectors.append(self._learn((text, lambda offer: "allowMultipleAllocations" in offer.device)))
        amounts = dice.maybe(0.8, bandwidth=dice.choice(["100Mi", "1Gi", "1500M", "3Gi", "5Gi", "8Gi", "12Gi"]))
        amounts.update(dice.maybe(0.25, queues=dice.choice("125")))
        capacity: Object = {"capacity": {"requests": amounts}} if amounts else {}
        return devices.alternative(name, *selectors, of=of, **capacity)

    def _gated_request(self, name: str, of: str, most: int) -> Object:
        if self.dice.chance(0.25):
            return devices.first_available(name, *(self._gated_ask(f"a{i}", of, most, i == 0) for i in range(2)))
        ask = self._gated_ask(name, of, most, may_take_all=True)
        return {"name": ask.pop("name"), "exactly": ask}

    def _claim(self, name: str, budget: int, is_template: bool = False) -> Object:
        dice = self.dice
        if not has_shares(self.seed) and dice.chance(0.5):
            made = super()._claim(name, budget, is_template)
        else:
            of = dice.choices(["mig", "tpu", "link"], [2, 1, 9 * has_shares(self.seed)])[0]
            count = min(budget, dice.choice([1, 1, 2, 3]))
            wanted = [self._gated_request(f"r{i}", of, min(3, budget // count)) for i in range(count)]
            constraints = [devices.same(NUMA)] if of == "link" and dice.chance(0.2) else []
            make = devices.claim_template if is_template else devices.claim
            made = make(name, *wanted, namespace=NAMESPACE, constraints=constraints)
        for request in (made["spec"]["spec"] if is_template else made["spec"])["devices"]["requests"]:
            for ask in asks_of(request).values():
                ask.update(dice.maybe(0.5, tolerations=dice.some(lambda: _toleration(dice), 2)))
        return made

    def next_arrival(self) -> Arrival:
        arrival, dice = super().next_arrival(), self.dice
        if dice.chance(0.75):
            return arrival
        name, extended = name_of(arrival.pod), dice.choice(list(EXTENDED.values()))

        def user(title: str) -> Object:
            amount = "1" if has_shares(self.seed) else dice.choice("112")
            return container(title, {**dice.maybe(0.5, cpu="100m"), extended: amount})

        helpers = dice.sample([container("idle"), user("second")], dice.randint(0, 1))
        sidecars = dice.maybe(0.2, initContainers=[{**user("sidecar"), "restartPolicy": "Always"}])
        made = pod(name, namespace=NAMESPACE, containers=[*helpers, user("app")], **sidecars)
        own = [self._claim(f"{name}-0", 1)] if extended != self.plugin_resource and dice.chance(0.5) else []
        return Arrival(devices.using(made, *own), own)
