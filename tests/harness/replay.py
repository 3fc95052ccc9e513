"""Jobs that have a creation time and a run time, for berth simulate --replay."""

from datetime import UTC, datetime, timedelta
from typing import Any

from controlplane import Object

from .objects import VOLCANO_GROUP, node, pod, volcano_group
from .simulation import workload

GPU = "nvidia.com/gpu"
RUN_TIME = "berth/run-time"
MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
GPUS_PER_NODE = 8


def timed(obj: Object, created: float, run_time: float | None = None) -> Object:
    """Both are in seconds, the first from MONDAY. Returns `obj`."""
    obj["metadata"]["creationTimestamp"] = (MONDAY + timedelta(seconds=created)).strftime("%Y-%m-%dT%H:%M:%SZ")
    if run_time:
        obj["metadata"]["annotations"] = {**obj["metadata"].get("annotations", {}), RUN_TIME: f"{run_time:.0f}s"}
    return obj


def gpu_nodes(count: int) -> list[Object]:
    return [node(f"n{i}", "96", "1024Gi", extra={GPU: str(GPUS_PER_NODE)}) for i in range(count)]


def training_job(
    name: str, gpus: int, created: float, run_time: float | None, queue_name: str = "default", **pod_spec: Any
) -> list[Object]:
    """A Job and its PodGroup. It has one pod, or else one for each whole node."""
    each = min(gpus, GPUS_PER_NODE)
    template = pod(name, str(10 * each), f"{100 * each}Gi", extra={GPU: str(each)}, **pod_spec)
    job = workload("Job", name, template, parallelism=gpus // each, completions=gpus // each)
    job["spec"]["template"]["metadata"]["annotations"] = {VOLCANO_GROUP: name}
    return [timed(volcano_group(name, gpus // each, queue_name), created), timed(job, created, run_time)]
