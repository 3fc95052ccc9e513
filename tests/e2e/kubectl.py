"""kubectl on the suite's cluster, for what an operator would do with it."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from controlplane import find_binary

from .sandbox import PATIENCE


class Kubectl:
    def __init__(self, kubeconfig: Path, cache: Path) -> None:
        program = shutil.which("kubectl") or str(find_binary("kubectl"))
        self.command = [program, f"--kubeconfig={kubeconfig}", f"--cache-dir={cache}"]

    def __call__(self, *args: str | Path) -> None:
        subprocess.run([*self.command, *args], check=True, timeout=PATIENCE)

    @contextmanager
    def applied(self, *files: Path) -> Iterator[None]:
        """Their objects are deleted afterwards."""
        flags = [f"--filename={file}" for file in files]
        try:
            self("apply", *flags)
            yield
        finally:
            self("delete", "--ignore-not-found", *flags)

    @contextmanager
    def drained(self, node: str) -> Iterator[None]:
        """The node is uncordoned afterwards."""
        try:
            self("drain", node, "--ignore-daemonsets", "--delete-emptydir-data")
            yield
        finally:
            self("uncordon", node)
