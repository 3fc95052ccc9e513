"""Fixtures: the files that deploy/release/build left in $BERTH_ARTIFACTS."""

import os
import subprocess
from pathlib import Path

import pytest

from controlplane import ControlPlane
from harness.cluster import Cluster

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def artifacts():
    if "BERTH_ARTIFACTS" not in os.environ:
        pytest.skip("needs a release: tests/run artifacts")
    return Path(os.environ["BERTH_ARTIFACTS"]).resolve()


@pytest.fixture(scope="session")
def version():
    return subprocess.check_output([ROOT / "deploy/release/version"], text=True).strip()


@pytest.fixture
def cluster():
    with ControlPlane() as plane:
        yield Cluster(plane)
