"""Options of the test run. They live here because pytest reads them only from a top-level conftest."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--upstream", action="store_true", help="check the tests themselves against kube-scheduler")


def pytest_runtest_setup(item):
    if item.config.getoption("--upstream") and item.get_closest_marker("berth_only"):
        pytest.skip("not for kube-scheduler")
