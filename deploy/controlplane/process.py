"""Child processes that log to a file and do not outlive their launcher."""

import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_reservations: list[socket.socket] = []


def free_port() -> int:
    """A port for a server that sets SO_REUSEADDR.

    It stays bound, but not listening, so the kernel gives it to nobody else while that server starts or restarts.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    _reservations.append(reservation)
    return int(reservation.getsockname()[1])


def until(check: Callable[[], T], timeout: float, step: float = 0.02) -> T | None:
    """The first truthy result of check(), or None after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        if time.monotonic() > deadline:
            return None
        time.sleep(step)
    return result


def _tether() -> list[str]:
    """A command prefix that ends the child even if the launcher is killed outright.

    The kernel ties this to the thread that started the child, so only the main thread can use it.
    """
    setpriv = shutil.which("setpriv")
    if setpriv and threading.current_thread() is threading.main_thread():
        return [setpriv, "--pdeathsig", "KILL"]
    return []


class Process:
    def __init__(self, argv: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.argv = [str(word) for word in argv]
        self.log = log
        with log.open("ab") as out:
            # Its own session keeps Ctrl-C from the child, so that the launcher stops things in order.
            self.popen = subprocess.Popen(
                _tether() + self.argv, stdin=subprocess.DEVNULL, stdout=out, stderr=out, env=env, start_new_session=True
            )

    def alive(self) -> bool:
        return self.popen.poll() is None

    def output(self) -> str:
        """All that it has written to stdout and stderr."""
        return self.log.read_text(errors="replace")

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.popen.pid}/stat").read_text().rsplit(")", 1)[1].split()
        user_ticks, system_ticks = int(fields[11]), int(fields[12])
        return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def terminate(self, timeout: float = 15) -> int:
        """Sends SIGTERM, then SIGKILL after `timeout` seconds. Returns the exit status, negative for a signal."""
        self.popen.terminate()
        try:
            return self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            return self.popen.wait()

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()
