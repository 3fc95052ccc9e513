"""How `tests/run --kind` and `--cluster` fail. Scripts that note their arguments stand in for kind and Docker."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.berth_only

ROOT = Path(__file__).resolve().parents[2]
BASICS = ("bash", "dirname", "mktemp", "python3", "realpath", "rm", "sed")


def run(*args, **environment):
    command = [ROOT / "tests/run", *args]
    return subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=False)


def run_kind(folder, programs, failing="nothing", version="0.31.0", **environment):
    """Returns the result and the calls. Those that start with `failing` fail."""
    calls = folder / "calls"
    calls.touch()
    for name in BASICS:
        (folder / name).symlink_to(shutil.which(name))
    for name in programs:
        script = f"""#!/usr/bin/env bash
            [[ "{name} $*" != "kind version" ]] || {{ echo "kind v{version} go1.25.5 linux/amd64" && exit; }}
            echo "{name} $* $KUBECONFIG" >>"{calls}"
            [[ "{name} $*" != "{failing}"* ]]
        """
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    result = run("--kind", PATH=str(folder), KUBECONFIG="mine", **environment)
    return result, [line.split() for line in calls.read_text().splitlines()]


@pytest.mark.parametrize(
    ("programs", "needs"),
    [((), ["kind 0.31", "kubectl", "Docker"]), (("kind", "kubectl", "docker"), ["a Docker engine"])],
)
def test_the_kind_wrapper_says_what_is_missing(tmp_path, programs, needs):
    result, _ = run_kind(tmp_path, programs, failing="docker info")
    assert result.returncode == 2
    assert result.stderr.count("--kind needs") == len(needs)
    assert all(f"needs {what}" in result.stderr for what in needs)


@pytest.mark.parametrize("failing", ["kind create", "kubectl rollout"])
def test_a_failed_kind_run_saves_logs_and_deletes_its_own_cluster(tmp_path, failing):
    result, calls = run_kind(tmp_path, ("kind", "kubectl", "docker"), failing)
    assert result.returncode == 1
    assert [call[:2] for call in calls[-3:]] == [failing.split(), ["kind", "export"], ["kind", "delete"]]
    assert "manifests/kind-cluster.yaml" in calls[2]
    assert len({call[call.index("--name") + 1] for call in calls if call[0] == "kind"}) == 1
    (kubeconfig,) = {call[-1] for call in calls if call[0] != "docker"}
    assert kubeconfig != "mine"
    assert not Path(kubeconfig).parent.exists()


@pytest.mark.parametrize(("version", "status"), [("0.9.0", 2), ("0.30.0", 2), ("?", 2), ("0.100.0", 1), ("1.0.0", 1)])
def test_an_old_kind_is_refused(tmp_path, version, status):
    result, _ = run_kind(tmp_path, ("kind", "kubectl", "docker"), "kind create", version)
    assert result.returncode == status
    assert (f'says "kind v{version} ' in result.stderr) == (status == 2)


def test_the_definitions_are_applied_before_berth(tmp_path):
    _, calls = run_kind(tmp_path, ("kind", "kubectl", "docker"), "kubectl rollout")
    applied = [word for call in calls if call[:2] == ["kubectl", "apply"] for word in call if word.endswith(".yaml")]
    assert applied == ["deploy/crds.yaml", "deploy/volcano-crds.yaml", "deploy/berth.yaml"]


def test_a_kind_run_that_times_out_saves_logs(tmp_path):
    run_kind(tmp_path, ("kind", "kubectl", "docker"), "docker info")  # Only to make the scripts.
    (tmp_path / "docker").write_text("#!/bin/sh\n")
    # `timeout` passes on the signal that it sends itself when the time is up.
    (tmp_path / "kubectl").write_text(f'#!/bin/sh\nkill -ALRM "$TIMER"\nexec {shutil.which("sleep")} 60\n')
    command = ["/bin/sh", "-c", f'TIMER=$$ exec {shutil.which("timeout")} 60 "$0" --kind', ROOT / "tests/run"]
    assert subprocess.run(command, env={**os.environ, "PATH": str(tmp_path)}, check=False).returncode == 124
    calls = [line.split()[:2] for line in (tmp_path / "calls").read_text().splitlines()]
    assert calls[-2:] == [["kind", "export"], ["kind", "delete"]]


def test_kind_gets_the_image_of_the_release_to_upgrade_from(tmp_path):
    previous = tmp_path / "previous"
    (previous / "deploy").mkdir(parents=True)
    (previous / "deploy/berth.yaml").write_text('  image: "berth:old"\n')
    _, calls = run_kind(tmp_path, ("kind", "kubectl", "docker"), "kind load", BERTH_E2E_PREVIOUS=str(previous))
    assert calls[2][:5] == ["docker", "build", "--tag", "berth:old", str(previous)]
    assert "berth:old" in calls[4]


def test_kind_can_be_given_another_node_image(tmp_path):
    _, calls = run_kind(tmp_path, ("kind", "kubectl", "docker"), "kind create", BERTH_KIND_IMAGE="node:v1.37.0")
    assert "--image=node:v1.37.0" in calls[2]


def test_the_suite_falls_back_on_no_other_kubeconfig(plane, tmp_path):
    empty = tmp_path / "empty"
    assert f"{empty} is not one" in run("--cluster", empty, KUBECONFIG=str(plane.kubeconfig)).stderr
    empty.touch()
    result = run("--cluster", empty, KUBECONFIG=str(plane.kubeconfig))
    assert result.returncode == 2
    assert f"{empty} names no cluster" in result.stdout + result.stderr


def test_the_suite_connects_by_certificate_and_finds_berth_missing(cluster):
    pair = cluster.plane.client_ca.issue_client("operator", ["system:masters"])
    user = {"client-certificate": str(pair.certificate), "client-key": str(pair.key)}
    result = run("--cluster", cluster.plane.write_kubeconfig(user), BERTH_E2E_NAMESPACE="elsewhere")
    assert result.returncode == 2
    assert "no Berth pod is ready in elsewhere" in result.stdout + result.stderr


def test_a_checkout_without_the_previous_release_is_told_how_to_get_it(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / "tests/e2e").mkdir(parents=True)
    script = shutil.copy(ROOT / "tests/e2e/previous-release", tmp_path / "tests/e2e")
    result = subprocess.run([script], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "this checkout lacks that commit. Use a full clone, or run 'git fetch --unshallow'." in result.stderr
