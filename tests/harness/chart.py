"""Runs Helm on deploy/chart, and reads the objects that it makes."""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import yaml

from controlplane import Object, find_helm

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
CHART = DEPLOY / "chart"
DEFINITIONS = CHART / "files" / "crds"


class HelmError(Exception):
    pass


def helm(*args: str | Path, values: Object | None = None) -> str:
    """Its home is empty, so it knows no cluster but one that --kubeconfig names."""
    with tempfile.TemporaryDirectory() as home:
        command = [find_helm(), *args, *(["--values=-"] if values else [])]
        result = subprocess.run(
            command, input=json.dumps(values), env={"HOME": home}, capture_output=True, text=True, check=False
        )
    if result.returncode != 0:
        raise HelmError(result.stdout + result.stderr)
    return result.stdout


def documents(text: str) -> list[Object]:
    return [document for document in yaml.safe_load_all(text) if document]


def render(
    values: Object | None = None, release: str = "berth", namespace: str = "berth-system", apis: Iterable[str] = ()
) -> list[Object]:
    """`apis` are what the cluster serves beyond Helm's defaults."""
    served = [f"--api-versions={api}" for api in apis]
    return documents(helm("template", release, CHART, f"--namespace={namespace}", *served, values=values))


def only(objects: Iterable[Object], kind: str, name: str | None = None) -> Object:
    (found,) = (obj for obj in objects if obj["kind"] == kind and name in (None, obj["metadata"]["name"]))
    return found


def arguments(deployment: Object) -> list[str]:
    """What the kubelet would pass to Berth."""
    return [arg.replace("$$", "$") for arg in deployment["spec"]["template"]["spec"]["containers"][0]["args"]]


def grants(objects: Iterable[Object]) -> set[tuple[str, str, str]]:
    """Each group, resource and verb in the roles."""
    return {
        (group, resource, verb)
        for obj in objects
        if obj["kind"] in ("Role", "ClusterRole")
        for rule in obj["rules"]
        for group in rule.get("apiGroups", [])
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
