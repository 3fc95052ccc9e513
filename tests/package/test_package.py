"""What the .deb and `cmake --install` deliver."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.objects import node, pod
from harness.readme import check_examples
from harness.scheduler import Schedulers

ROOT = Path(__file__).resolve().parents[2]


def output(*command):
    return subprocess.run(command, cwd="/", stdout=subprocess.PIPE, text=True, check=True).stdout


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


def test_the_packaged_binary_schedules_outside_the_checkout(usr, cluster, monkeypatch, tmp_path):
    assert bytes(ROOT) not in re.sub(rb"[^\0]*\.[ch]\0", b"", (usr / "bin/berth").read_bytes())  # But in assertions.
    monkeypatch.chdir(tmp_path)
    schedulers = Schedulers(cluster.plane, usr / "bin/berth")
    try:
        schedulers.start()
        cluster.add(node("n"))
        cluster.lands(cluster.add(pod("p", "1")), on="n")
    finally:
        schedulers.stop_all()


def test_the_packaged_binary_runs_the_readmes_examples(usr, cluster, tmp_path):
    check_examples(cluster, tmp_path, ["env", "-i", f"PATH={usr}/bin", "/bin/sh", "-c"])


@pytest.mark.parametrize("name", ["berth", "kubectl-berth"])
def test_the_binary_has_the_version_of_the_package(deb, usr, name):
    assert output(usr / "bin" / name, "--version") == "berth " + output("dpkg-deb", "--field", deb, "Version")


def test_depends_names_the_package_of_each_library(deb, usr):
    depends = {entry.split()[0] for entry in output("dpkg-deb", "--field", deb, "Depends").split(",")}
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output("readelf", "--dynamic", usr / "bin/berth"))
    assert needed
    for library in needed:
        owners = {line.split(":")[0] for line in output("dpkg-query", "--search", f"*/{library}").splitlines()}
        assert owners & depends, library


def test_cmake_installs_what_the_package_holds(build, usr, tmp_path):
    prefix = tmp_path / "with a space"
    output("cmake", "--install", build, "--prefix", prefix)
    assert files_under(prefix) == files_under(usr)
    assert output(prefix / "bin/kubectl-berth", "--version") == output(usr / "bin/berth", "--version")
