"""Downloads binaries from the official Kubernetes, etcd and Helm releases, and verifies their checksums."""

import hashlib
import http.client
import os
import platform
import shutil
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from .errors import LaunchError

KUBERNETES_URL = "https://dl.k8s.io/release"
ETCD_URL = "https://github.com/etcd-io/etcd/releases/download"
ETCD_VERSION = "3.5.21"
HELM_URL = "https://get.helm.sh"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def architecture() -> str:
    """This machine's architecture as release files spell it."""
    return ARCHITECTURES.get(platform.machine(), platform.machine())


def install(binary: Path, version: str) -> None:
    """Creates `binary`, whose name says which program it is, whole and verified or not at all."""
    with tempfile.TemporaryDirectory(dir=binary.parent) as scratch:
        staged = Path(scratch, binary.name)
        if binary.name == "etcd":
            _fetch_etcd(staged)
        elif binary.name == "helm":
            _fetch_helm(staged, version)
        else:
            _fetch_kubernetes(staged, version)
        staged.chmod(0o755)
        staged.replace(binary)


def _fetch_kubernetes(target: Path, version: str) -> None:
    base = os.environ.get("BERTH_KUBERNETES_URL", KUBERNETES_URL)
    url = f"{base}/v{version}/bin/linux/{architecture()}/{target.name}"
    _download_verified(url, f"{url}.sha256", target)


def _fetch_etcd(target: Path) -> None:
    base = f"{os.environ.get('BERTH_ETCD_URL', ETCD_URL)}/v{ETCD_VERSION}"
    release = f"etcd-v{ETCD_VERSION}-linux-{architecture()}"
    _fetch_member(f"{base}/{release}.tar.gz", f"{base}/SHA256SUMS", f"{release}/etcd", target)


def _fetch_helm(target: Path, version: str) -> None:
    url = f"{os.environ.get('BERTH_HELM_URL', HELM_URL)}/helm-v{version}-linux-{architecture()}.tar.gz"
    _fetch_member(url, f"{url}.sha256sum", f"linux-{architecture()}/helm", target)


def _fetch_member(url: str, checksums_url: str, name: str, target: Path) -> None:
    archive = target.with_name(url.rpartition("/")[2])
    _download_verified(url, checksums_url, archive)
    with tarfile.open(archive) as members:
        source = members.extractfile(name) if name in members.getnames() else None
        if not source:
            raise LaunchError(f"{url} holds no file {name}")
        with target.open("wb") as out:
            shutil.copyfileobj(source, out)


def _download_verified(url: str, checksums_url: str, target: Path) -> None:
    print(f"Downloading {url}", file=sys.stderr)
    checksums = target.with_name("checksums")
    _download(checksums_url, checksums)
    expected = _checksum_for(target.name, checksums.read_text(errors="replace"))
    if not expected:
        raise LaunchError(f"{checksums_url} has no checksum for {target.name}")
    actual = _download(url, target)
    if actual != expected:
        raise LaunchError(f"{url} has SHA-256 {actual}, but {checksums_url} says {expected}")


def _checksum_for(name: str, listing: str) -> str | None:
    """Reads either a bare digest or the output of sha256sum."""
    for line in listing.splitlines():
        fields = line.split()
        if len(fields) == 1 or (len(fields) == 2 and fields[1].lstrip("*") == name):
            return fields[0].lower()
    return None


def _download(url: str, target: Path) -> str:
    """Returns the SHA-256 of what it wrote."""
    digest = hashlib.sha256()
    try:
        with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as out:
            while chunk := response.read(1 << 20):
                digest.update(chunk)
                out.write(chunk)
    except (OSError, http.client.HTTPException) as error:
        raise LaunchError(f"download {url}: {error}") from error
    return digest.hexdigest()
