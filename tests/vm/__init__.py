"""Real nodes for the end-to-end suite: a kubelet, containerd and runc in emulated machines."""
