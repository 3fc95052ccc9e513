"""A running scheduler that can be asked for its verdict on a pod."""

import time
from dataclasses import replace

from controlplane import Object, condition_of, until
from harness.cluster import PATIENCE, Cluster
from harness.devices import generate_claims
from harness.objects import adopt, name_of, resource
from harness.scheduler import Schedulers

from .quiet import await_quiet
from .stage import install
from .verdict import Verdict, scores_in

# Each kind of object has its own watch, so a pod can overtake a change. A disagreement is put again with the long lag.
SHORT_LAG, LONG_LAG = 0.04, 0.5
POLL = 0.004
# In each scheduler's words: it has taken back a claim's devices, and will try the pod again.
DEALLOCATED = ("deallocation of ResourceClaim completed", "deallocating a ResourceClaim")
PODS = "/api/v1/namespaces/default/pods"


def _ephemeral_claims(pod: Object) -> list[Object]:
    namespace = pod["metadata"]["namespace"]
    templates = {v["name"]: v["ephemeral"] for v in pod["spec"].get("volumes", []) if "ephemeral" in v}
    return [
        resource("v1", "PersistentVolumeClaim", f"{name_of(pod)}-{name}", namespace, **source["volumeClaimTemplate"])
        for name, source in templates.items()
    ]


def _is_decided(live: Object) -> bool:
    condition = condition_of(live)
    is_retried = any(words in condition.get("message", "") for words in DEALLOCATED)
    return bool(condition) and condition.get("reason") != "SchedulingGated" and not is_retried


class Contestant:
    """`lag`, in its methods, is the least time that watches get to deliver what has just been written."""

    def __init__(self, cluster: Cluster, schedulers: Schedulers, profile: Object, *flags: str) -> None:
        self.cluster = cluster
        self.name = profile["schedulerName"]
        self.is_upstream = schedulers.upstream
        verbosity = "--vmodule=schedule_one=10" if schedulers.upstream else "-v=10"
        self.process = schedulers.start(verbosity, *flags, profiles=[profile])

    def ask(self, pod: Object, lag: float) -> Verdict:
        """The pod stays until withdraw()."""
        self._catch_up()
        offset = self.process.log.stat().st_size
        self._submit({**pod, "spec": {**pod["spec"], "schedulerName": self.name}}, lag)
        live = until(lambda: found if _is_decided(found := self.cluster.live(pod)) else None, 2 * PATIENCE, POLL)
        assert live, f"{self.name} gave no verdict on {name_of(pod)}:\n{self.process.output()[-4000:]}"
        if node := live["spec"].get("nodeName"):
            with self.process.log.open() as log:
                log.seek(offset)
                return Verdict(node, scores_in(log.read(), f"{pod['metadata']['namespace']}/{name_of(pod)}"))
        refusal = condition_of(live)
        nominated = live["status"].get("nominatedNodeName")
        return Verdict(reason=refusal["reason"], message=refusal["message"], nominated=nominated)

    def withdraw(self, pod: Object) -> None:
        for obj in [pod, *_ephemeral_claims(pod)]:
            self.cluster.api.delete(obj)

    def ask_among(self, residents: list[Object], pod: Object, lag: float) -> Verdict:
        """Lets the pod preempt, and leaves no pod behind."""
        install(self.cluster, residents)
        time.sleep(lag)
        verdict = self.ask(pod, lag)
        if verdict.nominated:
            leaving = {name_of(each) for each in residents if "deletionGracePeriodSeconds" in each["metadata"]}
            verdict = replace(verdict, victims=tuple(sorted(self._await_victims(lag) - leaving)))
        self.withdraw(pod)
        self.cluster.api.request("DELETE", PODS, {"gracePeriodSeconds": 0})
        return verdict

    def _catch_up(self, lag: float = 0) -> None:
        time.sleep(lag)
        await_quiet(self.cluster.plane, self.process)

    def _submit(self, pod: Object, lag: float) -> None:
        """Stands in for the controllers that make claims. A gate holds the pod while its ephemeral ones are made."""
        if not (claims := _ephemeral_claims(pod)):
            generate_claims(self.cluster, self.cluster.api.create(pod))
            return
        gated = self.cluster.api.create({**pod, "spec": {**pod["spec"], "schedulingGates": [{"name": "claims"}]}})
        self.cluster.add(*(adopt(claim, gated) for claim in claims))
        self._catch_up(lag)
        self.cluster.api.patch(pod, {"spec": {"schedulingGates": None}})

    def _await_victims(self, lag: float) -> set[str]:
        """Nothing announces the last eviction, so this waits until they stop."""
        victims = until(self.cluster.victims, 20 * lag, POLL) or []
        while True:
            self._catch_up(2 * lag)
            earlier, victims = victims, self.cluster.victims()
            if victims == earlier:
                return set(victims)
