"""`berth simulate --replay`."""

import json
import re
from pathlib import Path

import pytest

from benchmark import week
from harness.gangs import gang, members, nodes, team
from harness.objects import pod, pod_group, priority_class, profile, volcano_queue
from harness.replay import GPU, RUN_TIME, gpu_nodes, timed, training_job
from harness.simulation import workload

pytestmark = pytest.mark.berth_only

ROOT = Path(__file__).resolve().parents[2]
HOUR = 3600


def replay(simulator, objects, *flags):
    result = simulator.run(objects, "--replay", "-o", "json", *flags)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert (result.returncode, result.stderr) == (report["unplacedPods"] > 0, "")
    return report


def times(report):
    return {job["name"]: (job["started"], job["ended"]) for job in report["jobs"]}


def config(simulator, **args):
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return f"--config={simulator.write([{**head, 'profiles': [profile(args={'Coscheduling': args})]}], 'config.yaml')}"


def test_jobs_wait_for_each_other_and_use_is_measured(simulator):
    jobs = [*training_job("a", 16, 0, 100), *training_job("b", 8, 40, 100), *training_job("c", 4, 300, 100)]
    report = replay(simulator, [*gpu_nodes(2), *jobs])
    assert times(report) == {"a": (0, 100), "b": (100, 200), "c": (300, 400)}
    assert (report["start"], report["duration"], report["interval"]) == ("2026-01-05T00:00:00Z", 400, 5)
    assert report["resources"] == {GPU: {"capacity": 16, "use": 0.4375, "useWhileBacklogged": 1}}
    assert [(size["sizeUpTo"], size["longest"]) for size in report["waits"]] == [(4, 0), (8, 60), (16, 0)]
    assert [each["used"] for each in report["cluster"]["intervals"]] == [16] * 20 + [8] * 20 + [0] * 20 + [4] * 20


def test_a_pod_without_a_run_time_never_ends_and_the_replay_does(simulator):
    report = replay(simulator, [*nodes(1), pod("server", "4"), timed(pod("late", "1"), 0, 10), *gang("g", 2)])
    assert times(report) == {"server": (0, None), "late": (None, None), "g": (None, None)}
    assert (report["resource"], report["endlessPods"], report["neverStarted"]) == ("cpu", 1, 2)
    assert "Insufficient cpu" in report["jobs"][1]["message"]


def test_centuries_between_jobs_cost_nothing(simulator):
    later = timed(pod("later", "1"), 500 * 365 * 24 * HOUR, 10)
    report = replay(simulator, [*nodes(2), timed(pod("server", "3"), 0), *gang("g", 2), later])
    assert report["jobs"][-1]["ended"] == report["duration"]
    assert len(report["cluster"]["intervals"]) <= 288


def test_time_limits_end_pods_and_jobs(simulator):
    limited = timed(pod("limited", "4", activeDeadlineSeconds=50), 0, 100)
    cut = timed(workload("Job", "cut", pod("p", "4"), activeDeadlineSeconds=70), 10, 100)
    expired = timed(workload("Job", "expired", pod("p", "4"), activeDeadlineSeconds=10), 20, 100)
    report = replay(simulator, [*nodes(1), limited, cut, expired])
    assert times(report) == {"limited": (0, 50), "cut": (50, 80), "expired": (None, 30)}
    assert report["timedOutPods"] == 2
    assert report["jobs"][2]["message"].startswith("Its Job's deadline passed while it waited")


def test_a_job_runs_all_its_completions_and_a_template_outranks_its_workload(simulator):
    job = timed(workload("Job", "job", parallelism=2, completions=5), 0, 999)
    job["spec"]["template"]["metadata"]["annotations"] = {RUN_TIME: "1m"}
    deployment = timed(workload("Deployment", "web", replicas=2), 30, 10)
    assert times(replay(simulator, [*nodes(1), job, deployment])) == {"job": (0, 180), "web": (30, 40)}


def test_an_evicted_pod_starts_again_after_its_grace_period(simulator):
    pods = [timed(pod("low", "4"), 0, 100), timed(pod("high", "4", priorityClassName="high"), 20, 50)]
    report = replay(simulator, [*nodes(1), priority_class("high", 10), *pods])
    assert times(report) == {"low": (0, 200), "high": (50, 100)}
    assert (report["evictions"], report["lostToEvictions"]) == (1, 0.25)


def test_an_evicted_member_rejoins_those_that_have_succeeded(simulator):
    pods = [timed(each, 0, 100) for each in members("g", 2)]
    high = timed(pod("high", "4", priorityClassName="high"), 20, 500)
    report = replay(simulator, [*nodes(2), priority_class("high", 10), pod_group("g", 2), *pods, high])
    assert times(report)["g"] == (0, 200)


def test_a_running_pod_of_a_dump_has_only_the_rest_of_its_run_time(simulator):
    def running(name, started):
        made = timed(pod(name, "2", nodeName="n0"), started, 100)
        made["metadata"]["uid"] = name
        return {**made, "status": {"phase": "Running", "startTime": made["metadata"]["creationTimestamp"]}}

    report = replay(simulator, [*nodes(1), running("old", 0), running("new", 60), timed(pod("next", "2"), 30, 10)])
    assert times(report) == {"old": (-60, 40), "new": (0, 100), "next": (40, 50)}
    assert [(size["jobs"], size["longest"]) for size in report["waits"]] == [(1, 70)]


def test_a_policy_can_be_tried(simulator):
    stream = [each for i in range(20) for each in training_job(f"s{i}", 8, 300 * i, 590)]
    objects = [*gpu_nodes(2), *stream, *training_job("large", 16, 310, 100)]
    assert times(replay(simulator, objects))["large"][0] == 890
    stream = [each for i in range(20) for each in training_job(f"s{i}", 8, 300 * i, 610)]
    objects = [*gpu_nodes(2), *stream, *training_job("large", 16, 310, 100)]
    assert times(replay(simulator, objects, config(simulator, holdAfter="never")))["large"][0] > 6000


def test_backfill_uses_held_room_without_delaying_the_holder(simulator):
    objects = [
        *gpu_nodes(2),
        *training_job("first", 8, 0, HOUR, activeDeadlineSeconds=HOUR),
        *training_job("large", 16, 10, HOUR),
        *training_job("short", 8, 600, 600, activeDeadlineSeconds=900),
    ]
    for backfill, short in ((True, 600), (False, 2 * HOUR)):
        found = times(replay(simulator, objects, config(simulator, backfill=backfill)))
        assert (found["large"][0], found["short"][0]) == (HOUR, short)


def test_queues_and_quotas_have_a_history(simulator):
    jobs = [each for name in "ab" for i in range(8) for each in training_job(f"{name}{i}", 2, 0, 100, name)]
    objects = [*gpu_nodes(1), volcano_queue("a", weight=3), volcano_queue("b"), *jobs]
    first = {each["name"]: each["intervals"][0] for each in replay(simulator, objects)["quotas"]}
    assert first["a"] == {"share": 6, "used": 6, "waiting": 10, "backlogged": 1}
    assert first["b"] == {"share": 2, "used": 2, "waiting": 14, "backlogged": 1}
    pods = [timed(pod(f"p{i}", "2", namespace="t"), 0, 10) for i in range(2)]
    (quota,) = replay(simulator, [*nodes(1), *team("t", "2", "2"), *pods])["quotas"]
    assert (quota["kind"], quota["mean"]) == ("ElasticQuota", {"share": 2, "used": 2, "waiting": 1, "backlogged": 0.5})


def test_a_job_that_ends_does_not_wake_its_queues_whole_backlog(simulator):
    jobs = [each for i in range(100) for each in training_job(f"j{i}", 8, 0, 600, "q", activeDeadlineSeconds=900)]
    log = simulator.run([*gpu_nodes(1), volcano_queue("q"), *jobs], "--replay", "-v=1").stderr
    assert int(re.search(r"attempts=(\d+)", log)[1]) < 2000  # Waking them all would take over 5,000.


def test_the_reports_for_people(simulator):
    odd = volcano_queue("<b>")
    objects = [*gpu_nodes(1), odd, *training_job("a", 8, 0, HOUR, "<b>"), *training_job("huge", 16, 0, 10, "<b>")]
    text = simulator.run(objects, "--replay").stdout
    assert re.search(r"Use of 8 nvidia.com/gpu +100.0%", text)
    assert re.search(r"9 to 16 +0 of 1", text)
    assert "default/huge never started: " in text
    page = simulator.run(objects, "--replay", "-o", "html", "--compare", "default,gpu").stdout
    assert (page.count("<title>Cluster"), page.count("<title>Queue &#60;b&#62;"), "<b>" in page) == (2, 2, False)
    assert [run["strategy"] for run in replay(simulator, objects, "--compare", "default,gpu")["strategies"]] == [
        "default",
        "gpu",
    ]
    for form in ("text", "json", "html"):
        assert simulator.run(nodes(1), "--replay", "-o", form).returncode == 0


@pytest.mark.parametrize("value", ["soon", "90", "-5m", "0s", "1d", "999999999h"])
def test_a_bad_run_time_is_refused_only_by_a_replay(simulator, value):
    text = f'apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  annotations:\n    {RUN_TIME}: "{value}"\n'
    text += "spec: {containers: [{name: c}]}\n"
    assert re.search(rf"input.yaml:6: .*{RUN_TIME}", simulator.refusal(text, "--replay"))
    assert simulator.run(text).returncode == 1


def test_endless_completions_and_fill_are_refused(simulator):
    assert "spec.completions: takes the pods past" in simulator.refusal(
        [workload("Job", "j", completions=10**9)], "--replay"
    )
    assert "not both" in simulator.refusal(nodes(1), "--replay", "--fill", "x")


def test_the_benchmark_runs_on_a_small_cluster(berth_binary, tmp_path):
    week.write_jobs(tmp_path, 1, 6 * HOUR, nodes=16)
    run = week.replay(berth_binary, tmp_path, 6 * HOUR, backfill=True)
    assert (run.report["unplacedPods"], run.report["timedOutPods"]) == (0, 0)
    assert 0.5 < run.use() <= 1
    assert "GPUs in use" in run.figures()


def test_the_example_of_the_docs(simulator):
    result = simulator.run([], "--replay", "-f", ROOT / "manifests/replay.yaml")
    assert (result.returncode, result.stdout in (ROOT / "docs/capacity/replay.md").read_text()) == (0, True)
