"""The kernel and the disk that every node boots from, built on first use."""

import hashlib
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from controlplane import LaunchError, find_binary, locked_cache

PACKAGES = "linux-image-cloud-amd64,busybox-static,containerd,runc,containernetworking-plugins,iptables,mount"
# No package's scripts run, so these are made here.
LINKS = {"bin/sh": "busybox", "var/run": "../run", "usr/sbin/iptables": "xtables-legacy-multi"}
# It unpacks the node's own files, which come on a second disk.
INIT = """#!/bin/busybox sh
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev; mount -t tmpfs run /run
modprobe -a virtio_pci virtio_blk && tar -x -f /dev/vda -C / && exec sh /node/boot
"""


class Guest(NamedTuple):
    kernel: Path
    disk: Path
    busybox: Path


def _run(*argv: str | Path) -> None:
    result = subprocess.run(argv, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise LaunchError(f"{argv[0]} could not build the guest:\n{result.stderr}")


def _build(guest: Guest, kubelet: Path) -> None:
    """The packages are only unpacked, which takes no chroot and no mount."""
    root, staged = guest.disk.with_name("root"), guest.disk.with_name("staged")
    _run("mmdebstrap", "--mode=chrootless", "--variant=extract", f"--include={PACKAGES}", "bookworm", root)
    (kernel,) = root.glob("boot/vmlinuz-*")
    _run("depmod", "-b", root, kernel.name.removeprefix("vmlinuz-"))
    kernel.rename(guest.kernel)
    shutil.copy(root / "bin/busybox", guest.busybox)
    shutil.copy(kubelet, root / "usr/bin")
    for folder in ("proc", "sys", "run"):
        (root / folder).mkdir(exist_ok=True)
    for link, target in LINKS.items():
        (root / link).unlink(missing_ok=True)
        (root / link).symlink_to(target)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    _run("mke2fs", "-q", "-F", "-t", "ext4", "-O", "^has_journal", "-d", root, staged, "8G")
    shutil.rmtree(root)
    staged.rename(guest.disk)


def find_guest() -> Guest:
    """There is one for each kubelet and recipe."""
    kubelet = find_binary("kubelet")
    recipe = hashlib.sha256(repr((str(kubelet), PACKAGES, LINKS, INIT)).encode()).hexdigest()[:16]
    with locked_cache(f"vm-guest-{recipe}") as folder:
        guest = Guest(folder / "kernel", folder / "disk", folder / "busybox")
        if not guest.disk.exists():
            print(f"Building the nodes' disk in {folder}", flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            _build(guest, kubelet)
        return guest
