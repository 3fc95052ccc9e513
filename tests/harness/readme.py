"""Runs the README's examples of the command line, as they are written."""

import json
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from controlplane import Object

from .cluster import Cluster
from .objects import adopt, container, controller, namespace, node, pod, resource

README = Path(__file__).resolve().parents[2] / "README.md"
# What each command's output must name, unless it goes to a file.
MENTIONS = {"explain": "shop/web-0", "queue": "shop/web-0", "shrink": "worker-2", "simulate": "shop/web-0"}


def _deployment(name: str) -> Object:
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container(requests={"cpu": "1"})]}}
    return resource(
        "apps/v1", "Deployment", name, "shop", spec={"selector": {"matchLabels": labels}, "template": template}
    )


def check_examples(cluster: Cluster, folder: Path, shell: Sequence[str | Path]) -> None:
    """`shell` runs its next argument in `folder`, with `berth` on the path."""
    cluster.add(node("worker-1"), node("worker-2"), namespace("shop"))
    replicas = adopt(controller("ReplicaSet", "web-1", {"app": "web"}, "shop"), cluster.add(_deployment("web")))
    labels = {"app": "web", "pod-template-hash": "1"}
    cluster.add(adopt(pod("web-0", "1", labels=labels, namespace="shop"), cluster.add(replicas)))
    (folder / "kubeconfig").write_text(cluster.plane.kubectl("config", "view", "--flatten"))
    (folder / "app.yaml").write_text(json.dumps(_deployment("app")))
    examples = re.findall(r"^berth .*", README.read_text(), re.MULTILINE)
    assert examples
    for example in ["berth dump > dump.yaml", *examples]:
        command = [*shell, f"export KUBECONFIG=kubeconfig; {example}"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        print(f"$ {example}\n{result.stdout}{result.stderr}")
        assert result.returncode == 0, example
        assert " > " in example or MENTIONS[example.split()[1]] in result.stdout, example
    assert "</html>" in (folder / "report.html").read_text()
