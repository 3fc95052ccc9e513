"""What each case puts on the server, and what it measures."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

from controlplane import Object

from . import workloads
from .trials import Figures, Trial
from .workloads import Scale, Workload


@dataclass(frozen=True)
class Case:
    measure: Callable[[Trial], Figures]
    objects: Callable[[], Iterable[Object]] | None = None
    on_common_nodes: bool = True
    limit_pods: int = 0  # If a client that only posts Bindings competes too: how many.
    has_binder: bool = False  # A client that only watches and binds competes too.
    has_upstream: bool = True
    needs_volcano: bool = False  # The definitions of its PodGroup and Queue.
    gate: str | None = None  # A feature gate that the server and kube-scheduler need.

    @property
    def flags(self) -> list[str]:
        return [f"--feature-gates={self.gate}=true"] if self.gate else []


def cases(scale: Scale) -> dict[str, Case]:
    fifth, tenth = scale.pods // 5, scale.pods // 10
    full, preemptors = scale.nodes // 5, scale.nodes // 10
    gpu_nodes = 2 * max(1, scale.nodes // 20)  # As many of each model.
    claimants = gpu_nodes * workloads.GPUS_PER_NODE // 2  # However they are placed, the last still finds its model.

    def backlog(workload: Workload) -> Case:
        return Case(
            lambda trial: trial.backlog(scale.pods), lambda: map(workload, range(scale.pods)), limit_pods=scale.pods
        )

    def residents() -> Iterable[Object]:
        running = (workloads.foreign(i, f"n{i % scale.nodes}") for i in range(5 * scale.pods))
        return chain(running, map(workloads.uniform, range(fifth)))

    def storm() -> Iterable[Object]:
        return chain(workloads.full_nodes(full), map(workloads.preemptor, range(preemptors)))

    def gang() -> Iterable[Object]:
        return (workloads.gang_member(i, tenth) for i in range(tenth))

    def devices() -> Iterable[Object]:
        return chain(workloads.gpu_nodes(gpu_nodes), workloads.claimants(claimants))

    def extended() -> Iterable[Object]:
        machines = workloads.gpu_nodes(gpu_nodes, extendedResourceName=workloads.ACCELERATOR)
        return chain(machines, map(workloads.accelerated, range(claimants)))

    def partitions() -> Iterable[Object]:
        return chain(workloads.partitioned_nodes(gpu_nodes), workloads.partition_claimants(claimants))

    def with_devices(objects: Callable[[], Iterable[Object]], gate: str | None = None) -> Case:
        return Case(lambda trial: trial.claims(claimants), objects, on_common_nodes=False, gate=gate)

    return {
        "uniform": backlog(workloads.uniform),
        "distinct": backlog(workloads.distinct),
        "services": backlog(workloads.services),
        "residents": Case(lambda trial: trial.backlog(fifth), residents),
        "churn": Case(lambda trial: trial.churn(scale.nodes, fifth)),
        "latency": Case(lambda trial: trial.latency(tenth), has_binder=True),
        "lulls": Case(lambda trial: trial.lulls(max(1, scale.pods // 500)), has_binder=True, has_upstream=False),
        "storm": Case(lambda trial: trial.storm(preemptors), storm, on_common_nodes=False),
        "gang": Case(lambda trial: trial.backlog(tenth), gang, limit_pods=tenth, has_upstream=False),
        "queues": Case(
            lambda trial: trial.backlog(scale.pods),
            lambda: workloads.queued_gangs(scale.pods),
            limit_pods=scale.pods,
            has_upstream=False,
            needs_volcano=True,
        ),
        "devices": with_devices(devices),
        "extended": with_devices(extended, "DRAExtendedResource"),
        "partitions": with_devices(partitions, "DRAPartitionableDevices"),
    }
