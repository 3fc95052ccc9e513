"""deploy/release/publish, against a real registry on the loopback address."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from controlplane import find_helm
from harness.cluster import eventually

ROOT = Path(__file__).resolve().parents[2]
REGISTRY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "berth/registry/usr/bin/docker-registry")
USER, PASSWORD, BCRYPT = "publisher", "secret", "$2b$04$WB1IeDMi4mQ6zowUXxVHUewzUtDJKDasxvbpWSGM5vYJbRdPSR2QC"


@pytest.fixture
def registry(tmp_path):
    """Its address. What is pushed appears in tmp_path/stored."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    users, config, log = tmp_path / "users", tmp_path / "registry.yaml", tmp_path / "registry.log"
    users.write_text(f"{USER}:{BCRYPT}\n")
    settings = {
        "version": "0.1",
        "http": {"addr": address},
        "storage": {"filesystem": {"rootdirectory": str(tmp_path / "stored")}},
        "auth": {"htpasswd": {"realm": "test", "path": str(users)}},
    }
    config.write_text(json.dumps(settings))
    with log.open("w") as out, subprocess.Popen([REGISTRY, "serve", config], stdout=out, stderr=out) as server:
        try:
            eventually(lambda: "listening on" in log.read_text(), "the registry")
            yield address
        finally:
            server.kill()


def publish(folder, registry, password=PASSWORD):
    command = [ROOT / "deploy/release/publish", "--plain-http", folder, f"{registry}/Owner"]
    environment = {**os.environ, "REGISTRY_USER": USER, "REGISTRY_PASSWORD": password}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_what_was_built_can_be_pulled(artifacts, version, registry, tmp_path):
    for _ in range(2):  # A job that failed half way is run again.
        result = publish(artifacts, registry)
        assert result.returncode == 0, result.stderr

    inspect = ["skopeo", "inspect", "--raw", "--tls-verify=false", f"--creds={USER}:{PASSWORD}"]
    index = subprocess.check_output([*inspect, f"docker://{registry}/owner/berth:{version}"])
    assert index == subprocess.check_output([*inspect, f"oci-archive:{artifacts}/berth_{version}.oci.tar"])
    assert [each["platform"]["architecture"] for each in json.loads(index)["manifests"]] == ["amd64", "arm64"]

    pull = [find_helm(), "pull", "--plain-http", "--username", USER, "--password", PASSWORD, "--version", version]
    subprocess.run([*pull, f"oci://{registry}/owner/charts/berth"], cwd=tmp_path, check=True)
    assert (tmp_path / f"berth-{version}.tgz").read_bytes() == (artifacts / f"berth-{version}.tgz").read_bytes()


@pytest.mark.parametrize(("password", "message"), [("", "set REGISTRY_USER"), ("wrong", "invalid username/password")])
def test_nothing_is_pushed_without_the_password(artifacts, registry, password, message, tmp_path):
    result = publish(artifacts, registry, password)
    assert result.returncode == 1
    assert message in result.stderr
    assert not (tmp_path / "stored").exists()


def test_nothing_is_pushed_if_a_file_has_changed(artifacts, registry, tmp_path):
    changed = shutil.copytree(artifacts, tmp_path / "changed")
    (changed / "krew.yaml").write_text("")
    result = publish(changed, registry)
    assert result.returncode == 1
    assert "krew.yaml: FAILED" in result.stdout
    assert not (tmp_path / "stored").exists()
