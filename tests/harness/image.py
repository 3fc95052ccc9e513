"""Runs Berth's container image with buildah, which needs root but no container engine."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

RUNNER = Path(__file__).parents[1] / "image" / "container"
BUILDAH_SETTINGS = ("BUILDAH_ISOLATION", "STORAGE_DRIVER", "CONTAINERS_STORAGE_CONF")
# What buildah itself adds to the standard error of a program that fails.
BUILDAH_EXIT_REPORT = re.compile(r"(subprocess exited with status \d+\n)+Error: exit status \d+\n\Z")


def image_command(image: str, mounts: Mapping[str, Path], env: Mapping[str, str], args: Sequence[str]) -> list[str]:
    """A command that runs the image's entry point as the image's user, on the host's network.

    It passes SIGTERM on and exits with Berth's status. The mounts are read-only copies that this user can read.
    """
    settings = [f"{name}={os.environ[name]}" for name in BUILDAH_SETTINGS if name in os.environ]
    options = [f"--env={name}={value}" for name, value in env.items()]
    options += [f"--mount={source}:{target}" for target, source in mounts.items()]
    return ["env", *settings, str(RUNNER), *options, image, *args]
