"""Finds etcd, Helm and the Kubernetes binaries, installing them into the user's cache on first use."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import releases
from .errors import LaunchError

DEFAULT_VERSION = "1.34.3"
HELM_VERSION = "4.2.0"
CONDA_TOOLS = ("micromamba", "mamba", "conda")
ESSENTIAL = ("etcd", "kube-apiserver")


def find_binary(name: str, version: str | None = None) -> Path:
    """Takes `name` from $KUBEBUILDER_ASSETS, else from conda-forge, else from the official releases.

    Asking for a version, here or by $BERTH_KUBERNETES_VERSION, skips the assets, whose version is unknown.
    """
    version = version or os.environ.get("BERTH_KUBERNETES_VERSION")
    if not version and (asset := _from_assets(name)):
        return asset
    version = version or DEFAULT_VERSION
    if conda := _conda_tool():
        packages = [f"kubernetes-server={version}", f"kubernetes-client={version}", "etcd"]
        return _from_conda(conda, f"conda-{version}", packages) / name
    return _from_releases(name, version)


def find_helm() -> Path:
    """A pinned Helm, so that deploy/berth.yaml comes out the same everywhere."""
    if conda := _conda_tool():
        return _from_conda(conda, f"conda-helm-{HELM_VERSION}", [f"kubernetes-helm={HELM_VERSION}"]) / "helm"
    return _from_releases("helm", HELM_VERSION)


def _conda_tool() -> str | None:
    return next(filter(None, map(shutil.which, CONDA_TOOLS)), None)


def _from_assets(name: str) -> Path | None:
    folder = os.environ.get("KUBEBUILDER_ASSETS")
    if not folder:
        return None
    binary = Path(folder, name).absolute()
    if os.access(binary, os.X_OK):
        return binary
    if name in ESSENTIAL:
        raise LaunchError(f"KUBEBUILDER_ASSETS is {folder}, which has no executable {name}")
    return None  # Such folders seldom hold kube-scheduler or kube-controller-manager.


@contextmanager
def locked_cache(name: str) -> Iterator[Path]:
    """A path in the cache that no other launcher installs into meanwhile."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "berth")
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield cache / name


def _from_conda(conda: str, folder: str, packages: list[str]) -> Path:
    """The folder of the packages' programs."""
    with locked_cache(folder) as prefix:
        complete = prefix / ".complete"
        if not complete.exists():
            print(f"Installing {' '.join(packages)} from conda-forge into {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            argv = [conda, "create", "-y", "-q", "-p", str(prefix), "--override-channels", "-c", "conda-forge"]
            result = subprocess.run([*argv, *packages], capture_output=True, text=True, check=False)
            if result.returncode != 0:
                raise LaunchError(f"{conda} could not install {' '.join(packages)}:\n{result.stderr}")
            complete.touch()
        return prefix / "bin"


def _from_releases(name: str, version: str) -> Path:
    with locked_cache(f"release-{version}") as folder:
        binary = folder / name
        if not binary.exists():
            folder.mkdir(exist_ok=True)
            releases.install(binary, version)
        return binary
