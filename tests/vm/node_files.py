"""What tells one node from another: its boot script, configuration and credentials."""

from pathlib import Path

from controlplane import Object
from controlplane.plane import SERVICE_ADDRESS

from .archives import Content
from .plane import FullControlPlane

PAUSE_IMAGE = "registry.k8s.io/pause:3.10"
NETWORK, GATEWAY = "10.96.0.0/24", "10.96.0.2"
CORES, GIB = 8, 16  # What a node claims to have.
# By default a task has 2 s to report its state, which is too little under emulation.
CONTAINERD = f"""version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
cni.bin_dir = "/usr/lib/cni"
[timeouts]
"io.containerd.timeout.task.state" = "1m"
"""


def _kubelet_config(port: int) -> Object:
    """Any user of the host can reach the port, so it takes only a certificate that the kubelets' own CA signed."""
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "port": port,
        "readOnlyPort": 0,
        "tlsCertFile": "/node/kubelet.crt",
        "tlsPrivateKeyFile": "/node/kubelet.key",
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": False},
            "x509": {"clientCAFile": "/node/kubelet-ca.crt"},
        },
        "authorization": {"mode": "AlwaysAllow"},
        "resolvConf": "",
        "clusterDNS": ["127.0.0.1"],
        "runtimeRequestTimeout": "10m",
    }


def _pod_network(number: int) -> Object:
    addresses = {"type": "host-local", "subnet": f"10.244.{number}.0/24"}
    plugins = [
        {"type": "bridge", "isDefaultGateway": True, "ipam": addresses},
        {"type": "portmap", "capabilities": {"portMappings": True}},
    ]
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": plugins}


def node_files(plane: FullControlPlane, number: int, name: str, address: str, port: int) -> dict[str, Content]:
    """By their paths in the guest."""
    serving = plane.kubelet_ca.issue_server("IP:127.0.0.1")
    server = {"server": f"https://{SERVICE_ADDRESS}", "certificate-authority": "/node/server-ca.crt"}
    return {
        "node/boot": Path(__file__).with_name("boot").read_bytes(),
        "node/settings": f"NAME={name} ADDRESS={address} GATEWAY={GATEWAY} CORES={CORES} GIB={GIB}\n",
        "node/kubeconfig": plane.write_kubeconfig(cluster=server).read_bytes(),
        "node/server-ca.crt": plane.server_ca.certificate.read_bytes(),
        "node/kubelet.json": _kubelet_config(port),
        "node/kubelet-ca.crt": plane.kubelet_ca.certificate.read_bytes(),
        "node/kubelet.crt": serving.certificate.read_bytes(),
        "node/kubelet.key": serving.key.read_bytes(),
        "etc/containerd/config.toml": CONTAINERD,
        "etc/cni/net.d/pods.conflist": _pod_network(number),
        "etc/passwd": "root:x:0:0::/:/bin/sh\n",
        "etc/group": "root:x:0:\n",
        "etc/hosts": "127.0.0.1 localhost\n",
        "etc/resolv.conf": "",
    }
