"""The two releases that the suite installs: this checkout, and the one that it upgrades from."""

import re
import subprocess
from pathlib import Path

from controlplane import LaunchError

CHECKOUT = Path(__file__).resolve().parents[2]
MANIFEST = "deploy/berth.yaml"
DEFINITIONS = ("deploy/crds.yaml", "deploy/volcano-crds.yaml")


def image_of(source: Path) -> str:
    """The image that a source tree's manifest asks for."""
    (image,) = re.findall(r'^ *image: "(.*)"$', (source / MANIFEST).read_text(), re.MULTILINE)
    return str(image)


def previous_source() -> Path:
    result = subprocess.run([CHECKOUT / "tests/e2e/previous-release"], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise LaunchError(result.stderr.strip())
    return Path(result.stdout.strip())
