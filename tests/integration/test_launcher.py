"""The launcher: where it takes binaries from, and what it leaves behind."""

import hashlib
import io
import os
import signal
import subprocess
import sys
import tarfile
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import controlplane
from controlplane import DEFAULT_VERSION, ControlPlane, LaunchError, find_binary, find_helm
from controlplane.binaries import HELM_VERSION
from controlplane.releases import ETCD_VERSION, architecture
from harness.cluster import eventually

ETCD_RELEASE = f"etcd-v{ETCD_VERSION}-linux-{architecture()}"
ETCD_ARCHIVE = f"etcd/v{ETCD_VERSION}/{ETCD_RELEASE}.tar.gz"
KUBECTL = f"kubernetes/v{DEFAULT_VERSION}/bin/linux/{architecture()}/kubectl"


def script(says):
    return f"#!/bin/sh\necho {says}\n".encode()


def output_of(binary):
    return subprocess.check_output([binary], text=True).strip()


def write(path, data, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(mode)


def publish_archive(path, sums_name, member):
    packed, entry, program = io.BytesIO(), tarfile.TarInfo(member), script(Path(member).name)
    entry.size = len(program)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(program))
    write(path, packed.getvalue())
    sums = f"{'0' * 64}  other.zip\n{hashlib.sha256(packed.getvalue()).hexdigest()}  {path.name}\n"
    write(path.with_name(sums_name), sums.encode())


def publish_etcd(site, member=f"{ETCD_RELEASE}/etcd"):
    publish_archive(site / ETCD_ARCHIVE, "SHA256SUMS", member)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder behind a local server of releases, on a machine with no assets, no conda and an empty cache."""
    root = tmp_path / "site"
    write(root / KUBECTL, script("kubectl"))
    write(root / f"{KUBECTL}.sha256", hashlib.sha256(script("kubectl")).hexdigest().encode())
    publish_etcd(root)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("BERTH_KUBERNETES_URL", f"http://127.0.0.1:{server.server_port}/kubernetes")
        monkeypatch.setenv("BERTH_ETCD_URL", f"http://127.0.0.1:{server.server_port}/etcd")
        monkeypatch.setenv("BERTH_HELM_URL", f"http://127.0.0.1:{server.server_port}/helm")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
        monkeypatch.delenv("BERTH_KUBERNETES_VERSION", raising=False)
        yield root
        server.shutdown()


@pytest.mark.parametrize(("name", "file"), [("kubectl", KUBECTL), ("etcd", ETCD_ARCHIVE)])
def test_a_release_is_downloaded_once(site, name, file):
    assert output_of(find_binary(name)) == name
    (site / file).unlink()
    assert output_of(find_binary(name)) == name


@pytest.mark.parametrize(("name", "file"), [("kubectl", KUBECTL), ("etcd", ETCD_ARCHIVE)])
def test_a_corrupt_release_is_refused_and_not_kept(site, tmp_path, name, file):
    write(site / file, b"something else")
    with pytest.raises(LaunchError, match="has SHA-256"):
        find_binary(name)
    assert not list((tmp_path / "cache").glob("berth/release-*/*"))


def test_helm_comes_from_its_release(site):
    name = f"helm-v{HELM_VERSION}-linux-{architecture()}.tar.gz"
    publish_archive(site / "helm" / name, f"{name}.sha256sum", f"linux-{architecture()}/helm")
    assert output_of(find_helm()) == "helm"


def test_a_release_without_a_checksum_is_refused(site):
    (site / f"{KUBECTL}.sha256").unlink()
    with pytest.raises(LaunchError, match=r"kubectl\.sha256: HTTP Error 404"):
        find_binary("kubectl")
    write((site / ETCD_ARCHIVE).with_name("SHA256SUMS"), b"")
    with pytest.raises(LaunchError, match="has no checksum for etcd-"):
        find_binary("etcd")


def test_an_archive_without_etcd_is_refused(site):
    publish_etcd(site, member="README")
    with pytest.raises(LaunchError, match="holds no file"):
        find_binary("etcd")


def test_assets_come_first_unless_a_version_is_asked_for(site, tmp_path, monkeypatch):
    write(tmp_path / "assets/etcd", script("asset"), 0o755)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path / "assets"))
    assert output_of(find_binary("etcd")) == "asset"
    assert output_of(find_binary("etcd", DEFAULT_VERSION)) == "etcd"
    assert output_of(find_binary("kubectl")) == "kubectl"
    with pytest.raises(LaunchError, match="has no executable kube-apiserver"):
        find_binary("kube-apiserver")


def test_conda_comes_before_the_releases_and_its_failure_is_shown(site, tmp_path):
    write(tmp_path / "bin/mamba", b"#!/bin/sh\necho disk full >&2; exit 1\n", 0o755)
    with pytest.raises(LaunchError, match=r"(?s)kubernetes-server=1\.29\.4.*disk full"):
        find_binary("etcd", "1.29.4")


def test_a_server_that_does_not_start_is_reported_with_its_log():
    failing = ControlPlane(apiserver_flags=["--no-such-flag"])
    with pytest.raises(LaunchError, match="unknown flag: --no-such-flag"), failing:
        pass
    assert not failing.etcd.alive()
    assert not failing.dir.exists()


def logs_of_children(parent):
    """The log file of each child that writes to one, by the /proc link that lasts as long as the child does."""
    logs = {}
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        link = f"/proc/{child}/fd/1"
        with suppress(OSError):  # Short-lived children, such as openssl, end while they are looked at.
            logs[link] = Path(link).readlink()
    return {link: log for link, log in logs.items() if log.suffix == ".log"}


def test_sigterm_stops_the_processes_and_removes_the_files():
    """The signal comes while the API server is still starting, which is the harder case and the quicker."""
    program = "import controlplane, time\nwith controlplane.ControlPlane(): time.sleep(600)"
    environment = {**os.environ, "PYTHONPATH": str(Path(controlplane.__file__).parents[1])}
    silence = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    launcher = subprocess.Popen([sys.executable, "-c", program], env=environment, **silence)

    def servers():
        logs = logs_of_children(launcher.pid)
        return logs if any("kube-apiserver" in log.name and log.stat().st_size for log in logs.values()) else None

    try:
        logs = eventually(servers, "the API server to be started", within=60)
    finally:
        launcher.send_signal(signal.SIGTERM)
        launcher.wait(60)
    assert any("etcd" in log.name for log in logs.values())
    eventually(lambda: not any(map(os.path.exists, logs)), "the servers to end")
    assert not any(log.parent.exists() for log in logs.values())


def test_the_servers_restart_with_their_data(plane):
    uid = plane.api.request("GET", "/api/v1/namespaces/default")["metadata"]["uid"]
    plane.apiserver.kill()
    plane.etcd.kill()
    plane.start_etcd()
    plane.start_apiserver()
    plane.await_definitions()  # Other tests go on with this control plane.
    assert plane.api.request("GET", "/api/v1/namespaces/default")["metadata"]["uid"] == uid
