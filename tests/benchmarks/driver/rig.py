"""The processes of one benchmark: where they run, and what they use."""

import contextlib
import itertools
import os
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[3]
# The server under test has one core. The load, the backends and this driver share another.
SERVER_CORE = min(os.sched_getaffinity(0))
LOAD_CORE = max(os.sched_getaffinity(0))


class Invalid(Exception):
    """What was measured is not what was meant, so there is no figure."""


def require(holds: object, failure: str) -> None:
    if not holds:
        raise Invalid(failure)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        require(time.monotonic() < deadline, f"waited in vain for {what}")
        time.sleep(0.01)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    # Its stdout and stderr.
    output: Path
    port: int = 0

    def check_running(self) -> None:
        if self.child.poll() is not None:
            raise Invalid(f"{self.output.stem} ended: {self.output.read_text()[-1000:]}")

    def stop(self) -> None:
        self.child.kill()
        self.child.wait()

    def cpu_seconds(self) -> float:
        """Of all its threads, in the kernel too."""
        # What clock_getcpuclockid(3) gives on Linux. Python does not wrap it.
        return time.clock_gettime(~self.child.pid << 3 | 2)

    def memory_bytes(self, kind: str = "VmRSS") -> int:
        """Resident now. `VmHWM` is the peak; `RssAnon` omits files, which the kernel may drop."""
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(status.split(f"{kind}:")[1].split()[0]) * 1024

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.child.pid}/fd"))


@dataclass
class Rig:
    """Starts processes, which `cleanup` ends, and keeps their files in `directory`."""

    bin_dir: Path
    directory: Path
    cleanup: contextlib.ExitStack
    rounds: int
    # Of one round of calls.
    seconds: float
    # Divides every size.
    shrink: int
    serial: "itertools.count[int]" = field(default_factory=itertools.count)

    def path(self, name: str) -> Path:
        return self.directory / f"{next(self.serial)}-{name}"

    def file(self, name: str, content: bytes) -> Path:
        path = self.path(name)
        path.write_bytes(content)
        return path

    def start(self, core: int, *command: object) -> Process:
        output = self.path(f"{Path(str(command[0])).name}.log")
        with output.open("wb") as log:
            words = ["taskset", "-c", str(core), *map(str, command)]
            child = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        process = Process(child, output)
        self.cleanup.callback(process.stop)
        return process

    def serve(self, core: int, port: int, *command: object) -> Process:
        """Returns once it listens on `port`."""
        process = self.start(core, *command)
        process.port = port

        def listens() -> bool:
            process.check_running()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(listens, f"{command[0]} to listen")
        return process
