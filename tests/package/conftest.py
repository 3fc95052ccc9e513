"""Fixtures: the .deb of the build in $BERTH_BUILD, and its files unpacked outside the checkout."""

import os
import subprocess
from pathlib import Path

import pytest

from controlplane import ControlPlane
from harness.cluster import Cluster

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("BERTH_BUILD", ROOT / "build-release")).resolve()


@pytest.fixture(scope="session")
def deb(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    subprocess.run(["cpack", "-B", folder], cwd=build, check=True)
    (package,) = folder.glob("berth_*.deb")
    return package


@pytest.fixture(scope="session")
def usr(deb, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    subprocess.run(["dpkg-deb", "--extract", deb, root], check=True)
    return root / "usr"


@pytest.fixture(scope="session")
def plane():
    with ControlPlane() as started:
        yield started


@pytest.fixture
def cluster(plane):
    used = Cluster(plane)
    yield used
    used.empty()
