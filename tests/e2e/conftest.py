"""Fixtures: one sandbox for the run, emptied after each test. `tests/run --cluster` names the kubeconfig."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from controlplane import ApiError, LaunchError
from controlplane.plane import STOP_SIGNALS

from .connection import connect
from .installation import Installation
from .kubectl import Kubectl
from .sandbox import Sandbox


def interrupt_once(*_):
    """A second Ctrl-C would keep pytest from tearing the sandbox down."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


@pytest.fixture(scope="session")
def shared_sandbox():
    kubeconfig = os.environ.get("BERTH_E2E_KUBECONFIG")
    if not kubeconfig:
        pytest.skip("run these with tests/run e2e, --kind or --cluster KUBECONFIG")
    for number in STOP_SIGNALS:
        signal.signal(number, interrupt_once)
    with ExitStack() as stack:
        try:
            api = stack.enter_context(connect(Path(kubeconfig)))
            Installation(api).require()
            entered = stack.enter_context(Sandbox(api))
        except (LaunchError, ApiError) as error:
            pytest.exit(str(error), returncode=2)
        yield entered


@pytest.fixture
def sandbox(shared_sandbox):
    yield shared_sandbox
    for event in shared_sandbox.events()[-60:]:  # Shown if the test failed.
        print(event["regarding"]["name"], event.get("reportingController"), event["reason"], event.get("note"))
    shared_sandbox.empty()


@pytest.fixture
def kubectl(sandbox, tmp_path):
    """For the tests that drain nodes or install Berth, which run only on a cluster that was made for them."""
    if not os.environ.get("BERTH_E2E_DISPOSABLE"):
        pytest.skip("changes the cluster, so it needs BERTH_E2E_DISPOSABLE=1")
    return Kubectl(Path(os.environ["BERTH_E2E_KUBECONFIG"]), tmp_path)
