"""One node, as a QEMU process that ends with the control plane."""

from collections.abc import Sequence
from pathlib import Path

from controlplane import LaunchError, condition_of, free_port
from controlplane.plane import SERVICE_ADDRESS
from harness.objects import resource

from .archives import pause_image, tar
from .guest import Guest
from .node_files import NETWORK, PAUSE_IMAGE, node_files
from .plane import FullControlPlane

# The cloud kernel has NVMe and ext4 built in, so it needs no initrd. The second line saves the emulator work.
KERNEL_FLAGS = (
    "console=ttyS0 quiet root=/dev/nvme0n1 rootwait rw init=/init panic=-1 tsc=reliable nosoftlockup "
    "mitigations=off transparent_hugepage=never norandmaps init_on_alloc=0 preempt=none audit=0"
)


class Machine:
    """`process.log` is its console, with the kubelet's log. `port` is the kubelet's, on the host's loopback."""

    def __init__(self, plane: FullControlPlane, guest: Guest, number: int, images: Sequence[Path]) -> None:
        self._api = plane.api
        self.name, self.port, address = f"node-{number}", free_port(), f"10.96.0.{100 + number}"
        files = node_files(plane, number, self.name, address, self.port)
        files["node/pause.tar"] = pause_image(PAUSE_IMAGE, guest.busybox.read_bytes())
        files.update({f"node/image-{index}.tar": image.read_bytes() for index, image in enumerate(images)})
        payload = plane.new_path(f"{self.name}.tar")
        payload.write_bytes(tar(files))

        # The server dials this address for logs and exec. A kubelet with an external cloud provider leaves it alone.
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "conditions": [{"type": "Ready", "status": "False"}],
        }
        self._node = plane.api.create(resource("v1", "Node", self.name, status=status))

        # The only way out is the Service `kubernetes`, so pods reach the server with no kube-proxy. A guestfwd to an
        # address would carry a single connection, so socat relays each.
        network = (
            f"user,id=net,restrict=on,ipv6=off,net={NETWORK},hostfwd=tcp:127.0.0.1:{self.port}-{address}:{self.port},"
            f"guestfwd=tcp:{SERVICE_ADDRESS}:443-cmd:socat - TCP:127.0.0.1:{plane.port}"
        )
        self.process = plane.spawn([
            "qemu-system-x86_64", "-accel", "tcg,tb-size=400", "-cpu", "Westmere,+rdrand", "-smp", "1", "-m", "1024",
            "-nodefaults", "-display", "none", "-no-reboot", "-serial", "file:/dev/stdout",
            "-kernel", guest.kernel, "-append", KERNEL_FLAGS,
            "-drive", f"file={guest.disk},format=raw,if=none,id=root,snapshot=on",
            "-device", "nvme,drive=root,serial=root",
            "-drive", f"file={payload},format=raw,if=virtio,readonly=on",
            "-netdev", network, "-device", "virtio-net-pci,netdev=net,romfile=",
        ])  # fmt: skip

    def is_ready(self) -> bool:
        if not self.process.alive():
            raise LaunchError(f"{self.name} stopped:\n{self.process.output()[-2000:]}")
        live = self._api.get(self._node) or self._node
        return condition_of(live, "Ready").get("status") == "True" and not live["spec"].get("taints")
