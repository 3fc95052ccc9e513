"""The files of a release, used as someone who downloads them would."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from controlplane import find_helm
from controlplane.releases import architecture as native
from harness.readme import check_examples

PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}


def output(*command):
    environment = {"BUILDAH_ISOLATION": "chroot", "STORAGE_DRIVER": "vfs", **os.environ}
    return subprocess.check_output(command, env=environment, text=True).strip()


def checksum(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def unpack(artifacts, architecture, folder):
    (archive,) = artifacts.glob(f"kubectl-berth_*_linux_{architecture}.tar.gz")
    folder.mkdir()
    output("tar", "-xf", archive, "-C", folder)
    return folder


@pytest.fixture
def debian():
    """A container of Debian 12 that has none of Berth's libraries but libc."""
    container = output("buildah", "from", os.environ["BERTH_BASE"])
    yield container
    output("buildah", "rm", container)


def shell_in(container, folder):
    options = [f"--volume={folder}:/mnt", "--workingdir=/mnt", "--isolation=chroot"]
    return ["buildah", "run", *options, container, "--", "sh", "-c"]


def test_every_file_has_its_checksum(artifacts):
    listed = dict(line.split()[::-1] for line in (artifacts / "SHA256SUMS").read_text().splitlines())
    assert listed == {path.name: checksum(path) for path in artifacts.iterdir() if path.name != "SHA256SUMS"}


def test_the_krew_manifest_names_both_archives(artifacts, version):
    spec = yaml.safe_load((artifacts / "krew.yaml").read_text())["spec"]
    assert spec["version"] == f"v{version}"
    assert [each["selector"]["matchLabels"]["arch"] for each in spec["platforms"]] == list(PROCESSORS)
    for each in spec["platforms"]:
        name = f"kubectl-berth_{version}_linux_{each['selector']['matchLabels']['arch']}.tar.gz"
        assert each["uri"] == f"{spec['homepage']}/releases/download/v{version}/{name}"
        assert each["sha256"] == checksum(artifacts / name)


def test_the_chart_and_the_manifest_name_the_published_image(artifacts, version):
    def images(manifests):
        return [line.split()[1].strip('"') for line in manifests.splitlines() if line.split()[:1] == ["image:"]]

    (image,) = images((artifacts / "berth.yaml").read_text())
    assert image.endswith(f"/berth:{version}")
    assert image == image.lower()
    assert images(output(find_helm(), "template", "berth", artifacts / f"berth-{version}.tgz")) == [image]


@pytest.mark.parametrize("architecture", PROCESSORS)
def test_the_bill_of_materials_is_that_of_the_archive(artifacts, version, architecture, tmp_path):
    folder = unpack(artifacts, architecture, tmp_path / "plugin")
    bill = json.loads((artifacts / f"berth_{version}_linux_{architecture}.cdx.json").read_text())
    assert bill["metadata"]["component"]["hashes"][0]["content"] == checksum(folder / "libexec/berth")
    libraries = {each["name"] for each in bill["components"] if f"arch={architecture}" in each.get("purl", "")}
    assert libraries == {path.parent.name for path in folder.glob("licenses/*/copyright")} > {"libc6", "libcurl4"}


def test_the_package_installs_with_apt_and_runs_the_readmes_examples(artifacts, cluster, debian, tmp_path):
    output(*shell_in(debian, artifacts), "apt-get -qq update && apt-get -qq install --no-install-recommends ./*.deb")
    check_examples(cluster, tmp_path, shell_in(debian, tmp_path))


def test_the_archive_runs_the_readmes_examples_with_nothing_installed(artifacts, cluster, debian, tmp_path):
    unpack(artifacts, native(), tmp_path / "plugin")
    output(*shell_in(debian, tmp_path), "ln -s /mnt/plugin/kubectl-berth /usr/local/bin/berth")
    check_examples(cluster, tmp_path, shell_in(debian, tmp_path))


def test_the_other_archive_runs_them_under_qemu(artifacts, cluster, tmp_path):
    (other,) = set(PROCESSORS) - {native()}
    launcher = unpack(artifacts, other, tmp_path / "plugin") / "kubectl-berth"
    launcher.write_text(launcher.read_text().replace("\nexec ", f"\nexec qemu-{PROCESSORS[other]} "))
    Path(tmp_path, "berth").symlink_to(launcher)
    check_examples(cluster, tmp_path, ["env", f"PATH={tmp_path}:{os.environ['PATH']}", "sh", "-c"])
