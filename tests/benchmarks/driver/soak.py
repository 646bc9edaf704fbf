"""Mixed load with stream churn and faults, for long enough to show a leak."""

import contextlib
import itertools
import statistics
import time
from collections.abc import Iterator

import grpc

from .load import Read, Streams
from .report import Figure, Result, Target
from .rig import Rig, wait_until
from .servers import DATASET, Gateway, Sim

SECONDS = 600
STREAMS = 200
# The cache is small so that it fills early: until then it grows by design.
CONFIG = """
[cache]
max_bytes = "256KiB"
[watch]
poll_interval = "100ms"
progress_interval = "200ms"
[controller_defaults]
read_timeout = "300ms"
write_timeout = "300ms"
health_timeout = "300ms"
"""
FAULTS: list[dict[str, object]] = [
    {"status": 503},
    {"drop": True},
    {"hang": True},
    {"body": '{"cut'},
    {"delay_ms": 50},
    {"drop": True, "apply": True, "method": "POST"},
]


def _calls(cycle: int, job: int) -> list[tuple[str, dict[str, object]]]:
    dataset: dict[str, object] = {"controller": "us", "dataset": DATASET}
    return [
        ("GetJob", {"job": {"controller": "us", "id": job}}),
        ("ListJobEvents", {"job": {"controller": "us", "id": job}}),
        ("GetDatasetManifest", dataset),
        ("DescribeDataset", {**dataset, "fresh": True}),
        ("DeployDataset", {**dataset, "force": True}),
        ("ListDatasets", {}),
        ("ListJobs", {}),
        ("ListSyncStates", {"controller": "us"}),
        ("CompareDataset", {"dataset": f"acme/missing_{cycle}"}),
    ]


def _recovered(gateway: Gateway, job: int) -> bool:
    try:
        return bool(gateway.call("GetJob", job={"controller": "us", "id": job}).job.id == job)
    except grpc.RpcError:
        return False


def _cycle(rig: Rig, gateway: Gateway, sim: Sim, cycle: int) -> None:
    """Opens streams on new jobs, calls with and without a fault, and drops the connections."""
    jobs = sim.add_jobs(5)
    requests: list[dict[str, object]] = [
        {"job": {"controller": "us", "id": job}, "follow": True} for job in jobs
    ]
    held = [
        Streams.of(rig, gateway, "WatchJob", STREAMS, *requests),
        Streams.of(rig, gateway, "WatchJobs", STREAMS // 10, {"include_progress": True}),
    ]
    for rpc, fields in _calls(cycle, jobs[0])[:-1] * 5:
        gateway.call(rpc, **fields)
    held.append(Streams.of(rig, gateway, "WatchSync", 10, {"controller": "us", "dataset": DATASET}))

    sim.control("POST", "faults", **FAULTS[cycle % len(FAULTS)])
    for job in jobs:
        sim.add_events(job, 10)
    for rpc, fields in _calls(cycle, jobs[0]):
        with contextlib.suppress(grpc.RpcError):
            gateway.call(rpc, **fields)
    time.sleep(rig.seconds / 2)
    sim.control("DELETE", "faults")
    wait_until(lambda: _recovered(gateway, jobs[0]), "the controller to count as up")

    held[0].next_wave()
    for streams in held:
        streams.client.check_running()
        streams.client.stop()
    for job in jobs:
        sim.control("POST", f"jobs/{job}/transition", status="COMPLETED")
        gateway.call("DeleteJob", job={"controller": "us", "id": job})
    wait_until(lambda: gateway.metric("ampgw_streams") == 0, "the streams to end")


def soak(rig: Rig) -> Iterator[Result]:
    """Ten minutes of mixed load with stream churn and faults"""
    steady, faulty = Sim(rig), Sim(rig)
    gateway = Gateway(rig, {"eu": steady.port, "us": faulty.port}, CONFIG)
    probe = Read.of(gateway, "GetDataset", dataset=DATASET, controller="eu").start(rig, "probe")
    end = time.monotonic() + SECONDS / rig.shrink
    memory, descriptors = [], []
    for cycle in itertools.takewhile(lambda n: n < 4 or time.monotonic() < end, itertools.count()):
        _cycle(rig, gateway, faulty, cycle)
        memory.append(gateway.process.memory_bytes("RssAnon") / 1e6)
        descriptors.append(float(gateway.process.descriptors()))
    probe.check_running()

    yield Figure("faults", "", [len(memory)])
    yield Figure("calls and streams", "", [gateway.metric("ampgw_calls_total")])
    yield Figure("streams", "", [gateway.metric("ampgw_calls_total", 'method="Watch')])
    quarter = len(memory) // 4
    for name, unit, samples, slack in [
        ("memory", "MB", memory, 1.02),
        ("descriptors", "", descriptors, 1.1),
    ]:
        early, late = samples[quarter : 2 * quarter], samples[-quarter:]
        yield Figure(f"{name} in the second quarter", unit, early)
        yield Figure(f"{name} in the last quarter", unit, late)
        ratio = statistics.median(late) / statistics.median(early)
        yield Target("  last / second", "", [ratio], at_most=slack)
