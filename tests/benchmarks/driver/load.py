"""Load from `ampgw-bench`, which checks the status and the bytes of every reply."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import api
from .rig import LOAD_CORE, Process, Rig, require, wait_until
from .servers import Gateway

STREAMS_PER_CONNECTION = 10


@dataclass
class Read:
    """A call to make over and over. Without `request` it is a plain GET."""

    server: Process
    port: int
    path: str
    request: bytes | None
    reply: bytes
    token: str = ""

    @staticmethod
    def of(gateway: Gateway, rpc: str, **fields: Any) -> "Read":
        request, reply = api.request(rpc, **fields), gateway.call_for_bytes(rpc, **fields)
        return Read(gateway.process, gateway.process.port, api.path(rpc), request, reply)

    def start(self, rig: Rig, mode: str, *flags: str) -> Process:
        return _start(
            rig,
            mode,
            f"--port={self.port}",
            f"--path={self.path}",
            "--get" if self.request is None else f"--request={self.request.hex()}",
            f"--reply={rig.file('reply', self.reply)}",
            *([f"--authorization=Bearer {self.token}"] if self.token else []),
            *flags,
        )


@dataclass
class Throughput:
    calls: int
    per_second: float
    median_seconds: float
    p99_seconds: float
    # The server's, for one call.
    cpu_seconds: float


def _start(rig: Rig, *arguments: str) -> Process:
    return rig.start(LOAD_CORE, rig.bin_dir / "ampgw-bench", *arguments)


def printed(client: Process) -> list[Any]:
    """The whole lines so far of a client that should still run."""
    lines = client.output.read_text().split("\n")[:-1]
    client.check_running()
    return [json.loads(line) for line in lines]


def saturate(rig: Rig, read: Read, in_flight: int, seconds: float) -> Throughput:
    cpu_before = read.server.cpu_seconds()
    flags = [f"--count={in_flight}", f"--connections={min(in_flight, 8)}", f"--seconds={seconds}"]
    client = read.start(rig, "saturate", *flags)
    require(client.child.wait(seconds + 60) == 0, f"{read.path}: {client.output.read_text()}")
    result = json.loads(client.output.read_text())
    calls, cpu = result["calls"], read.server.cpu_seconds() - cpu_before
    median, p99 = result["median_seconds"], result["p99_seconds"]
    return Throughput(calls, calls / result["seconds"], median, p99, cpu / calls)


class Streams:
    """`count` streams, which take turns among `requests`. Each has had its first message."""

    def __init__(
        self, rig: Rig, port: int, path: str, requests: Sequence[bytes], count: int, *flags: str
    ) -> None:
        self.client = _start(
            rig,
            "streams",
            f"--port={port}",
            f"--path={path}",
            f"--count={count}",
            f"--connections={count // STREAMS_PER_CONNECTION}",
            *(f"--request={request.hex()}" for request in requests),
            *flags,
        )
        self._waves = 0
        self.next_wave()

    @staticmethod
    def of(
        rig: Rig, gateway: Gateway, rpc: str, count: int, *requests: dict[str, object]
    ) -> "Streams":
        messages = [api.request(rpc, **fields) for fields in requests]
        return Streams(rig, gateway.process.port, api.path(rpc), messages, count)

    def next_wave(self) -> tuple[float, list[bytes]]:
        """Waits until every stream has had one more message. Gives when, and the distinct ones."""
        wait_until(lambda: len(printed(self.client)) > self._waves, "a message on every stream")
        wave = printed(self.client)[self._waves]
        self._waves += 1
        return wave["at"], [bytes.fromhex(message) for message in wave["messages"]]
