"""Many streams on one job, beside as many watchers of one key on etcd's proxy."""

import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

from . import api
from .load import Streams
from .reads import ETCD
from .report import Comparison, Figure, Result, Target
from .rig import Process, Rig, require
from .servers import Etcd, Gateway, Sim

STREAMS = 10_000
EVENTS_PER_ROUND = 5
# An event is timed from its write, so polls must be frequent; and only events may make a message.
PROMPT = '[watch]\npoll_interval = "10ms"\nheartbeat_interval = "1h"'


class WatchedJob:
    """A new gateway, and a job to watch through it."""

    def __init__(self, rig: Rig, sim: Sim) -> None:
        self._rig, self._sim = rig, sim
        (self._job,) = sim.add_jobs(1)
        self._status = "RUNNING"
        self.gateway = Gateway(rig, {"eu": sim.port}, PROMPT)
        self.server = self.gateway.process

    def watch(self, count: int) -> Streams:
        request: dict[str, object] = {"job": {"id": self._job}, "omit_progress": True}
        return Streams.of(self._rig, self.gateway, "WatchJob", count, request)

    def deliver(self, streams: Streams) -> float:
        """Writes one event, and gives the time at which the last stream had it."""
        self._status = "SCHEDULED" if self._status == "RUNNING" else "RUNNING"
        written = self._sim.control("POST", f"jobs/{self._job}/transition", status=self._status)
        at, messages = streams.next_wave()
        for message in messages:
            ids = [event.id for event in api.response("WatchJob", message).events]
            require(ids == [written["last_event_id"]], "a stream did not get the event")
        return at


class WatchedKey:
    """The same for a new proxy of etcd."""

    def __init__(self, rig: Rig, etcd: Etcd) -> None:
        self._rig, self._etcd = rig, etcd
        self.server = etcd.proxy()

    def watch(self, count: int) -> Streams:
        requests = [Etcd.WATCH_REQUEST]
        return Streams(self._rig, self.server.port, Etcd.WATCH, requests, count, "--keep-open")

    def deliver(self, streams: Streams) -> float:
        # About as long as the gateway's message.
        value = str(time.monotonic_ns()).encode().ljust(500)
        self._etcd.put(value)
        at, messages = streams.next_wave()
        require(all(value in message for message in messages), "a watcher did not get the event")
        return at


@dataclass
class Round:
    idle_bytes: float
    busy_bytes: float
    event_seconds: float
    event_cpu_seconds: float


def _settled_memory(rig: Rig, server: Process) -> int:
    time.sleep(rig.seconds / 2)
    return server.memory_bytes()


def _round(rig: Rig, subject: WatchedJob | WatchedKey, count: int) -> Round:
    server = subject.server
    empty = _settled_memory(rig, server)
    streams = subject.watch(count)
    idle = _settled_memory(rig, server)
    cpu_before = server.cpu_seconds()
    times = []
    for _ in range(EVENTS_PER_ROUND):
        began = time.monotonic()
        times.append(subject.deliver(streams) - began)
        time.sleep(rig.seconds / 10)
    cpu = (server.cpu_seconds() - cpu_before) / EVENTS_PER_ROUND
    busy = server.memory_bytes()
    server.stop()
    streams.client.stop()
    return Round((idle - empty) / count, (busy - empty) / count, statistics.median(times), cpu)


def streams(rig: Rig) -> Iterator[Result]:
    """Memory per stream, and one event to 10,000 streams"""
    sim, etcd, count = Sim(rig), Etcd(rig), STREAMS // rig.shrink
    rounds: dict[str, list[Round]] = {"gateway": [], ETCD: []}
    for _ in range(rig.rounds):
        rounds["gateway"].append(_round(rig, WatchedJob(rig, sim), count))
        rounds[ETCD].append(_round(rig, WatchedKey(rig, etcd), count))

    sizes = {name: [each.idle_bytes / 1e3 for each in all_] for name, all_ in rounds.items()}
    memory = Comparison(f"Memory per stream, of {count:,}", "KB", sizes)
    yield memory
    for name, all_ in rounds.items():
        yield Figure(f"after the events, {name}", "KB", [each.busy_bytes / 1e3 for each in all_])
    yield Target("memory / etcd's proxy's", "", memory.ratios(ETCD), at_most=0.6)

    times = {name: [each.event_seconds * 1e3 for each in all_] for name, all_ in rounds.items()}
    delivery = Comparison(f"One event to {count:,} streams", "ms", times)
    yield delivery
    for name, all_ in rounds.items():
        yield Figure(
            f"CPU per event, {name}", "ms", [each.event_cpu_seconds * 1e3 for each in all_]
        )
    yield Target("time / etcd's proxy's", "", delivery.ratios(ETCD), at_most=1.25)
