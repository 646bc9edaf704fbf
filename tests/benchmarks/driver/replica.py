"""One full replica of a large fleet, with default settings: the basis for sizing."""

import time
from collections.abc import Iterator

from .load import Read, Streams, saturate
from .reads import IN_FLIGHT
from .report import Figure, Result
from .rig import Rig, require
from .servers import DATASET, Gateway, Sim

CONTROLLERS = 100
WATCHED_JOBS = 20
# The default of limits.max_streams.
STREAMS = 50_000
# The default of watch.heartbeat_interval.
SECONDS = 15


def replica(rig: Rig) -> Iterator[Result]:
    """50,000 streams on 20 running jobs of each of 100 controllers"""
    sim = Sim(rig)
    jobs = sim.add_jobs(WATCHED_JOBS)
    names = [f"amp{number}" for number in range(CONTROLLERS // rig.shrink)]
    gateway = Gateway(rig, dict.fromkeys(names, sim.port))
    requests: list[dict[str, object]] = [
        {"job": {"controller": name, "id": job}} for name in names for job in jobs
    ]
    streams = Streams.of(rig, gateway, "WatchJob", STREAMS // rig.shrink, *requests)

    sim.control("DELETE", "requests")
    began, cpu_before = time.monotonic(), gateway.process.cpu_seconds()
    time.sleep(2 * SECONDS / rig.shrink)
    took, cpu = time.monotonic() - began, gateway.process.cpu_seconds() - cpu_before
    routes = sim.control("GET", "requests")["routes"]
    streams.client.check_running()
    require(gateway.metric("ampgw_breaker_open") == 0, "a controller counted as down")

    yield Figure("memory", "MB", [gateway.process.memory_bytes() / 1e6])
    yield Figure("descriptors", "", [gateway.process.descriptors()])
    yield Figure("CPU for polls and heartbeats", "% of one", [100 * cpu / took])
    for route, count in routes.items():
        yield Figure(f"each controller gets {route}", "/s", [count / took / len(names)])

    read = Read.of(gateway, "GetDataset", dataset=DATASET, controller=names[0])
    rates = [saturate(rig, read, IN_FLIGHT, rig.seconds).per_second for _ in range(rig.rounds)]
    streams.client.check_running()
    yield Figure("cached GetDataset meanwhile", "calls/s", rates)
